"""The tests use the programs and the Chromium on PATH, and only servers that they have started."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import rigd

RIGS = Path(__file__).resolve().parents[2] / "rigs"
PATIENCE = 60
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"

expect.set_options(timeout=PATIENCE * 1000)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not come true in time"
        time.sleep(0.02)
    return found


class Programs:
    """Starts programs in the folder of one test, and ends them with it."""

    def __init__(self, folder):
        self.folder = folder
        self.socket = str(folder / "s")
        self.started = []

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def start(self, *command, **options):
        self.started.append(subprocess.Popen(command, cwd=self.folder, text=True, **options))
        return self.started[-1]

    def rigd(self, rig="demo"):
        """Gives a client of a new daemon, which has the history of the one before it."""
        options = [f"--rig={rig}", f"--socket={self.socket}", "--state=state"]
        self.daemon = self.start("rigd", *options)

        def connect():
            try:
                return rigd.connect(self.socket)
            except rigd.RigError:
                assert self.daemon.poll() is None

        return wait_until(connect)

    def ui(self, *options):
        """Gives the address of a new server."""
        options = options or ["--socket", self.socket]
        self.server = self.start("hilctl", "ui", "--no-open", *options, stdout=subprocess.PIPE)
        return self.server.stdout.readline().strip()


@pytest.fixture
def programs(monkeypatch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    for name in [name for name in os.environ if name.startswith("RIGD_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder / "config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(folder / "user-state"))
    programs = Programs(folder)
    yield programs
    for process in reversed(programs.started):
        process.terminate()
        process.wait()


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def page(browser, programs):
    """A test fails if a script does, if markup runs, or if the page asks another host for anything."""
    context = browser.new_context(viewport={"width": 1280, "height": 720}, timezone_id="Asia/Tokyo")
    context.set_default_timeout(PATIENCE * 1000)
    page, mishaps = context.new_page(), []
    context.on("weberror", lambda error: mishaps.append(error.error))
    context.on("console", lambda line: "Security Policy" in line.text and mishaps.append(line.text))
    context.on("request", lambda asked: "//127.0.0.1:" in asked.url or mishaps.append(asked.url))
    page.on("dialog", lambda box: box.accept() if box.type == "confirm" else mishaps.append(box))
    yield page
    context.close()
    assert not mishaps


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title))


def enter(field, text):
    field.fill(text)
    field.press("Enter")
