"""Crashes of a target and diagnostic answers, as pytest and Robot meet them."""

import pytest
from conftest import RIGS, Daemon
from test_robot import ROBOT

CRASH = "mcu had a HardFault in read_sensor (fault.c:11)"

PYTEST = """
def test_unnoticed(rig):
    rig.reset_target(until="ready", wait="20s")
    rig.expect(port="console", pattern="ERROR", never="3s")

def test_expected(rig):
    rig.reset_target()
    rig.expect_crash(function="read_sensor", within="20s")
    rig.debug_halt()

def test_has_no_session(rig):
    rig.reset_target(mode="halt")
    assert rig.debug_status()["state"] == "no_session"
"""

ROBOT_SUITE = """
*** Settings ***
Library    rigd.robot.RigLibrary

*** Test Cases ***
Unnoticed
    Call Tool    reset_target    until=ready    wait=20s
    Call Tool    expect    port=console    pattern=ERROR    never=3s

Expected
    Call Tool    reset_target
    Call Tool    expect_crash    function=read_sensor    within=20s
"""


@pytest.fixture
def crashing(tmp_path_factory):
    """Its firmware faults a fifth of a second after each reset."""
    started = Daemon(RIGS / "virtual-mcu.toml", tmp_path_factory.mktemp("rigd"))
    started.rig.call("flash_firmware", path=str(RIGS / "virtual-mcu/fault.elf"), reset=False)
    yield started
    started.stop()


def test_a_crash_fails_a_pytest_test_that_does_not_expect_it(crashing, project):
    project.write("test_it.py", PYTEST)
    status, output = project.pytest(RIGD_SOCKET=crashing.socket)
    assert status == 1 and CRASH in output and "1 failed, 2 passed in" in output
    assert list(crashing.statuses().values()) == ["fail", "pass", "pass"]
    assert crashing.results()["test_unnoticed"]["reason"] == CRASH


def test_a_crash_fails_a_robot_test_that_does_not_expect_it(crashing, project):
    project.write("it.robot", ROBOT_SUITE)
    status, output = project.run(*ROBOT, "it.robot", RIGD_SOCKET=crashing.socket)
    assert status == 1 and CRASH in output
    assert crashing.statuses() == {"It.Unnoticed": "fail", "It.Expected": "pass"}


def test_a_diagnostic_request_asserts_only_with_expect(daemon, project):
    project.write(
        "test_it.py",
        """
        def test_right(rig):
            rig.uds_request(read_did="F195", expect={"text": "1.0.0"})

        def test_wrong(rig):
            rig.uds_request(read_dtcs=True, expect={"dtcs": ["P0123"]})

        def test_nothing(rig):
            rig.uds_request(read_dtcs=True)
        """,
    )
    project.write(
        "it.robot",
        """
        *** Settings ***
        Library    rigd.robot.RigLibrary

        *** Test Cases ***
        Right
            Call Tool    uds_request    read_did=F195    expect={"text": "1.0.0"}
        Wrong
            Call Tool    uds_request    read_dtcs=True    expect={"dtcs": ["P0123"]}
        Nothing
            Call Tool    uds_request    read_dtcs=True
        """,
    )
    project.pytest(RIGD_SOCKET=daemon.socket)
    assert list(daemon.statuses().values()) == ["pass", "fail", "error"]
    project.run(*ROBOT, "it.robot", RIGD_SOCKET=daemon.socket)
    assert list(daemon.statuses().values()) == ["pass", "fail", "error"]


def test_a_skip_hides_no_crash(crashing, project):
    project.write(
        "test_it.py",
        """
        import pytest

        def test_it(rig):
            rig.reset_target(until="ready", wait="20s")
            rig.expect(port="console", pattern="ERROR", never="3s")
            pytest.skip("it does not answer")
        """,
    )
    project.write("it.robot", ROBOT_SUITE.replace("never=3s\n", "never=3s\n    Skip\n"))
    project.pytest(RIGD_SOCKET=crashing.socket)
    assert crashing.results()["test_it"]["reason"] == CRASH
    project.run(*ROBOT, "-t", "Unnoticed", "it.robot", RIGD_SOCKET=crashing.socket)
    assert crashing.statuses() == {"It.Unnoticed": "fail"}
