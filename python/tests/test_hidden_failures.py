"""Failures that a framework would let pass: swallowed, skipped over, or in a thread or a task."""

import sys

import pytest

import rigd

TESTS = """
    import asyncio, contextlib, threading, unittest
    from concurrent.futures import ThreadPoolExecutor
    import pytest

    PRESSURE = "BrakeStatus.Pressure"

    def alive(rig):
        rig.expect(message="BrakeStatus", within="10s")

    def wrong():
        assert len([]) == 1

    def in_a_thread(work):
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()

    def test_fail_assert_in_a_thread(rig):
        alive(rig)
        in_a_thread(wrong)

    def test_error_watcher_dies(rig):
        alive(rig)
        in_a_thread(lambda: {}["value"])

    def test_fail_assert_in_a_future(rig):
        alive(rig)
        with ThreadPoolExecutor() as pool:
            pool.submit(wrong)

    @pytest.fixture
    def watched(rig):
        yield
        in_a_thread(lambda: rig.expect(PRESSURE, min=150, within="20ms"))

    def test_fail_thread_of_a_fixture(rig, watched):
        alive(rig)

    async def wrong_later():
        wrong()

    async def test_fail_assert_in_a_task(rig):
        await asyncio.wait([asyncio.create_task(wrong_later())])

    async def test_pass_task_is_looked_at(rig):
        with pytest.raises(AssertionError):
            await asyncio.create_task(wrong_later())

    async def test_error_expectation_is_left_behind(rig):
        assert await rig.can.expect(PRESSURE, lambda bar: True, timeout=10)
        asyncio.create_task(rig.can.expect(PRESSURE, lambda bar: bar > 150, timeout=600))

    async def test_pass_assert_awaits(rig):
        assert await asyncio.sleep(0.001, "slept")

    def test_error_every_try_fails(rig):
        for _ in range(3):
            try:
                wrong()
                break
            except AssertionError:
                pass

    def test_error_tuple(rig):
        assert (len([]) == 1, "it is empty")

    def test_error_assert_only_repeats_an_absence(rig):
        rig.channel_set("ecu.on", False)
        assert rig.expect(pattern="panic", never="20ms")["ok"]
        result = rig.expect(pattern="oops", never="20ms")
        assert result["verdict"] == "pass"

    def is_fine(result):
        assert result["ok"]

    def test_error_helper_only_repeats_an_absence(rig):
        rig.channel_set("ecu.on", False)
        rig.sleep("200ms")
        rig.channel_set("ecu.on", False)
        is_fine(rig.expect(pattern="panic", never="20ms"))
        assert "panic" not in rig.uart_read("console")["text"]

    def test_pass_absence_and_text_from_before(rig):
        rig.uart_write("console", text="version\\n")
        while not (text := rig.uart_read("console")["text"]):
            rig.sleep("10ms")
        rig.channel_set("ecu.on", False)
        is_fine(rig.expect(pattern="panic", never="20ms"))
        assert text

    def test_error_failures_of_libraries_are_swallowed(rig):
        case = unittest.TestCase()
        with contextlib.suppress(AssertionError):
            case.assertEqual(1, 2)
        with contextlib.suppress(AssertionError):
            case.assertRaises(ValueError, int, "1")
        with contextlib.suppress(AssertionError), case.assertRaises(ValueError):
            pass
        with contextlib.suppress(pytest.fail.Exception), pytest.raises(ValueError):
            pass

    def test_pass_unittest(rig):
        unittest.TestCase().assertRaises(ValueError, int, "one")

    def test_pass_unittest_with(rig):
        with unittest.TestCase().assertRaises(ValueError):
            int("one")

    def test_error_returns_false(rig):
        alive(rig)
        return False

    async def test_error_returns_false_later(rig):
        alive(rig.rigd)
        return False

    async def test_error_fault_is_only_described(rig):
        rig.fault.can_dropout(0x110, 1)
        alive(rig.rigd)

    async def test_error_fault_is_not_entered(rig):
        fault = rig.fault.voltage_drop("ecu", 11, 1)
        async with rig.fault.inject(fault):
            alive(rig.rigd)
        rig.fault.inject(fault)

    def test_pass_absence_and_another_assert(rig):
        rig.channel_set("ecu.on", False)
        rig.expect(pattern="panic", never="20ms")
        result = rig.channel_read("ecu.on")
        assert result["value"] is False

    def test_error_late_rig_asserts_nothing(request):
        request.getfixturevalue("rig").rig_status()

    def test_pass_late_rig(request):
        rig = request.getfixturevalue("rig")
        assert rig.rig_status()

    attempts = []

    @pytest.mark.litmus_retry(max_retries=1)
    def test_fail_retry_is_skipped(rig):
        attempts.append(1)
        if len(attempts) > 1:
            pytest.skip("the device is gone")
        wrong()
"""

