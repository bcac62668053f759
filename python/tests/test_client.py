import math
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from conftest import RIGS, wait_until

import rigd


def error_type(call, *arguments, **named):
    with pytest.raises(rigd.RigError) as caught:
        call(*arguments, **named)
    assert caught.value.likely_causes
    return caught.value.error_type


def test_a_tool_is_a_method_that_takes_python_values(rig):
    sent = rig.can_send("can0", id=0x123, data=b"\x01\xff")
    read = rig.can_read("can0", cursor=sent["cursor"], ids=(0x123,), wait=timedelta(seconds=5))
    assert [frame["data"] for frame in read["frames"]] == ["01ff"]


def test_a_failure_raises_with_its_type(rig):
    assert error_type(rig.can_read, "can9") == "unknown_resource"
    assert error_type(rig.call, "can_reed") == "unknown_tool"
    assert error_type(rig.call, "can_read", bus="can0", sinse="1s") == "invalid_argument"
    assert error_type(rig.signal_set, "Demand", math.nan) == "invalid_argument"
    assert error_type(rig.uart_write, "console", text="x" * (1 << 20)) == "invalid_argument"
    assert rig.uart_write("console", text="a lone \udc80\n")["ok"]


def test_a_failed_expectation_is_an_assertion_error(rig):
    with pytest.raises(AssertionError) as caught:
        rig.expect("BrakeStatus.Pressure", min=150, within="50ms")
    assert caught.value.result["verdict"] == "fail"


def test_a_call_that_waits_holds_up_no_other_thread(rig):
    start = rig.rig_status()["cursor"]
    with ThreadPoolExecutor() as pool:
        read = pool.submit(rig.can_read, "can0", cursor=start, ids=[0x77], wait="30s")
        rig.can_send("can0", id=0x77)
        assert len(read.result()["frames"]) == 1


def test_a_lease_is_passed_renewed_and_given_back(daemon):
    with rigd.connect(daemon.socket) as holder:
        with holder.lease("mine", ttl="2s"):
            assert error_type(daemon.rig.channel_set, "ecu.on", False) == "rig_leased"
            wait_until(lambda: holder.rig_status()["lease"]["held_for"] > 2.5)
            with holder.lease() as inner:
                assert inner.borrowed
            holder.channel_set("ecu.on", False)
        assert holder.rig_status()["lease"] is None
        assert holder.channel_read("ecu.on")["value"] is True
        holder.lease()
    assert daemon.rig.rig_status()["lease"] is None


def test_a_broken_lease_drives_nothing_and_does_not_end_quietly(daemon):
    with rigd.connect(daemon.socket) as holder:
        lease = holder.lease()
        daemon.rig.lease_break()
        assert error_type(holder.channel_set, "ecu.on", False) == "lease_expired"
        assert error_type(lease.release) == "lease_expired"


def test_a_daemon_that_is_absent_dies_or_hangs_is_unreachable(daemon, tmp_path, monkeypatch):
    assert error_type(rigd.connect, tmp_path / "none") == "daemon_unreachable"
    other = rigd.connect(daemon.socket)
    monkeypatch.setattr("rigd._connection.PING_AFTER", 0.1)
    monkeypatch.setattr("rigd._connection.PING_TIMEOUT", 0.1)
    daemon.process.send_signal(signal.SIGSTOP)
    os.waitpid(daemon.process.pid, os.WUNTRACED)
    assert error_type(other.rig_status) == "daemon_unreachable"
    daemon.process.kill()
    assert error_type(daemon.rig.rig_status) == "daemon_unreachable"


def test_a_private_rig_ends_with_the_connection():
    with rigd.connect(rig="demo") as rig:
        assert rig.rig_status()["name"] == "demo"
        socket = rig._bench.options[0].removeprefix("--socket=")
        assert os.path.exists(socket)
    assert not os.path.exists(socket)


def test_a_mistake_in_the_rig_file_is_named(tmp_path):
    (tmp_path / "rig.toml").write_text("[can.can0]\ndrivr = 'virtual'\n")
    with pytest.raises(rigd.RigError, match="drivr"):
        rigd.connect(rig=tmp_path / "rig.toml")


def test_local_files_go_through_hilctl_under_the_lease(rig, tmp_path):
    with rig.lease():
        assert rig.can_replay("can0", path=RIGS / "sample.log")["ok"]
    assert error_type(rig.artifact_upload, path=tmp_path / "none.elf") == "artifact_not_found"


def test_ssh_goes_through_hilctl(daemon, tmp_path, monkeypatch):
    ssh = tmp_path / "ssh"
    ssh.write_text("#!/bin/sh\necho 'Permission denied (publickey).' >&2\nexit 255\n")
    ssh.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with rigd.connect(ssh="bench.invalid") as rig, pytest.raises(rigd.RigError) as caught:
        rig.rig_status()
    assert caught.value.error_type == "ssh_failed"
    assert "publickey" in caught.value.summary
