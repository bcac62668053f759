"""`hilctl run` passes no suite of pytest, Robot or functions that was not wholly judged."""

import pytest

LIBRARY = "*** Settings ***\nLibrary  rigd.robot.RigLibrary\n"
CASES = "*** Test Cases ***\n"
GOOD = "Good\n  [Tags]  smoke\n  Expect Signal  BrakeStatus.Pressure  min=0  timeout=5\n"


@pytest.fixture
def hilctl(daemon, project):
    return lambda *words: project.run("hilctl", *words, RIGD_SOCKET=daemon.socket)


def manifest(project, framework, more=""):
    text = f"suite: {{name: {framework}}}\nframework: {framework}\npath: t\n{more}"
    project.write(f"{framework}.yaml", text)


def test_suites_do_not_share_modules_of_one_name(daemon, project, hilctl):
    for folder, name in [(".", "top"), ("door", "door"), ("pump", "pump")]:
        test = f"{{id: {name}, module: checks, function: it, params: {{name: {name}}}}}"
        project.write(f"{folder}/s.yaml", f"suite: {{name: {name}}}\ntests: [{test}]")
        project.write(f"{folder}/checks.py", "import own\ndef it(rig, name): own.same(name)")
        project.write(f"{folder}/own.py", f"def same(name): assert name == '{name}'")
    assert hilctl("run")[0] == 0
    assert daemon.latest_run()["passed"] == 3


def test_robot_reports_a_file_without_the_library(daemon, project, hilctl):
    manifest(project, "robot")
    project.write("t/a.robot", LIBRARY + CASES + GOOD)
    project.write("t/b.robot", CASES + "Bad\n  Fail  no\n")
    assert hilctl("run", "--project=p")[0] == 1
    assert daemon.statuses() == {"A.Good": "pass", "B.Bad": "fail"}
    daemon.rig.quarantine_case("B.Bad", project="p")
    assert hilctl("run", "--project=p")[0] == 0


def test_a_file_that_robot_cannot_read_fails_an_empty_selection_does_not(daemon, project, hilctl):
    manifest(project, "robot")
    step = "{expect: {message: BrakeStatus, within: 5s}}"
    project.write("a.yaml", f"suite: {{name: a}}\ntests: [{{id: a, tags: [x], steps: [{step}]}}]")
    project.write("t/a.robot", LIBRARY + CASES + GOOD)
    assert hilctl("run", "--tags=x")[0] == 0
    project.write("t/b.robot", "*** Test Case Z ***\nBad\n  [Tags]  x\n  Fail  no\n")
    assert hilctl("run", "--tags=x")[0] == 1
    assert "Test Case Z" in daemon.latest_run()["problem"]


def test_an_exit_status_that_no_test_explains_fails_the_stored_run(daemon, project, hilctl):
    manifest(project, "pytest")
    project.write("t/test_a.py", "import atexit, os\ndef test_a(): atexit.register(os._exit, 1)")
    assert hilctl("run")[0] == 1
    assert not daemon.latest_run()["gate"]["passed"]


def test_each_name_selects_a_test_or_is_refused(daemon, project, hilctl):
    manifest(project, "pytest")
    manifest(project, "robot")
    project.write("t/test_a.py", "def test_x(): ...\ndef test_x_too(): assert False\n")
    project.write("t/a.robot", LIBRARY + CASES + GOOD + "Bad\n  Fail  no\n")
    status, output = hilctl("run", "--test=test_x,Goood")
    assert status == 2 and "`Goood`" in output and not daemon.rig.list_runs()["runs"]
    status, output = hilctl("run", "--test=t/test_a.py::test_x,A.Good")
    assert status == 0 and "runs 1, 2: 2 passed" in output


def test_a_pytest_test_must_assert_something(daemon, project):
    project.write(
        "test_it.py",
        """
        import pytest, unittest

        class Helper:
            def look(self, rig): assert rig.rig_status()

        @pytest.fixture
        def afterwards(rig):
            yield
            assert rig.rig_status()

        async def test_error_empty(rig): pass
        async def test_error_sets(rig): await rig.sim.set("Lamp.Mode", 1)
        def test_error_drives(rig): rig.signal_set("BrakeDemand.Demand", 80)
        def test_pass_helper(rig): Helper().look(rig)
        def test_pass_fixture(rig, afterwards): pass
        def test_pass_tool(rig): rig.call("expect", message="Battery", within=5)
        def test_pass_unittest(rig): unittest.TestCase().assertTrue(rig)
        def test_pass_raises(rig):
            with pytest.raises(Exception): rig.signal_set("No.Such", 1)
        """,
    )
    assert project.pytest(RIGD_SOCKET=daemon.socket)[0] == 1
    statuses = daemon.statuses()
    assert len(statuses) == 8 and statuses == {name: name.split("_")[1] for name in statuses}


def test_a_robot_test_must_assert_something(daemon, project, hilctl):
    manifest(project, "robot")
    drive = "  Set Signal  BrakeDemand.Demand  80\n"
    tests = f"Drives\n{drive}  Log  a\nLooks\n{drive}  Look\nBranches\n{drive}  IF  0  Look\n"
    keywords = "*** Keywords ***\nLook\n  Should Be Equal  a  a\n"
    project.write("t/a.robot", LIBRARY + CASES + tests + keywords)
    assert hilctl("run")[0] == 1
    assert daemon.statuses() == {"A.Drives": "error", "A.Looks": "pass", "A.Branches": "error"}


def test_required_hardware_blocks_another_frameworks_suite(daemon, project, hilctl):
    project.write("t/test_a.py", "def test_x(): ...\n")
    manifest(project, "pytest", "hardware:\n  required:\n    - can0\n    - can7\n")
    for command in ("run", "check"):
        status, output = hilctl(command, "pytest.yaml")
        assert status != 0 and "pytest.yaml:7" in output and "`can7`" in output
    assert daemon.statuses() == {"*": "blocked"}
    manifest(project, "pytest", "hardware: {required: [can0]}")
    assert hilctl("run")[0] == 0