SUITE = """
    *** Settings ***
    Library    rigd.robot.RigLibrary
    *** Test Cases ***
    error ignored
        Run Keyword And Ignore Error    Expect Signal    BrakeStatus.Pressure    min=150    timeout=20ms
    error only a status
        Require Rig Healthy
        Run Keyword And Return Status    Should Be Equal    1    2
    error only its setup
        [Setup]    Prepare
        Set Signal    Lamp.Mode    1
    error only repeats an absence
        Call Tool    channel_set    channel=ecu.on    value=false
        ${result} =    Call Tool    expect    pattern=panic    never=20ms
        Should Be True    ${result}[ok]
    skip known failure
        [Tags]    robot:skip-on-failure
        Call Tool    expect    pattern=no such text    within=20ms
    blocked known failure
        [Tags]    robot:skip-on-failure
        Block Test    it is not fitted
    pass wrapped
        Run Keyword And Continue On Failure    Expect Signal    BrakeStatus.Pressure    min=0
    pass guarded
        Require Rig Healthy
        Run Keyword If    1 == 2    Fail
    pass times
        [Setup]    Prepare
        Rig Sleep    10 milliseconds
        Expect Signal    BrakeStatus.Pressure    min=0    timeout=1 min 30 s
    *** Keywords ***
    Prepare
        Expect Signal    BrakeStatus.Pressure    min=0    timeout=10
        Should Be Equal    1    1
"""

HELPER_RIG = """
    [process.plant]
    command = ["sh", "-c", "until [ -e crash ]; do sleep 0.05; done; exit 1"]
    restart = "never"
    [permissions]
    process = true
"""


def test_pytest_hides_none(daemon, project):
    project.write("test_it.py", TESTS)
    assert project.pytest(RIGD_SOCKET=daemon.socket)[0] == 1
    statuses = daemon.statuses()
    assert statuses == {name: name.split("_")[1] for name in statuses}
    assert len(statuses) == TESTS.count("def test_")


def test_xfail_excuses_only_what_was_judged(daemon, project):
    project.write(
        "test_it.py",
        """
        import pytest

        pytestmark = pytest.mark.xfail

        def test_skip_device(rig):
            rig.expect(pattern="no such text", within="20ms")

        def test_skip_limit(logger):
            logger.measure("volts", 9, limit={"high": 5})

        def test_error_no_limit(verify):
            verify("volts", 9)

        def test_error_inconclusive(rig):
            rig.expect(pattern="panic", never="20ms", since="4m")

        @pytest.fixture
        def miswired(rig):
            rig.channel_read("no_such_channel")

        def test_blocked_fixture(miswired):
            assert False
        """,
    )
    assert project.pytest(RIGD_SOCKET=daemon.socket)[0] == 1
    statuses = daemon.statuses()
    assert statuses == {name: name.split("_")[1] for name in statuses} and len(statuses) == 5


def test_xfail_does_not_excuse_an_assert_on_a_rig_that_is_at_fault(project):
    project.write("rig.toml", HELPER_RIG)
    project.write(
        "test_it.py",
        """
        import pytest

        @pytest.mark.xfail
        def test_it(rig):
            rig.process_start()
            open("crash", "w").close()
            while rig.rig_status()["jobs"]:
                rig.sleep("10ms")
            assert False
        """,
    )
    status, output = project.pytest("--rig=rig.toml")
    assert status == 1 and "cannot judge" in output


def test_a_test_must_assert_also_while_another_tool_traces_it(daemon, project):
    project.write(
        "test_it.py",
        """
        import sys

        sys.settrace(lambda *_: None)

        def look(status):
            assert status["name"]

        def test_pass_helper(rig):
            look(rig.rig_status())

        def test_error_nothing(rig):
            rig.rig_status()
        """,
    )
    assert project.pytest(RIGD_SOCKET=daemon.socket)[0] == 1
    assert daemon.statuses() == {"test_pass_helper": "pass", "test_error_nothing": "error"}


def test_robot_counts_only_what_has_held_after_the_setup(daemon, project):
    project.write("it.robot", SUITE)
    project.run(sys.executable, "-m", "robot", "it.robot", RIGD_SOCKET=daemon.socket)
    statuses = daemon.statuses()
    assert statuses == {name: name.removeprefix("It.").split()[0] for name in statuses}
    assert len(statuses) == 9


def test_a_file_that_skips_itself_is_in_the_run(daemon, project):
    project.write("suite.yaml", "suite: {name: brake}\nframework: pytest\npath: tests\n")
    project.write("tests/test_here.py", "def test_it(rig):\n    assert rig.rig_status()\n")
    project.write("tests/test_gone.py", "import pytest\npytest.importorskip('no_such_module')\n")
    assert project.run("hilctl", "run", "suite.yaml", RIGD_SOCKET=daemon.socket)[0] == 0
    assert daemon.statuses() == {"test_it": "pass", "tests/test_gone.py": "skip"}


def forgets_to_return(bar):
    float(bar).__ge__(0)


def returns_only_if_met(bar):
    if bar > 500:
        return True


def test_a_condition_that_can_never_be_met_is_refused(rig):
    rig.expect("BrakeStatus.State", min=0, within="10s")
    for condition in (
        forgets_to_return,
        lambda state: state == "SelfTest",
        lambda state: state in ("SelfTest", "Active"),
    ):
        with pytest.raises(rigd.RigError) as caught:
            rig.expect("BrakeStatus.State", condition, never="100ms")
        assert caught.value.error_type == "invalid_argument"
    for condition in (returns_only_if_met, lambda bar: True if bar > 500 else None):
        rig.expect("BrakeStatus.Pressure", condition, never="30ms", max_interval="10s")
