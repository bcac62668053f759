"""The library for Robot Framework: `Library    rigd.robot.RigLibrary`."""

from __future__ import annotations

import contextlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import _asserting, crucihil
from ._bench import Address
from ._cleanup import Snapshot, stop_job
from ._errors import BlockedError, RigError, Status, status_of
from ._reporting import Outcome, ReportedRun, label

_CRUCIHIL_FAULTS = ("can_dropout", "can_noise", "power_cycle", "gpio_stuck", "voltage_drop")
#: Arguments that stay text even if they look like a number.
_TEXTS = ("text", "data", "hex", "pattern", "until", "read_did", "write_did")
_NOTHING = "it asserts nothing: it has no `Expect Signal`, `Should …` or tool that judges"
#: Robot's exit status is the number of failed tests, up to this.
_HIGHEST_COUNT = 250


class RigLibrary:
    """CruciHiL's keywords, and every tool of rigd. The tests are reported to rigd as a run.

    With no argument it uses $RIGD_SOCKET, or else the installed service. `rig` is a rig file for a
    private rigd, or `demo`. `wait` is how long to queue if the rig is leased.
    """

    ROBOT_LIBRARY_SCOPE = "GLOBAL"

    def __init__(
        self,
        rig: Any = None,
        socket: Any = None,
        ssh: Any = None,
        wait: Any = None,
        project: Any = None,
    ) -> None:
        if EveryTest.started:
            self._listener: _Listener = EveryTest.started
            return
        named = Address(socket, ssh) if socket or ssh else Address.unless_handed_one(rig)
        self.ROBOT_LIBRARY_LISTENER = self._listener = _Listener(named, wait, project)

    def set_signal(self, signal: str, value: Any) -> None:
        """Sets a signal that the rig sends to a number or a label."""
        with self._listener.rig() as rig:
            rig.sim._set(rig.rigd._signal(signal), _typed(value))

    def start_message(self, message: str) -> None:
        """Sends a message of the DBC cyclically, until the test ends."""
        with self._listener.rig() as rig:
            rig.sim.start(message)

    def stop_message(self, message: str) -> None:
        """Stops sending a message."""
        with self._listener.rig() as rig:
            rig.sim.stop(message)

    def expect_signal(
        self, signal: str, min: Any = None, max: Any = None, timeout: Any = 1.0, own: bool = True
    ) -> float | None:
        """Fails unless a frame with a value from `min` to `max` comes in time. Returns the value.

        As in CruciHiL the rig's own frames count, unless `own=False`, and the report marks that.
        """
        with self._listener.rig() as rig:
            if min is None and max is None:
                return rig.rigd.expect(signal, lambda _: True, within=timeout, own=own)["value"]
            least, most = _typed(min), _typed(max)
            return rig.rigd.expect(signal, min=least, max=most, within=timeout, own=own)["value"]

    def inject_fault(self, fault_type: str, **params: Any) -> None:
        """Applies a fault of CruciHiL's or of `fault_inject`, until the test ends at the latest."""
        typed = {name: _typed(value) for name, value in params.items()}
        with self._listener.rig() as rig:
            is_ours = fault_type in ("power_cycle", "voltage_drop") and "rail" not in params
            if fault_type in _CRUCIHIL_FAULTS and not is_ours:
                rig.fault._begin(getattr(rig.fault, fault_type)(**typed))
            else:
                rig.rigd.call("fault_inject", typed, fault=fault_type)

    def clear_faults(self) -> None:
        """Ends all faults."""
        with self._listener.rig() as rig:
            for job in rig.rigd.rig_status()["jobs"]:
                if job["kind"] == "fault":
                    stop_job(rig.rigd, job["id"])

    def require_rig_healthy(self) -> None:
        """Blocks the test if a bus, port, channel, adapter or target has a problem."""
        with self._listener.rig() as rig:
            status = rig.rigd.call("rig_status")
            kinds = ("buses", "ports", "channels", "adapters", "targets")
            problems = [
                resource["problem"]
                for kind in kinds
                for resource in status[kind]
                if resource.get("problem")
            ]
            if problems:
                raise BlockedError(
                    "; ".join(f"{problem['what']} ({problem['remedy']})" for problem in problems)
                )

    def block_test(self, reason: str) -> None:
        """Fails the test, with the status `blocked` in rigd's history."""
        with self._listener.rig():
            raise BlockedError(reason)

    def disconnect_rig(self) -> None:
        """Undoes all that was done to the rig. The lease and the run last until Robot ends."""
        self._listener.restore_all()

    def call_tool(self, tool: str, **arguments: Any) -> dict[str, Any]:
        """Calls any tool of rigd, and returns its result: `Call Tool  uart_write  text=help\\n`."""
        with self._listener.rig() as rig:
            texts = (*_TEXTS, "value") if tool == "uds_request" else _TEXTS
            typed = {
                name: value if name in texts else _typed(value) for name, value in arguments.items()
            }
            return rig.rigd.call(tool, typed)


def _typed(value: Any) -> Any:
    """Robot passes text, where a number or a switch is meant."""
    if not isinstance(value, str):
        return value
    if value.lower() in ("true", "false"):
        return value.lower() == "true"
    for parse in (lambda text: int(text, 0), json.loads):
        with contextlib.suppress(ValueError):
            return parse(value)
    return value


