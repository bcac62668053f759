import sys

ROBOT = [sys.executable, "-m", "robot", "--output=NONE", "--log=NONE", "--report=NONE"]

SUITE = """
*** Settings ***
Library    rigd.robot.RigLibrary
Suite Teardown    Disconnect Rig

*** Test Cases ***
Follows The Demand
    Require Rig Healthy
    Set Signal    BrakeDemand.Demand    80
    Start Message    BrakeDemand
    ${value}=    Expect Signal    BrakeStatus.Pressure    min=75    timeout=5
    Should Be True    ${value} >= 75
    Inject Fault    can_dropout    arb_id=0x110    duration=600
    Expect Signal    BrakeStatus.State    min=2    max=2    timeout=5
    Clear Faults
    Expect Signal    BrakeStatus.State    min=1    max=1    timeout=5
    Call Tool    uart_write    port=console    text=echo 12\\n
    Call Tool    expect    pattern=12    within=5s
    Set Signal    Lamp.Mode    Blink
    [Teardown]    Stop Message    BrakeDemand

Was Cleaned Up
    Expect Signal    Lamp.Mode    min=1    timeout=0.1    own=True

Is Blocked
    Block Test    no harness

Has A Mistake
    Expect Signal    No.Such    min=1

Is Skipped
    Skip    later
"""


def test_the_keywords_work_and_the_suite_is_a_run(daemon, project):
    project.write("brake.robot", SUITE)
    status, _ = project.run(*ROBOT, "brake.robot", RIGD_SOCKET=daemon.socket)
    assert status == 1
    assert daemon.statuses() == {
        "Brake.Follows The Demand": "pass",
        "Brake.Was Cleaned Up": "fail",
        "Brake.Is Blocked": "blocked",
        "Brake.Has A Mistake": "error",
        "Brake.Is Skipped": "skip",
    }
    run = daemon.latest_run()
    assert (run["status"], run["framework"], run["suite_name"]) == ("completed", "robot", "Brake")
    assert daemon.rig.rig_status()["lease"] is None


def test_without_its_rig_no_test_passes(project):
    suite = (
        "*** Settings ***\nLibrary  rigd.robot.RigLibrary  {}\n*** Test Cases ***\nIt\n  Log  a\n"
    )
    project.write("it.robot", suite.format("demo"))
    assert project.run(*ROBOT, "it.robot")[0] == 0
    project.write("it.robot", suite.format("socket=none"))
    status, output = project.run(*ROBOT, "it.robot")
    assert status == 3 and "cannot reach rigd" in output


def test_a_dry_run_records_no_pass(daemon, project):
    project.write("brake.robot", SUITE)
    assert project.run(*ROBOT, "--dryrun", "brake.robot", RIGD_SOCKET=daemon.socket)[0] == 0
    assert daemon.rig.list_runs()["runs"] == []


def test_the_exit_status_follows_the_gate(daemon, project):
    project.write(
        "it.robot",
        """
        *** Settings ***
        Library    rigd.robot.RigLibrary
        *** Test Cases ***
        Swallowed
            Run Keyword And Ignore Error    Call Tool    measure    value=3    limit={"high": 1}
        Skipped
            Skip    no hardware today
        """,
    )
    for test in ("Swallowed", "Skipped"):
        assert project.run(*ROBOT, "-t", test, "it.robot", RIGD_SOCKET=daemon.socket)[0] == 1
