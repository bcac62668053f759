import signal
import sys

import pytest
from conftest import wait_until

ONE_TEST = "def test_it(rig):\n    rig.expect('BrakeStatus.Pressure', min=0, within='5s')\n"


def test_a_session_is_a_run_with_each_status(daemon, project):
    project.write(
        "test_brake.py",
        """
        import pytest, rigd

        @pytest.mark.skip(reason="later")
        def test_skips(rig): ...

        @pytest.mark.smoke
        def test_passes(rig):
            rig.signal_set("BrakeDemand.Demand", 80)
            rig.expect("BrakeStatus.Pressure", lambda v: v >= 75, within="5s")

        def test_fails(rig):
            rig.expect("BrakeStatus.Pressure", min=150, within="50ms")

        def test_is_blocked(rig):
            raise rigd.BlockedError("no harness")

        def test_breaks(rig):
            rig.expect("No.Such", min=0)

        @pytest.fixture
        def broken():
            raise OSError

        def test_setup_breaks(rig, broken): ...

        def test_asks_late(request):
            assert request.getfixturevalue("rig").rig_status()["lease"]

        def test_needs_no_rig(): ...
        """,
    )
    status, _ = project.pytest(RIGD_SOCKET=daemon.socket, RIGD_PROJECT="brakes")
    assert status == 1
    assert daemon.statuses() == {
        "test_skips": "skip",
        "test_passes": "pass",
        "test_fails": "fail",
        "test_is_blocked": "blocked",
        "test_breaks": "error",
        "test_setup_breaks": "blocked",
        "test_asks_late": "pass",
    }
    run = daemon.latest_run()
    assert (run["status"], run["framework"], run["project"]) == ("completed", "pytest", "brakes")
    assert daemon.rig.rig_status()["lease"] is None


def test_a_test_is_cleaned_up_and_a_wider_fixture_is_not(daemon, project):
    daemon.rig.channel_set("ecu.voltage", 7)
    project.write(
        "test_brake.py",
        """
        import pytest

        @pytest.fixture(scope="module", autouse=True)
        def restbus(rig_session):
            rig_session.sim_start(message="BrakeDemand")

        @pytest.mark.parametrize("time", [1, 2])
        def test_makes_a_mess(rig, time):
            status = rig.rig_status()
            assert [job["name"] for job in status["jobs"]] == ["BrakeDemand"]
            assert [it["value"] for it in status["channels"]] == [True, 12]
            rig.sim_start(message="Lamp")
            rig.fault_inject("voltage_drop", value=8, duration="10m")
            rig.channel_set("ecu.on", False)
        """,
    )
    assert project.pytest("--rig-socket", daemon.socket)[0] == 0
    assert daemon.latest_run()["passed"] == 2


def test_only_a_rig_that_is_not_configured_skips_and_never_under_ci(project):
    project.write("test_it.py", ONE_TEST)
    status, output = project.pytest()
    assert status == 0 and "1 skipped" in output
    status, output = project.pytest(CI="true")
    assert status == 1 and "no rig is configured" in output


def test_a_rig_that_is_unreachable_busy_or_wrong_fails(daemon, project):
    project.write("test_it.py", ONE_TEST)
    project.write("rig.toml", "nmae = 'x'")
    daemon.rig.lease("a colleague")
    for option, expected, cause in [
        ("--rig-socket=none", 3, "cannot reach rigd"),
        (f"--rig-socket={daemon.socket}", 3, "a colleague"),
        ("--rig=rig.toml", 1, "nmae"),
        ("--rig=missing.toml", 1, "missing.toml"),
    ]:
        status, output = project.pytest(option)
        assert status == expected and cause in output and "skipped" not in output


def test_the_ini_file_names_a_private_rig(project):
    project.write("test_it.py", ONE_TEST)
    project.write("pytest.ini", "[pytest]\nrig = demo\n")
    status, output = project.pytest()
    assert status == 0 and "1 passed" in output and "rigd: " in output


def test_xdist_is_refused(project):
    project.write("test_it.py", ONE_TEST)
    status, output = project.pytest("-p", "xdist.plugin", "-n2", "--rig=demo")
    assert status == 1 and "without xdist" in output


