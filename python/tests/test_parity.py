"""The same steps get the same verdicts on both clocks, and through YAML, pytest and Robot."""

import json
import random
import re
import sys
from concurrent.futures import ThreadPoolExecutor

from conftest import PACKAGE, Daemon

SEED = 14
PRESSURE, STATE, DEMAND = "BrakeStatus.Pressure", "BrakeStatus.State", "BrakeDemand.Demand"
#: A deadline that is met is never waited for, so it can be long enough for any computer.
AMPLE = "10s"


def expect(**arguments):
    return "expect", arguments


def demand(percent):
    return "signal_set", {"signal": DEMAND, "value": percent}


def volts(value):
    return "channel_set", {"channel": "ecu.voltage", "value": value}


def sleep(duration):
    return "sleep", {"duration": duration}


def reached(percent):
    return [demand(percent), expect(signal=PRESSURE, min=percent, max=percent, within=AMPLE)]


RESTART = [
    ("channel_set", {"channel": "ecu.on", "value": False}),
    volts(12),
    ("channel_set", {"channel": "ecu.on", "value": True}),
    expect(pattern="^ready", within=AMPLE),
]
TEARDOWN = [("fault_clear", {}), ("job_stop", {})]


def stories(chance):
    """Gives the status that each must have, and its steps."""
    level, word = chance.randrange(60, 101), f"word{chance.randrange(1000)}"
    echo = "uart_write", {"port": "console", "text": f"echo {word}\r"}
    request = "can_send", {"bus": "can0", "id": 0x7E0, "data": "023e000000000000"}
    dropout = "fault_inject", {"fault": "dropout", "message": "BrakeDemand"}
    timed_out = expect(signal=STATE, min=2, max=2, within=AMPLE)
    measure = {"name": "pressure", "signal": PRESSURE, "within": AMPLE}
    dm1 = {"bus": "can0", "pgn": "DM1"}
    own_dm1 = {**dm1, "source": 0}
    moved_on = expect(message="EngineData", within=AMPLE)
    return {
        "holds": ("pass", [*reached(level), expect(signal=PRESSURE, min=level, holds="50ms")]),
        "too_slow": (
            "fail",
            [
                *reached(0),
                demand(level),
                moved_on,
                expect(signal=PRESSURE, min=level, within="40ms"),
            ],
        ),
        "sleep_moves_a_deadline": (
            "pass",
            [*reached(level), sleep("30ms"), expect(signal=PRESSURE, min=level, within="15ms")],
        ),
        "never_looks_back_past_other_subjects": (
            "fail",
            [
                *reached(level),
                dropout,
                timed_out,
                expect(signal=PRESSURE, min=level, never="50ms"),
            ],
        ),
        "never_goes_on_from_its_subject": (
            "pass",
            [*reached(level), *reached(0), expect(signal=PRESSURE, min=1, never="50ms")],
        ),
        "sleep_hides_no_text": (
            "fail",
            [volts(8), sleep("100ms"), expect(pattern="low voltage", never="50ms")],
        ),
        "sleep_hides_no_frame": ("fail", [request, sleep("100ms"), expect(id=0x7E8, never="50ms")]),
        "answers": ("pass", [request, moved_on, expect(id=0x7E8, within=AMPLE)]),
        "old_text": ("fail", [echo, expect(pattern="self-test", within="50ms")]),
        "new_text": ("pass", [echo, expect(pattern=word, within=AMPLE)]),
        "absence_alone": ("error", [volts(5), expect(pattern="panic", never="50ms")]),
        "absence_while_alive": ("pass", [volts(10), expect(pattern="panic", never="50ms")]),
        "silence": ("pass", [volts(5), expect(message="BrakeStatus", within="1s", silence="50ms")]),
        "own_frames": ("fail", [demand(level), expect(signal=DEMAND, min=level, within="50ms")]),
        "own_frames_on_request": (
            "pass",
            [demand(level), expect(signal=DEMAND, min=level, own=True, within=AMPLE)],
        ),
        "recovers": (
            "pass",
            [
                ("sim_start", {"message": "BrakeDemand"}),
                expect(signal=STATE, min=1, max=1, within=AMPLE),
                dropout,
                timed_out,
                ("fault_clear", {}),
                expect(signal=STATE, min=1, max=1, within=AMPLE),
                ("job_stop", {}),
                timed_out,
            ],
        ),
        "measures": ("pass", [*reached(level), ("measure", {**measure, "limit": {"low": level}})]),
        "measures_badly": (
            "fail",
            [*reached(level), ("measure", {**measure, "limit": {"high": level - 1}})],
        ),
        "identifies": (
            "pass",
            [
                ("channel_read", {"channel": "ecu.on"}),
                ("uds_request", {"read_did": "F195", "expect": {"text": "1.0.0"}}),
            ],
        ),
        "has_a_trouble_code": (
            "pass",
            [
                ("j1939_send", {**own_dm1, "dtcs": ["110-3"]}),
                (
                    "j1939_read",
                    {**own_dm1, "own": True, "since": "1m", "expect": {"dtcs": ["110"]}},
                ),
            ],
        ),
        "no_node_answers": (
            "fail",
            [
                (
                    "j1939_request",
                    {**dm1, "destination": 7, "timeout": "50ms", "expect": {"no_dtcs": True}},
                )
            ],
        ),
        "is_another": ("fail", [("uds_request", {"read_did": "F195", "expect": {"text": word}})]),
    }


