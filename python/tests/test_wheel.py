import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from conftest import PACKAGE

import rigd


def test_the_wheel_gives_the_programs_and_the_plugin_to_a_fresh_environment(tmp_path):
    programs, venv = Path(shutil.which("hilctl")).parent, tmp_path / "venv"
    make = [sys.executable, PACKAGE.parent / "packaging/wheel", "--quick", programs, tmp_path]
    subprocess.run(make, check=True)
    (wheel,) = tmp_path.glob(f"rigd-{rigd.__version__}-py3-none-manylinux_2_*.whl")

    # Nothing leads to the checkout or to its build, and the environment is not even active.
    bare = {"HOME": str(tmp_path), "PATH": os.defpath}

    def run(*command):
        done = subprocess.run(
            command, cwd=tmp_path, env=bare, text=True, capture_output=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python"]
    run(*pip, "install", "--no-index", "--no-compile", wheel)
    wheel.unlink()
    (site,) = venv.glob("lib/*/site-packages")
    assert (site / "rigd/py.typed").exists()
    hilctl = venv / "bin/hilctl"
    assert run(hilctl, "--rig", "demo", "capture", "can0", "--count", "3").count("can0") == 3
    assert rigd.__version__ in run(venv / "bin/riglab", "--version")

    # The tests have no network, so pytest is lent from their own environment.
    (site / "pytest.pth").write_text(sysconfig.get_path("purelib"))
    test = "def test_it(rig):\n    rig.expect(message='Battery', within=5)\n"
    (tmp_path / "test_it.py").write_text(test)
    assert "1 passed" in run(venv / "bin/python", "-m", "pytest", "--rig=demo", "test_it.py")
    (tmp_path / "it.yaml").write_text("suite: {name: it}\nframework: pytest\npath: test_it.py\n")
    assert "1 passed" in run(hilctl, "--rig", "demo", "run", "it.yaml")
    script = "import can\nwith can.Bus('can0', 'rigd', rig='demo') as bus: print(bus.recv(30))"
    assert "Channel: can0" in run(venv / "bin/python", "-c", script)
    shutil.rmtree(venv)


def test_its_version_is_the_daemons(rig):
    assert rigd.__version__ == rig.rig_status()["version"]