@pytest.mark.parametrize("runner", [[], ["-p", "pytest_asyncio.plugin", "--asyncio-mode=auto"]])
def test_an_async_test_gets_crucihils_rig_and_cannot_overlook_a_failure(daemon, project, runner):
    project.write(
        "test_async.py",
        """
        async def test_passes(rig):
            await rig.sim.set("Lamp.Mode", 1)
            assert await rig.can.expect("Lamp.Mode", lambda v: v == 1, timeout=5)

        async def test_asserts_the_result(rig):
            assert await rig.can.expect("Lamp.Mode", lambda v: v == 1, timeout=0.05)

        async def test_expects_a_failure(rig):
            assert not (await rig.can.expect("Lamp.Mode", bool, timeout=0.05)).passed

        async def test_never_looks(rig):
            await rig.can.expect("Lamp.Mode", bool, timeout=0.05)

        async def test_never_awaits(rig):
            rig.can.expect("Lamp.Mode", bool)
        """,
    )
    status, output = project.pytest(*runner, RIGD_SOCKET=daemon.socket)
    assert status == 1 and "3 failed, 2 passed" in output
    assert list(daemon.statuses().values()) == ["pass", "fail", "pass", "fail", "error"]


def test_a_run_in_which_nothing_ran_does_not_pass(daemon, project):
    project.write("test_it.py", "import pytest\ndef test_it(rig):\n    pytest.skip('not today')\n")
    assert project.pytest(RIGD_SOCKET=daemon.socket)[0] == 1


def test_a_test_that_lost_its_lease_does_not_pass(daemon, project):
    project.write("test_it.py", "def test_it(rig):\n    assert rig.lease_break()\n")
    assert project.pytest(RIGD_SOCKET=daemon.socket)[0] == 3
    assert not daemon.latest_run()["gate"]["passed"]


def test_an_interrupt_ends_the_run_and_the_lease(daemon, project):
    project.write(
        "test_it.py",
        """
        import signal

        # A shell starts its background jobs with this signal ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)

        def test_first(rig): assert rig

        def test_waits(rig):
            rig.channel_set("ecu.on", False)
            rig.expect("Lamp.Mode", equals=1, within="50s")
        """,
    )
    child = project.start(sys.executable, "-m", "pytest", RIGD_SOCKET=daemon.socket)
    wait_until(lambda: not daemon.rig.channel_read("ecu.on")["value"])
    child.send_signal(signal.SIGINT)
    print(child.communicate()[0])
    run = daemon.latest_run()
    assert (child.returncode, run["status"], run["gate"]["passed"]) == (2, "cancelled", False)
    assert daemon.rig.rig_status()["lease"] is None
    assert daemon.rig.channel_read("ecu.on")["value"]


def test_under_hilctl_it_borrows_the_lease_and_reports_every_test(daemon, project):
    project.write("test_it.py", ONE_TEST + "def test_other(): assert False\n")
    with daemon.rig.lease() as lease:
        handed = {"RIGD_LEASE": lease.token, "RIGD_RUN_FILE": "id", "RIGD_SUITE_NAME": "nightly"}
        assert project.pytest(RIGD_SOCKET=daemon.socket, **handed)[0] == 1
    run = daemon.latest_run()
    assert (project.folder / "id").read_text().strip() == run["run_id"]
    assert (run["suite_name"], run["passed"], run["failed"]) == ("nightly", 1, 1)


def test_a_test_that_was_only_set_up_has_not_passed(daemon, project):
    project.write("test_it.py", ONE_TEST)
    assert project.pytest("--setup-only", RIGD_SOCKET=daemon.socket)[0] == 0
    assert daemon.statuses() == {"test_it": "skip"}


def test_a_quarantined_test_fails_without_failing_the_session(daemon, project):
    project.write("test_it.py", ONE_TEST + "def test_shaky(rig): assert False\n")
    assert project.pytest(RIGD_SOCKET=daemon.socket, RIGD_PROJECT="brakes")[0] == 1
    daemon.rig.quarantine_case("test_it.py::test_shaky", project="brakes")
    status, output = project.pytest(RIGD_SOCKET=daemon.socket, RIGD_PROJECT="brakes")
    assert status == 0 and "1 failed" in output
