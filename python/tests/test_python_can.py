"""python-can's interface `rigd`, under programs that know nothing of it."""

import os
import pty
import select
import subprocess
import sys
import time

import can
import isotp
import pytest
import udsoncan
from conftest import RIGS, wait_until
from udsoncan.client import Client
from udsoncan.connections import PythonIsoTpConnection

from rigd.python_can import GapError

ONLY_OURS = [{"can_id": 0x550, "can_mask": 0x7F0}]
PATIENCE = 30
# It puts a link where ssh would forward the socket, and then shows that it has logged in.
FORWARDING_SSH = """#!/bin/sh
while [ "$1" != -L ]; do shift; done
ln -s "${2#*:}" "${2%%:*}"
touch "$(dirname "${2%%:*}")/control"
exec sleep 600
"""


def bus_of(daemon, **options):
    return can.Bus(interface="rigd", channel="can0", socket=daemon.socket, **options)


def frame(data=b"", **flags):
    return can.Message(**{"arbitration_id": 0x555, "is_extended_id": False, **flags}, data=data)


def test_frames_reach_the_others_whole_with_the_times_of_the_bench(daemon):
    sent = [
        frame(b"\x01\x02"),
        frame(b"\x01\x02"),
        frame(bytes(range(12)), is_fd=True, bitrate_switch=True),
        frame(is_remote_frame=True, dlc=3),
        frame(b"\xff", arbitration_id=0x1234555, is_extended_id=True),
    ]
    one, other = (bus_of(daemon, can_filters=ONLY_OURS) for _ in range(2))
    with one, other:
        for message in sent:
            one.send(message)
        heard = [other.recv(PATIENCE) for _ in sent]
        assert one.recv(0) is None
        assert other.recv(0) is None
    for got, wanted in zip(heard, sent):
        assert got.equals(wanted, timestamp_delta=None, check_channel=False)
    recorded = daemon.rig.can_read("can0", cursor=0, ids=["0x550:0x7f0"])["frames"]
    assert [it.timestamp for it in heard] == [it["timestamp"] for it in recorded]


def test_a_change_of_filters_confuses_no_own_frame_with_that_of_another(daemon):
    neither = [{"can_id": 0x551, "can_mask": 0x7FF}]
    with bus_of(daemon, can_filters=neither) as one, bus_of(daemon) as other:
        one.send(frame())
        one.set_filters(ONLY_OURS)
        assert one.recv(0) is None
        one.send(frame())
        one.set_filters(neither)
        assert one.recv(0) is None
        one.set_filters(ONLY_OURS)
        other.send(frame())
        assert one.recv(PATIENCE).is_rx


def test_a_periodic_send_can_be_changed_and_heard_by_its_sender(daemon):
    with bus_of(daemon, can_filters=ONLY_OURS, receive_own_messages=True) as bus:
        task = bus.send_periodic(frame(b"\x01"), 0.01)
        assert [bus.recv(PATIENCE).is_rx for _ in range(3)] == [False] * 3
        task.modify_data(frame(b"\x02"))
        wait_until(lambda: bus.recv(PATIENCE).data == b"\x02")
        task.stop()
        task.thread.join()


def test_the_gate_and_the_rig_file_decide(daemon):
    with pytest.raises(can.CanInitializationError, match="no bus can7; it has can0"):
        can.Bus(interface="rigd", channel="can7", socket=daemon.socket)
    with pytest.raises(can.CanInitializationError, match="only the rig file sets it"):
        bus_of(daemon, bitrate=1234)
    with daemon.rig.lease():
        with bus_of(daemon) as stranger, pytest.raises(can.CanOperationError, match="rig_leased"):
            stranger.send(frame())
        with can.Bus(interface="rigd", channel="can0", rig=daemon.rig) as holder:
            holder.send(frame())


def test_a_gap_raises(broken_rig_file):
    bus = can.Bus(interface="rigd", channel="can0", rig=broken_rig_file)
    with bus, pytest.raises(GapError, match="lost on can0"):
        bus.recv(PATIENCE)


def test_it_works_over_ssh(daemon, tmp_path, monkeypatch):
    ssh = tmp_path / "ssh"
    ssh.write_text(FORWARDING_SSH)
    ssh.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with bus_of(daemon, ssh="bench", can_filters=ONLY_OURS, receive_own_messages=True) as bus:
        bus.send(frame(b"\x07"))
        assert bus.recv(PATIENCE).data == b"\x07"


def test_udsoncan_reads_an_answer_of_several_frames(daemon):
    wanted = daemon.rig.uds_request(ecu="brake", read_did="F190")["text"]
    with bus_of(daemon) as bus:
        address = isotp.Address(txid=0x7E0, rxid=0x7E8)
        stack = isotp.CanStack(bus, address=address, params={"rx_consecutive_frame_timeout": 30000})
        config = {"data_identifiers": {0xF190: udsoncan.AsciiCodec(17)}}
        config |= {"p2_timeout": PATIENCE, "request_timeout": PATIENCE}
        with Client(PythonIsoTpConnection(stack), config=config) as client:
            assert client.read_data_by_identifier_first(0xF190) == wanted


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        (["can.viewer", "-i", "rigd", "-c", "can0"], b"0x200"),
        (["cantools", "monitor", "-i", "rigd", "-c", "can0", str(RIGS / "demo.dbc")], b"Pressure"),
    ],
)
def test_the_viewers_show_the_bus(daemon, command, shown):
    terminal, its_end = pty.openpty()
    settings = {"RIGD_SOCKET": daemon.socket, "TERM": "xterm", "LINES": "60", "COLUMNS": "160"}
    viewer = subprocess.Popen(
        [sys.executable, "-m", *command],
        stdin=its_end,
        stdout=its_end,
        stderr=its_end,
        env={**os.environ, **settings},
    )
    screen, deadline = b"", time.monotonic() + PATIENCE
    try:
        while shown not in screen:
            assert viewer.poll() is None, screen
            assert time.monotonic() < deadline, screen
            if select.select([terminal], [], [], 0.1)[0]:
                screen += os.read(terminal, 65536)
    finally:
        viewer.kill()
        viewer.wait()
        os.close(terminal)
        os.close(its_end)
