"""Measures the page of `hilctl ui` in Chromium, and prints the figures as JSON.

    page.py zoom HILCTL SOCKET SIGNAL...
    page.py load HILCTL SOCKET SECONDS

A time ends when the browser has painted what was asked for.
"""

import json
import math
import random
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

import rigd

Figures = dict[str, float]

# This resolves to the time, since the epoch, of the first paint after `condition` has come true.
WHEN_PAINTED = """(condition) => new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error(`${location.hash}: ${document.body.innerText}`)), 20000);
    const look = () => condition()
        ? setTimeout(() => resolve(performance.timeOrigin + performance.now()))
        : requestAnimationFrame(look);
    requestAnimationFrame(look);
})"""
IDS = "document.querySelector('.ids .space')?.textContent"
RARE_ID = 0x7AB


def until_painted(page: Page, condition: str, action: Callable[[], object]) -> float:
    page.evaluate(f"void (window.painted = ({WHEN_PAINTED})(() => {condition}))")
    began = time.time()
    action()
    return float(page.evaluate("window.painted")) - began * 1000


def timed(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return (time.perf_counter() - began) * 1000


def spread(name: str, times: list[float]) -> Figures:
    return {name: statistics.median(times), f"{name}_p95": statistics.quantiles(times, n=20)[-1]}


def new_page(browser: Browser, address: str) -> Page:
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.goto(address)
    return page


def first_view(browser: Browser, address: str, condition: str) -> float:
    """Each is in a context of its own, so nothing is cached."""
    times = []
    for _ in range(5):
        page = new_page(browser, address)
        painted = page.evaluate(f"({WHEN_PAINTED})(() => {condition})")
        times.append(painted - page.evaluate("performance.timeOrigin"))
        page.close()
    return float(statistics.median(times))


def zoom(browser: Browser, address: str, rig: rigd.Rig, signals: list[str]) -> Figures:
    figures = {
        "first_view": first_view(browser, address, "document.querySelector('main table')"),
        "refusal": first_view(browser, address.rsplit("/", 2)[0], "true"),
    }
    recorded = rig.call("locate_span")
    # The frames end where the daemon was started on them.
    recorded["to"] = rig.call("signal_read", signal=signals[0], cursor=0, limit=4)["timestamp"]
    whole = recorded["to"] - recorded["from"]
    page, chance = new_page(browser, address), random.Random(1)
    page.locator("main table").first.wait_for()
    zooms, calls = [], []
    for _ in range(61):
        # Each doubling of the span is as likely as any other, from 10 ms to all that there is.
        length = math.exp(chance.uniform(math.log(0.01), math.log(whole)))
        start = recorded["from"] + chance.uniform(0, whole - length)
        view = f"timeline?signals={','.join(signals)}&from={start}&to={start + length}"
        zooms.append(jump(page, view))
        span = {"from": start, "to": start + length, "signals": signals, "limit": 2000}
        calls.append(timed(lambda: rig.call("get_overview", **span)))  # noqa: B023
    all_of_it = f"timeline?signals={','.join(signals)}&from={recorded['from']}&to={recorded['to']}"
    return figures | spread("zoom", zooms) | spread("call", calls) | {"all": jump(page, all_of_it)}


def jump(page: Page, view: str) -> float:
    page.evaluate("window.old = document.querySelector('.pictures')")
    is_drawn = "!window.old?.isConnected && document.querySelector('.pictures polyline')"
    return until_painted(page, is_drawn, lambda: page.evaluate(f"location.hash = {view!r}"))


def load(browser: Browser, address: str, rig: rigd.Rig, server: int, seconds: float) -> Figures:
    page = new_page(browser, address + "#trace?id=can0 100")
    tools, field = page.context.new_cdp_session(page), page.get_by_label("Filter")

    def answer_time(turn: int) -> float:
        name = f"Message{turn % 250:03}"
        first_row = "document.querySelector('.ids .space [role=row]')?.textContent"
        condition = f"{first_row}?.includes('{name}')" if turn % 2 else f"{IDS}.includes('e001')"
        field.select_text()
        return until_painted(
            page,
            condition,
            lambda: page.keyboard.insert_text(name if turn % 2 else "message"),
        )

    def memory() -> tuple[float, float]:
        tools.send("HeapProfiler.collectGarbage")
        heap = tools.send("Runtime.getHeapUsage")
        resident = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{server}/status").read_text())[0]
        return (heap["usedSize"] + heap["embedderHeapUsedSize"]) / 2**20, int(resident) / 1024

    def frame_time(turn: int) -> tuple[float, float]:
        data = turn.to_bytes(4).hex()
        shown = f"{IDS}.includes('{bytes.fromhex(data).hex(' ').upper()}')"
        painted = until_painted(page, shown, lambda: rig.can_send("can0", id=RARE_ID, data=data))
        return painted, timed(lambda: rig.can_send("can0", id=RARE_ID + 1))

    def status_time() -> float:
        return statistics.median(timed(rig.rig_status) for _ in range(50))

    # A filter must change the first row, so none names the first two messages.
    turns = (turn for turn in range(10**9) if turn % 250 > 1)
    answers: list[float] = []
    began, sizes = time.monotonic(), []
    for share in [0.25, 1]:
        while time.monotonic() < began + share * seconds or len(answers) % 2 == 0:
            answers.append(answer_time(next(turns)))
            page.wait_for_timeout(500)
        sizes.append(memory())
    field.fill(f"{RARE_ID:#x}")
    frames, echoes = zip(*[frame_time(turn) for turn in range(1, 42)], strict=True)
    field.fill("")

    tools.send("Debugger.enable")
    tools.send("Debugger.pause")
    time.sleep(3)
    beside_frozen = status_time()
    page.close()
    (bus,) = rig.rig_status()["buses"]
    assert bus["gaps"] == 0 and bus["frame_rate"] > 7900, bus
    return {
        **spread("input", answers),
        **spread("frame", list(frames)),
        "echo": statistics.median(echoes),
        "page_early": sizes[0][0],
        "page_late": sizes[1][0],
        "server_early": sizes[0][1],
        "server_late": sizes[1][1],
        "beside_frozen": beside_frozen,
        "alone": status_time(),
    }


def main(what: str, hilctl: str, socket: str, *rest: str) -> None:
    command = [hilctl, "--socket", socket, "ui", "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            address, rig = server.stdout.readline().strip(), rigd.connect(socket)
            with sync_playwright() as playwright:
                chromium, flags = shutil.which("chromium"), ["--disable-gpu", "--disable-quic"]
                browser = playwright.chromium.launch(executable_path=chromium, args=flags)
                if what == "zoom":
                    print(json.dumps(zoom(browser, address, rig, list(rest))))
                else:
                    print(json.dumps(load(browser, address, rig, server.pid, float(rest[0]))))
        finally:
            server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
