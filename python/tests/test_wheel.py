import subprocess
import sys

from conftest import PACKAGE

import rigd


def test_the_wheel_installs_with_its_plugin_and_its_types(project, tmp_path, monkeypatch):
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    build = ["wheel", "--no-index", "--no-build-isolation", "--wheel-dir", tmp_path, PACKAGE]
    subprocess.run([*pip, *build], check=True)
    (wheel,) = tmp_path.glob("rigd-*-py3-none-any.whl")
    subprocess.run(
        [*pip, "install", "--no-index", "--target", tmp_path / "site", wheel], check=True
    )
    assert (tmp_path / "site/rigd/py.typed").exists()

    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    monkeypatch.delenv("PYTEST_PLUGINS")
    project.write("test_it.py", "def test_it(rig):\n    rig.expect(message='Battery', within=5)\n")
    status, output = project.pytest("--rig=demo", "test_it.py", PYTHONPATH=str(tmp_path / "site"))
    assert status == 0 and "1 passed" in output


def test_its_version_is_the_daemons(rig):
    assert rigd.__version__ == rig.rig_status()["version"]
