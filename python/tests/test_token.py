"""The lease's token reaches no traceback, report or history."""

import json


def test_no_report_of_pytest_has_the_token(daemon, project, tmp_path):
    token, junit = tmp_path / "token", tmp_path / "junit.xml"
    project.write(
        "test_leaks.py",
        f"""
        import pathlib

        def test_sends_what_json_cannot(rig):
            pathlib.Path({str(token)!r}).write_text(rig._token)
            rig.measure(value=float("nan"), limit={{"high": 1}})

        def test_sends_too_much(rig):
            rig.uart_write(port="console", text="x" * (1 << 20))

        def test_shows_it(rig):
            print("printed", rig._token)
            assert f"it is {{rig._token}}" == ""
        """,
    )
    options = ["--showlocals", "--full-trace", f"--junitxml={junit}"]
    status, output = project.pytest(*options, RIGD_SOCKET=daemon.socket)
    assert status == 1 and "3 failed" in output
    history = json.dumps(daemon.results())
    for report in (output, junit.read_text(), history):
        assert "test_shows_it" in report
        assert token.read_text() not in report
