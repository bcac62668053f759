"""Manifests whose tests are Python functions, through `hilctl run`."""

from conftest import wait_until

CHECKS = """
import asyncio, time
from rigd.crucihil import BlockedError, Rig

async def follows(rig: Rig, least):
    print("asking for", least)
    seen = await rig.can.expect(
        signal="BrakeStatus.Pressure", condition=lambda v: v >= least, timeout=5
    )
    assert seen.passed, seen.fail_msg

async def keeps_the_setups_value(rig):
    async with rig.sim.override("Lamp.Brightness", 70):
        assert await rig.can.expect("Lamp.Brightness", lambda v: v == 70, timeout=5)
    assert await rig.can.expect("Lamp.Brightness", lambda v: v == 30, timeout=5)

async def asserts_the_result(rig):
    assert await rig.can.expect("Lamp.Mode", lambda v: v < 5, timeout=0.05)

async def never_looks(rig):
    await rig.can.expect("Lamp.Mode", lambda v: v < 5, timeout=0.05)

async def asserts_nothing(rig):
    await rig.sim.set("Lamp.Mode", 1)

async def is_blocked(rig):
    raise BlockedError("no harness")

async def receives_nothing(rig):
    await rig.can.receive(0x555, timeout=0.05)

async def exits(rig):
    raise SystemExit(0)

async def waits(rig):
    assert await rig.can.expect("Lamp.Mode", lambda v: v > 5, timeout=600)

async def switches_off(rig):
    try:
        rig.rigd.channel_set("ecu.on", False)
        await asyncio.sleep(600)
    finally:
        open("left", "w").close()

async def blocks(rig):
    time.sleep(600)
"""


def suite_of(project, *tests):
    project.write("checks.py", CHECKS)
    lines = [
        f"  - {{id: {name}, module: checks, function: {name}, {more}}}" for name, more in tests
    ]
    project.write("suite.yaml", "\n".join(["suite: {name: brake}", "tests:", *lines, ""]))


def run(daemon, project, **environment):
    return project.run("hilctl", "run", "suite.yaml", RIGD_SOCKET=daemon.socket, **environment)


def test_functions_run_between_their_setup_and_teardown(daemon, project):
    demand = "{sim.set: {signal: BrakeDemand.Demand, value: 80}}"
    lamp = "{sim.set: {signal: Lamp.Brightness, value: 30}}, {sim.start: Lamp}"
    suite_of(
        project,
        ("follows", f"params: {{least: 75}}, setup: [{demand}], repeat: 2"),
        ("keeps_the_setups_value", f"setup: [{lamp}], teardown: [{{sim.stop: Lamp}}]"),
    )
    assert run(daemon, project)[0] == 0
    assert daemon.latest_run()["passed"] == 3
    report = str(daemon.rig.call("get_run_report", run_id="latest", format="json"))
    assert "asking for 75" in report
    assert "that the rig itself sent" in report


def test_each_way_of_not_passing_has_its_status(daemon, project):
    expected = {
        "asserts_the_result": "fail",
        "never_looks": "fail",
        "is_blocked": "blocked",
        "misspelt": "blocked",
        "receives_nothing": "error",
        "exits": "error",
        "asserts_nothing": "error",
    }
    suite_of(project, *((name, "") for name in expected))
    assert run(daemon, project)[0] == 1
    assert daemon.statuses() == expected


def test_a_test_that_hangs_fails_and_the_next_one_runs(daemon, project):
    hung = "timeout: 1"
    suite_of(project, ("waits", hung), ("blocks", hung), ("follows", "params: {least: 0}"))
    assert run(daemon, project)[0] == 1
    assert daemon.statuses() == {"waits": "fail", "blocks": "fail", "follows": "pass"}


def test_python_without_assertions_is_refused(daemon, project):
    suite_of(project, ("asserts_the_result", ""))
    status, output = run(daemon, project, PYTHONOPTIMIZE="1")
    assert status != 0 and "PYTHONOPTIMIZE" in output


def test_a_manifest_hands_over_to_pytest(daemon, project):
    project.write("suite.yaml", "suite: {name: brake}\nframework: pytest\npath: test_it.py\n")
    project.write("test_it.py", "def test_it(rig):\n    rig.expect(message='Battery', within=5)\n")
    assert run(daemon, project)[0] == 0
    assert daemon.statuses() == {"test_it": "pass"}


def test_a_cancelled_run_interrupts_its_test(daemon, project):
    suite_of(project, ("switches_off", ""))
    child = project.start("hilctl", "run", "suite.yaml", RIGD_SOCKET=daemon.socket)
    wait_until(lambda: not daemon.rig.channel_read("ecu.on")["value"])
    daemon.rig.cancel_run("latest")
    print(child.communicate()[0])
    assert child.returncode == 1
    assert (project.folder / "left").exists()
