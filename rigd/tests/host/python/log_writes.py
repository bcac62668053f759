"""In the guest: runs the demo rig on an ext4 whose every write dm-log-writes records.

Usage: log_writes.py RIGD. It leaves `empty.img`, the file system as it began, and `writes.log` in the
current folder. Whenever rigd has told a client that something is kept, a mark in the log says what.
"""

import json
import socket
import subprocess
import sys
import time
from typing import Any

DISK_BYTES = 16 << 20
RUNS, TESTS = 3, 6
STEPS = [{"expect": {"message": "BrakeStatus", "within": "60s"}}, {"sleep": "100ms"}]


def sh(command: str) -> str:
    return subprocess.run(command, shell=True, check=True, stdout=subprocess.PIPE).stdout.decode()


class Client:
    def __init__(self, rigd: "subprocess.Popen[bytes]", path: str) -> None:
        connection = socket.socket(socket.AF_UNIX)
        while connection.connect_ex(path) != 0:
            assert rigd.poll() is None, "rigd ended at its start"
            time.sleep(0.05)
        self.lines = connection.makefile("rwb")
        about = {"name": "log_writes", "version": "0"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=about)

    def ask(self, method: str, **params: Any) -> Any:
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        self.lines.write(json.dumps(request).encode() + b"\n")
        self.lines.flush()
        return json.loads(self.lines.readline())["result"]

    def call(self, tool: str, **arguments: Any) -> Any:
        result = self.ask("tools/call", name=tool, arguments=arguments)["structuredContent"]
        assert result["ok"], result
        return result


def run_suites(client: Client) -> None:
    runs: list[dict[str, Any]] = []
    for _ in range(RUNS):
        started = client.call("run_test_suite", steps=STEPS, repeat=TESTS, clock="real")
        runs.append({"is_over": False})
        while not runs[-1]["is_over"]:
            run = client.call("get_run_summary", run_id=started["run_id"])
            runs[-1] = {"passed": run["passed"], "is_over": run["status"] == "completed"}
            assert run["status"] in ("queued", "running", "completed"), run
            synced = client.call("rig_status")["recorder"].get("synced") or 0
            told = json.dumps({"synced": synced, "runs": runs}, separators=(",", ":"))
            subprocess.run(["dmsetup", "message", "logged", "0", "mark", told], check=True)
        assert runs[-1]["passed"] == TESTS, run


def main() -> None:
    sh(f"""
        set -e
        modprobe -a loop dm-log-writes ext4
        truncate -s {DISK_BYTES} /run/disk
        truncate -s 32M /run/log
        mkfs.ext4 -q -b 4096 -E lazy_itable_init=0 /run/disk
        cp /run/disk empty.img
        devices="$(losetup --find --show /run/disk) $(losetup --find --show /run/log)"
        dmsetup create logged --noudevsync --table "0 {DISK_BYTES // 512} log-writes $devices"
        mount --mkdir -t ext4 /dev/dm-0 /run/logged
    """)
    options = ["--rig", "demo", "--socket", "/run/rigd.sock", "--state", "/run/logged/state"]
    with subprocess.Popen([sys.argv[1], *options]) as rigd:
        try:
            run_suites(Client(rigd, "/run/rigd.sock"))
        finally:
            rigd.terminate()
    sh("umount /run/logged && dmsetup remove --noudevsync logged && cp /run/log writes.log")


main()
