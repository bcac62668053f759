"""The tests use the rigd and hilctl on PATH, and only daemons that they have started."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

import rigd

PACKAGE = Path(__file__).resolve().parents[1]
RIGS = PACKAGE.parent / "rigs"

# Its bridge ends at once, so the bus is one long gap.
BROKEN_RIG = f"""
[can.can0]
driver = "bridge"
command = ["false"]
dbc = ["{RIGS / "demo.dbc"}"]
"""


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not come true in time"
        time.sleep(0.01)
    return found


class Daemon:
    def __init__(self, rig, folder):
        self.socket = str(folder / "s")
        options = [f"--rig={rig}", f"--socket={self.socket}", f"--state={folder / 'state'}"]
        self.process = subprocess.Popen(["rigd", *options], stderr=subprocess.DEVNULL)
        self.rig = wait_until(self._connect)

    def _connect(self):
        try:
            return rigd.connect(self.socket)
        except rigd.RigError:
            assert self.process.poll() is None

    def stop(self):
        self.rig.close()
        self.process.terminate()
        self.process.wait()

    def latest_run(self):
        return self.rig.get_run_summary("latest")

    def results(self):
        """Those of the latest run, by the last part of their ids."""
        results = self.rig.call("get_results", run_id="latest")["results"]
        return {result["test_id"].rpartition("::")[2]: result for result in results}

    def statuses(self):
        return {name: result["status"] for name, result in self.results().items()}


class Project:
    """A user's folder."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(textwrap.dedent(text))

    def start(self, *command, **environment):
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env={**os.environ, **environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, *command, **environment):
        child = self.start(*command, **environment)
        output = child.communicate(timeout=50)[0]
        print(output)
        return child.returncode, output

    def pytest(self, *options, **environment):
        return self.run(sys.executable, "-m", "pytest", "-q", *options, **environment)


@pytest.fixture(autouse=True)
def _no_settings_of_the_developer(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("RIGD_")] + ["CI"]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("RIGD_PYTHON", sys.executable)
    monkeypatch.setenv("PYTHONPATH", str(PACKAGE / "src"))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "rigd.pytest_plugin")


@pytest.fixture
def daemon(tmp_path_factory):
    started = Daemon("demo", tmp_path_factory.mktemp("rigd"))
    yield started
    started.stop()


@pytest.fixture
def rig(daemon):
    return daemon.rig


@pytest.fixture
def broken_rig_file(tmp_path):
    (tmp_path / "broken.toml").write_text(BROKEN_RIG)
    return tmp_path / "broken.toml"


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    # A rigd that is installed on this computer must not be found.
    project.write(
        "conftest.py",
        f"import rigd._bench\nrigd._bench.DEFAULT_SOCKET = '{tmp_path}/service/rigd.sock'\n",
    )
    return project
