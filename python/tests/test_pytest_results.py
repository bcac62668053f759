"""What a pytest session leaves in the history, and what it exits with."""

RERUNS = ("-p", "pytest_rerunfailures")
ALIVE = "def test_it(rig):\n    rig.expect(message='BrakeStatus', within='30s')\n"


def test_a_pass_on_a_rerun_is_a_flaky_pass_that_inherits_nothing(daemon, project):
    project.write(
        "test_it.py",
        """
        import pytest

        tries = []

        @pytest.mark.flaky(reruns=1)
        def test_it(rig):
            tries.append(rig.rig_status()["jobs"])
            rig.signal_set("BrakeDemand.Demand", 80)
            rig.expect("BrakeStatus.Pressure", min=75, within="30s")
            assert tries == [[], []]
        """,
    )
    assert project.pytest(*RERUNS, RIGD_SOCKET=daemon.socket)[0] == 0
    run = daemon.latest_run()
    assert (run["total"], run["passed"], run["flaky"]) == (1, 1, 1)


def test_each_subtest_has_a_result(daemon, project):
    project.write(
        "test_it.py",
        """
        def test_it(rig, subtests):
            for least in (0, 150):
                with subtests.test(least=least):
                    assert rig.signal_read("BrakeStatus.Pressure", wait="30s")["value"] >= least
        """,
    )
    assert project.pytest(RIGD_SOCKET=daemon.socket)[0] == 1
    assert daemon.statuses() == {
        "test_it (least=0)": "pass",
        "test_it (least=150)": "fail",
        "test_it": "fail",
    }


def test_a_measurement_fails_the_subtest_that_it_is_in(daemon, project):
    project.write(
        "test_it.py",
        """
        def test_it(logger, subtests):
            for volts in (1, 9, 2):
                with subtests.test(volts=volts):
                    logger.measure("volts", volts, limit={"high": 5})
        """,
    )
    assert project.pytest(RIGD_SOCKET=daemon.socket)[0] == 1
    assert daemon.statuses() == {
        "test_it (volts=1)": "pass",
        "test_it (volts=9)": "fail",
        "test_it (volts=2)": "pass",
        "test_it": "fail",
    }


def test_both_spellings_of_an_option_give_one_project_and_the_same_ids(daemon, project):
    project.write("tests/test_it.py", ALIVE)
    named = []
    for spelling in ([f"--rig-socket={daemon.socket}"], ["--rig-socket", daemon.socket]):
        assert project.pytest(*spelling, "tests")[0] == 0
        ids = [result["test_id"] for result in daemon.results().values()]
        named.append((daemon.latest_run()["project"], ids))
    assert named[0] == named[1] and len(daemon.rig.list_runs()["runs"]) == 2


def test_a_session_whose_tests_of_the_rig_are_all_marked_to_skip_fails(daemon, project):
    project.write("test_it.py", f"import pytest\n@pytest.mark.skip\n{ALIVE}")
    status, output = project.pytest(RIGD_SOCKET=daemon.socket)
    assert status == 1 and "no test of the rig was executed" in output