def as_yaml(tests):
    def written(steps):
        return [{tool: given["duration"] if tool == "sleep" else given} for tool, given in steps]

    shared = {"setup": written(RESTART), "teardown": written(TEARDOWN), "timeout": "1m"}
    listed = [{"id": name, "steps": written(steps), **shared} for name, steps in tests.items()]
    return json.dumps({"suite": {"name": "parity"}, "tests": listed})


def as_pytest(tests, chance, *, by_function):
    def line(tool, given):
        if tool == "sleep":
            return f"rig.sleep({given['duration']!r})"
        if by_function and tool == "expect" and "signal" in given:
            rest = {key: value for key, value in given.items() if key not in ("min", "max")}
            bounds = f"{given['min']} <= value <= {given.get('max', 1e9)}"
            return f"rig.expect(condition=lambda value: {bounds}, **{rest!r})"
        return f"rig.call({tool!r}, {given!r})"

    text = "import time, pytest\n@pytest.fixture(autouse=True)\ndef restarted(rig):\n"
    text += "".join(f"    {line(*step)}\n" for step in RESTART)
    for name, steps in tests.items():
        text += f"def test_{name}(rig):\n"
        for step in steps:
            # A pause that rigd is not told of moves nothing.
            text += f"    time.sleep({chance.choice([0, 0, 0.15])})\n    {line(*step)}\n"
    return text


def as_robot(tests, chance):
    def line(tool, given):
        if tool == "sleep":
            return f"    Rig Sleep    {given['duration']}\n"
        typed = {
            key: value.replace("\r", "\\r") if isinstance(value, str) else json.dumps(value)
            for key, value in given.items()
        }
        return f"    Call Tool    {tool}{''.join(f'    {k}={v}' for k, v in typed.items())}\n"

    # Robot has no end of a test's setup that rigd could see, so this only drives and sleeps.
    restart = [*RESTART[:-1], sleep("100ms")]
    text = "*** Settings ***\nLibrary    rigd.robot.RigLibrary\n*** Test Cases ***\n"
    for name, steps in tests.items():
        text += f"{name}\n" + "".join(line(*step) for step in restart)
        for step in steps:
            text += f"    Sleep    {chance.choice([0, 0, 0.15])}\n{line(*step)}"
    return text


def test_every_simulated_operation_is_among_the_steps():
    table = (PACKAGE.parent / "libs/api/src/ops/table.rs").read_text()
    listed = re.findall(r"\w+", re.search(r"bench: \[\n(.*?)\]", table, re.DOTALL)[1])
    simulated = {re.sub(r"\B([A-Z])", r"_\1", name).lower() for name in listed}
    used = {tool for _, steps in stories(random.Random(SEED)).values() for tool, _ in steps}
    # A function as a condition stands for the first, and the simulated clock refuses the second.
    assert used - {"sleep"} == simulated - {"expect_condition", "j1939_claim"}


def test_all_front_ends_and_both_clocks_agree(project, tmp_path_factory):
    chance = random.Random(SEED)
    shuffled = list(stories(chance).items())
    chance.shuffle(shuffled)
    wanted = {name: status for name, (status, _) in shuffled}
    robot = [sys.executable, "-m", "robot", "--output=NONE", "--log=NONE", "--report=NONE"]
    pytest = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    front_ends = {
        "simulated.yaml": (["hilctl", "run", "--clock=simulated"], lambda tests, _: as_yaml(tests)),
        "real.yaml": (["hilctl", "run", "--clock=real"], lambda tests, _: as_yaml(tests)),
        "test_tools.py": (pytest, lambda *given: as_pytest(*given, by_function=False)),
        "test_functions.py": (pytest, lambda *given: as_pytest(*given, by_function=True)),
        "keywords.robot": (robot, as_robot),
    }
    folders = {file: tmp_path_factory.mktemp("rigd") for file in front_ends}

    def statuses(file):
        command, write = front_ends[file]
        daemon, found = Daemon("demo", folders[file]), {}
        tests = {name: steps for name, (_, steps) in shuffled}
        try:
            # A busy computer can stall the restbus. That is no verdict, so such a test runs again.
            for _ in range(10):
                project.write(file, write(tests, random.Random(SEED)))
                project.run(*command, file, RIGD_SOCKET=daemon.socket)
                results = {
                    name.rpartition(".")[2].removeprefix("test_"): result
                    for name, result in daemon.results().items()
                }
                found.update({name: result["status"] for name, result in results.items()})
                stalled = [name for name in tests if "rig itself had" in json.dumps(results[name])]
                if not (tests := {name: tests[name] for name in stalled}):
                    break
        finally:
            daemon.stop()
        return found

    with ThreadPoolExecutor(len(front_ends)) as pool:
        found = dict(zip(front_ends, pool.map(statuses, front_ends)))
    assert found == dict.fromkeys(front_ends, wanted)
