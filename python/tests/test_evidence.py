"""What a report gives an auditor, for a manifest and for pytest."""

import json

import rigd

MANIFEST = """
    suite: {name: steps, version: 2.1.0}
    tests:
      - id: alive
        requirements: [REQ-1, REQ-2]
        steps: [{expect: {message: Battery, within: 30s}}]
"""
TESTS = """
    import pytest

    pytestmark = pytest.mark.requirement("REQ-3")

    def test_alive(rig):
        rig.expect(message="Battery", within=30)

    @pytest.mark.requirement(id="REQ-2")
    def test_wrong(rig):
        assert rig.rig_status()["buses"] == []
"""


def test_requirements_lead_to_tests_verdicts_and_captures(daemon, project):
    project.write("steps.yaml", MANIFEST)
    project.write(
        "code.yaml", "suite: {name: code, version: 3.0.1}\nframework: pytest\npath: test_it.py"
    )
    project.write("test_it.py", TESTS)
    reports = ["--report-dir=out #1", "--html=elsewhere/run.html"]
    run = ["hilctl", "--socket", daemon.socket, "run", "steps.yaml", "code.yaml", *reports]
    assert project.run(*run)[0] == 1

    report = json.loads((project.folder / "out #1/report.json").read_text())
    table = {row["id"]: (row["verdict"], len(row["tests"])) for row in report["requirements"]}
    assert table == {"REQ-1": ("pass", 1), "REQ-2": ("fail", 2), "REQ-3": ("fail", 2)}
    assert report["rigd_version"] == rigd.__version__
    page = (project.folder / "elsewhere/run.html").read_text()
    assert "steps 2.1.0" in page
    assert "code 3.0.1" in page
    for test in (test for row in report["requirements"] for test in row["tests"]):
        file = report["captures"][test["capture"]]
        assert (project.folder / "out #1" / file).stat().st_size > 0
        assert f'href="../out%20%231/{file}"' in page
