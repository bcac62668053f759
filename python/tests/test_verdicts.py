"""Where a test in Python is judged from, and what counts as its assertions."""

import os
import signal
import sys

import pytest

import rigd

STARTS = """
    import time

    def test_a_deadline_that_has_passed_does_not_start_again(rig):
        rig.signal_set("BrakeDemand.Demand", 0)
        rig.expect("BrakeStatus.Pressure", equals=0, within="10s")
        rig.signal_set("BrakeDemand.Demand", 100)
        time.sleep(0.3)
        rig.expect("BrakeStatus.Pressure", equals=100, within="50ms")

    def test_a_sleep_lets_time_pass(rig):
        rig.signal_set("BrakeDemand.Demand", 50)
        rig.expect("BrakeStatus.State", equals="Active", within="10s")
        rig.sleep("300ms")
        rig.expect("BrakeStatus.Pressure", min=51, never="30ms")

    def test_holds_begins_when_it_is_asked(rig):
        rig.signal_set("BrakeDemand.Demand", 100)
        while rig.signal_read("BrakeStatus.Pressure")["value"] < 100:
            time.sleep(0.01)
        rig.expect("BrakeStatus.Pressure", min=51, holds="30ms")

    def test_an_earlier_banner_is_not_this_boot(rig):
        rig.channel_set("ecu.on", False)
        rig.channel_set("ecu.voltage", 5)
        rig.channel_set("ecu.on", True)
        rig.uart_read("console", until="ready", wait="100ms")

    def test_a_banner_is_waited_for_once(rig):
        rig.fault_inject("power_cycle", duration="10ms")
        rig.uart_read("console", until="ready", wait="10s")
        rig.uart_read("console", until="ready", wait="100ms")

    def test_a_read_stays_within_its_test(rig):
        assert "self-test" not in rig.uart_read("console")["text"]

    def test_a_wait_for_text_does_not_start_again(rig):
        rig.fault_inject("power_cycle", duration="400ms")
        time.sleep(0.6)
        rig.uart_read("console", until="ready", wait="10ms")
"""

ASSERTIONS = """
    import threading, time, unittest
    from concurrent.futures import ThreadPoolExecutor
    import pytest, rigd

    def impossible(rig):
        rig.expect("BrakeStatus.Pressure", min=150, within="20ms")

    def assert_all_zero(frames):
        for frame in frames:
            if frame["data"] != "00":
                raise AssertionError(frame)

    def test_error_assert_never_runs(rig):
        for frame in rig.can_read("can0", ids=[0x555])["frames"]:
            assert frame["data"] == "00"

    def test_error_helper_has_nothing_to_check(rig):
        assert_all_zero([])

    def test_error_constant(rig):
        assert True

    def test_error_failure_is_swallowed(rig):
        try:
            impossible(rig)
        except rigd.ExpectationFailed:
            pass

    def test_error_dead_device(rig):
        rig.channel_set("ecu.on", False)
        rig.expect(pattern="panic", never="20ms")

    def test_fail_in_a_thread(rig):
        watcher = threading.Thread(target=impossible, args=[rig])
        watcher.start()
        watcher.join()
        rig.expect(message="BrakeStatus", within="10s")

    def test_fail_in_a_future(rig):
        with ThreadPoolExecutor() as pool:
            pool.submit(impossible, rig)
        rig.expect(message="BrakeStatus", within="10s")

    def test_pass_future_is_looked_at(rig):
        with ThreadPoolExecutor() as pool, pytest.raises(rigd.ExpectationFailed):
            pool.submit(impossible, rig).result()

    def test_pass_helper_checks(rig):
        assert_all_zero([{"data": "00"}])

    def test_pass_unittest(rig):
        unittest.TestCase().assertTrue(rig.rig_status())

    def test_pass_polling(rig):
        for _ in range(3):
            if rig.rig_status():
                return
        pytest.fail("no status")

    def test_pass_failure_is_demanded(rig):
        try:
            impossible(rig)
        except rigd.ExpectationFailed:
            pass
        else:
            pytest.fail("it passed")

    def test_error_still_being_judged(rig):
        has_begun = threading.Event()
        def watch():
            rig.expect("BrakeStatus.Pressure", lambda _: has_begun.set(), never="1h")
        threading.Thread(target=watch, daemon=True).start()
        assert has_begun.wait(30)
"""


def test_the_order_of_the_steps_decides_where_each_starts(daemon, project):
    project.write("test_it.py", STARTS)
    _, output = project.pytest(RIGD_SOCKET=daemon.socket)
    passed = {name for name, status in daemon.statuses().items() if status == "pass"}
    assert len(daemon.statuses()) == 7
    assert passed == {
        "test_a_sleep_lets_time_pass",
        "test_holds_begins_when_it_is_asked",
        "test_a_read_stays_within_its_test",
    }
    for late in ("a_deadline_that_has_passed", "a_wait_for_text"):
        assert "`rig.sleep()`" in daemon.results()[f"test_{late}_does_not_start_again"]["reason"]
    assert "4 failed, 3 passed" in output


def test_an_assertion_counts_once_it_has_run_in_whatever_thread(daemon, project):
    project.write("test_it.py", ASSERTIONS)
    _, output = project.pytest(RIGD_SOCKET=daemon.socket)
    statuses = daemon.statuses()
    assert statuses == {name: name.split("_")[1] for name in statuses}
    assert "8 failed, 5 passed" in output


def test_a_function_and_the_tool_start_at_the_same_place(rig):
    rig.signal_set("BrakeDemand.Demand", 50)
    for condition, values in [(None, {"equals": 3}), (lambda state: state == 3, {})]:
        rig.fault_inject("wrong_checksum", message="BrakeDemand", duration="200ms")
        rig.expect(pattern="bad checksum", within="10s")
        rig.expect(pattern="following the demand", within="10s")
        with pytest.raises(rigd.RigError, match="BadChecksum"):
            rig.expect("BrakeStatus.State", condition, never="1s", **values)


def test_an_assert_is_not_failed_by_a_stall_of_the_rig(daemon, project):
    project.write(
        "test_it.py",
        f"""
        import os, time

        def test_it(rig):
            rig.signal_set("BrakeDemand.Demand", 80)
            os.kill({daemon.process.pid}, {int(signal.SIGSTOP)})
            time.sleep(0.3)
            os.kill({daemon.process.pid}, {int(signal.SIGCONT)})
            assert rig.signal_read("BrakeStatus.State")["label"] == "Never"
        """,
    )
    try:
        assert project.pytest(RIGD_SOCKET=daemon.socket)[0] != 0
    finally:
        os.kill(daemon.process.pid, signal.SIGCONT)
    result = daemon.results()["test_it"]
    assert result["status"] == "error" and "cyclic send" in result["reason"]


def test_robot_counts_the_rigs_own_frames_only_on_request(daemon, project):
    project.write(
        "own.robot",
        """
        *** Settings ***
        Library    rigd.robot.RigLibrary
        *** Test Cases ***
        Unasked
            Set Signal       Lamp.Brightness    80
            Expect Signal    Lamp.Brightness    min=75    timeout=50ms
        Asked
            Set Signal       Lamp.Brightness    80
            Expect Signal    Lamp.Brightness    min=75    timeout=10    own=True
        """,
    )
    project.run(sys.executable, "-m", "robot", "own.robot", RIGD_SOCKET=daemon.socket)
    statuses = daemon.statuses()
    assert statuses["Own.Asked"] == "pass" and statuses["Own.Unasked"] != "pass"