class _Listener:
    ROBOT_LISTENER_API_VERSION = 3

    def __init__(self, address: Address, wait: str | None, project: str | None) -> None:
        self._address, self._wait, self._project = address, wait, project
        self._run: ReportedRun | None = None
        self._refusal: RigError | None = None
        self._suite = "robot"
        self._before_test: Snapshot | None = None
        #: The latest error of a keyword, which tells a blocked test from a failed one.
        self._raised: Exception | None = None
        self._cut_short: str | None = None
        self._failed = self._assertions_before = 0
        self._uses_rig = self._can_fail = False

    @contextlib.contextmanager
    def rig(self) -> Iterator[crucihil.Rig]:
        try:
            self._open()
            yield self._rig
        except Exception as error:
            self._raised = error
            raise

    def restore_all(self) -> None:
        if self._run:
            self._at_first.restore()

    def _open(self) -> ReportedRun:
        if self._refusal:
            raise self._refusal
        if not self._run:
            try:
                self._run = ReportedRun(
                    self._address,
                    framework="robot",
                    suite_name=self._suite,
                    root=Path.cwd(),
                    project=self._project,
                    wait=self._wait,
                )
            except RigError as error:
                self._refusal = error
                raise
            self._rig, self._at_first = crucihil.Rig._on(self._run.rig), Snapshot(self._run.rig)
        return self._run

    def start_suite(self, suite: Any, _: Any) -> None:
        while suite.parent:
            suite = suite.parent
        self._suite = suite.name

    def start_test(self, test: Any, _: Any) -> None:
        self._before_test = self._raised = None
        self._uses_rig = self._can_fail = False
        if _is_dry_run():
            return
        about = {
            "name": label(test.name),
            "description": label(test.doc) or None,
            "tags": list(map(str, test.tags)),
            "place": label(f"{_relative(test.source)}:{test.lineno}"),
        }
        try:
            run = self._open()
            cursor = run.begin(_id_of(test), about)
            self._rig._context.begin(cursor)
            self._assertions_before = run.rig._assertions
            self._before_test = Snapshot(run.rig)
        except RigError as error:
            self._raised = error

    def start_library_keyword(self, data: Any, keyword: Any, _: Any) -> None:
        if keyword.owner.code is RigLibrary:
            self._uses_rig = True
        else:
            library = keyword.owner.real_name
            self._can_fail |= _asserting.keyword_can_fail(keyword.name, library, data.args)

    def start_user_keyword(self, _: Any, __: Any, result: Any) -> None:
        # In a branch that is not taken, Robot does not show what the keyword would have done.
        self._can_fail |= result.not_run

    def end_test(self, test: Any, result: Any) -> None:
        if _is_dry_run():
            return
        if not self._run or not self._before_test:
            _fail(result, f"the test has no rig: {self._raised}")
            return
        outcome = Outcome()
        if result.skipped:
            outcome.add("skip", result.message)
        elif not result.passed:
            outcome.add(self._status_of(result), result.message)
        elif self._uses_rig and not self._has_asserted(self._run):
            outcome.add("error", _NOTHING)
            _fail(result, _NOTHING)
        try:
            self._before_test.restore()
        except RigError as error:
            outcome.add("error", f"cannot clean up: {error}")
            _fail(result, f"cannot clean up: {error}")
        try:
            self._run.end(_id_of(test), outcome)
        except RigError as error:
            _fail(result, f"the test's result was not recorded: {error}")
        else:
            self._failed += result.failed

    def _has_asserted(self, run: ReportedRun) -> bool:
        return self._can_fail or run.rig._assertions > self._assertions_before

    def end_suite(self, suite: Any, result: Any) -> None:
        # Robot then fails every test of the suite, but their results have been recorded.
        if result.has_teardown and result.teardown.failed:
            self._cut_short = f"the teardown of {suite.name} failed: {result.message}"

    def close(self) -> None:
        if self._run:
            run, self._run = self._run, None
            if self._cut_short or not run.leave_to_hilctl(min(self._failed, _HIGHEST_COUNT)):
                print(f"rigd: {run.close(self._cut_short)['summary']}")

    def _status_of(self, result: Any) -> Status:
        if result.message.startswith(("Setup failed", "Parent suite setup failed")):
            return "blocked"
        if self._raised and str(self._raised).partition("\n")[0] in result.message:
            return status_of(self._raised)
        return "fail"


class EveryTest(_Listener):
    """`hilctl run` starts Robot with this listener, so a file need not import the library."""

    started: EveryTest | None = None

    def __init__(self) -> None:
        super().__init__(Address.of_environment(), None, None)
        EveryTest.started = self

    def message(self, message: Any) -> None:
        # Robot goes on without what it could not read, which may be tests.
        if message.level == "ERROR" and message.message.startswith("Error in file"):
            self._cut_short = self._cut_short or message.message

    def close(self) -> None:
        # A run with no test tells hilctl that the selection is empty, and Robot is sound.
        self._open()
        super().close()


def _is_dry_run() -> bool:
    """Robot then passes every test, and runs no keyword."""
    return bool(sys.modules["robot.running"].EXECUTION_CONTEXTS.current.dry_run)


def _id_of(test: Any) -> str:
    """A test's own suite and name, which do not depend on the folder that Robot was given."""
    return f"{test.parent.name}.{test.name}"


def _relative(source: object) -> str:
    return str(source).removeprefix(f"{Path.cwd()}/")


def _fail(result: Any, problem: str) -> None:
    if not result.failed:
        result.status, result.message = "FAIL", problem
