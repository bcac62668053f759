"""The tests of Robot Framework as a run in rigd's history, and Robot's exit status."""

from __future__ import annotations

import contextlib
import importlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from . import _asserting, crucihil
from ._bench import Address
from ._cleanup import Snapshot
from ._errors import RigError, Status, is_rigs_error, status_of
from ._reporting import FAILED, Outcome, ReportedRun, exit_status_after, label

_NOTHING = "it asserts nothing: it has no `Expect Signal`, `Should …` or tool that judges"
#: Robot's exit status is the number of failed tests, up to this.
_HIGHEST_COUNT = 250
#: A branch that leads to one of these has compared something, although it was not taken.
_GIVING_UP = ("Fail", "Fatal Error")


class Listener:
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
        #: The result of the outermost suite, by which Robot's own result is known.
        self._top: Any = None
        #: How many tests have failed that the run answers for.
        self._failed = 0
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

    def start_suite(self, _: Any, result: Any) -> None:
        while result.parent:
            result = result.parent
        self._suite, self._top = result.name, result

    def start_test(self, test: Any, result: Any) -> None:
        # A library that is imported by a keyword has missed the start of its suite.
        self.start_suite(None, result)
        self._before_test = self._raised = None
        self._uses_rig = self._can_fail = False
        if _is_dry_run():
            return
        about = {
            "name": label(test.name),
            "description": label(test.doc) or None,
            "tags": list(map(str, test.tags)),
            "requirements": [
                label(tag.partition(":")[2].strip())
                for tag in test.tags
                if tag.lower().startswith("requirement:")
            ],
            "place": label(f"{_relative(test.source)}:{test.lineno}"),
        }
        try:
            run = self._open()
            cursor = run.begin(_id_of(test), about)
            self._rig._context.begin(cursor)
            self._before_test = Snapshot(run.rig)
        except RigError as error:
            self._raised = error

    def end_library_keyword(self, _: Any, keyword: Any, result: Any) -> None:
        if result.not_run:
            self._can_fail |= keyword.name in _GIVING_UP
        elif getattr(keyword.owner.code, "__module__", None) == "rigd.robot":
            self._uses_rig = True
        elif result.passed:
            self._can_fail |= _asserting.keyword_can_fail(keyword.name, keyword.owner.real_name)
        self.end_user_keyword(None, keyword, result)

    def end_user_keyword(self, _: Any, _keyword: Any, result: Any) -> None:
        """What a test's setup has checked is a precondition, and no assertion of the test."""
        if self._run and result.type == "SETUP" and getattr(result.parent, "type", "") == "TEST":
            self._can_fail = False
            self._run.rig._review()

    def end_test(self, test: Any, result: Any) -> None:
        if _is_dry_run():
            return
        if not self._run or not self._before_test:
            self._cut_short = self._cut_short or f"a test could not begin: {self._raised}"
            _fail(result, f"the test has no rig: {self._raised}")
            self._failed += 1
            return
        outcome = Outcome()
        if result.skipped:
            outcome.add("skip", result.message)
            for status, problem in self._hidden_by_skip(self._run, result):
                outcome.add(status, problem)
                _fail(result, problem)
        elif not result.passed:
            outcome.add(self._status_of(result), result.message)
        elif self._uses_rig and (problems := self._review(self._run)):
            outcome.add(*problems[0])
            _fail(result, problems[0][1])
        self._run.rig._unnoticed.take()
        try:
            self._before_test.restore()
        except RigError as error:
            outcome.add("error", f"cannot clean up: {error}")
            _fail(result, f"cannot clean up: {error}")
        try:
            ended = self._run.end(_id_of(test), outcome)
        except RigError as error:
            self._cut_short = self._cut_short or f"a result was not recorded: {error}"
            _fail(result, f"the test's result was not recorded: {error}")
        else:
            if ended["status"] not in ("pass", "skip"):
                _fail(result, ended["reason"])
                # A crash is the likeliest cause of the failure that Robot shows.
                if ended["reason"].partition("\n")[0] not in result.message:
                    result.message = f"{ended['reason']}\n{result.message}"
        self._failed += result.failed

    def _hidden_by_skip(self, run: ReportedRun, result: Any) -> list[tuple[Status, str]]:
        """A skip hides no crash. A test that is allowed to fail may crash, but must be judged."""
        if not self._uses_rig:
            return []
        may_fail = "Original failure" in result.message
        if may_fail and is_rigs_error(error := self._cause_of(result)):
            return [(self._status_of(result), str(error))]
        unexcused = "error" if may_fail else "fail"
        return [
            found for found in run.rig._review(failed=may_fail).problems if found[0] == unexcused
        ]

    def _review(self, run: ReportedRun) -> list[tuple[Status, str]]:
        judged, problems = run.rig._review(asserted=self._can_fail)
        problems += run.rig._unnoticed.take()
        return problems if problems or judged or self._can_fail else [("error", _NOTHING)]

    def end_suite(self, suite: Any, result: Any) -> None:
        # Robot then fails every test of the suite, but their results have been recorded.
        if result.has_teardown and result.teardown.failed and not self._cut_short:
            self._cut_short = f"the teardown of {suite.name} failed: {result.message}"

    def close(self) -> None:
        run, self._run = self._run, None
        failed = min(self._failed, _HIGHEST_COUNT)
        if run and (self._cut_short or not run.leave_to_hilctl(failed)):
            status, summary = run.close(self._cut_short)
            print(summary)
        elif self._refusal:
            status = exit_status_after(self._refusal)
        else:
            return
        # A suite that does not import the library is no part of the run, and may have failed too.
        _set_exit_status(self._top, lambda count: FAILED if count > failed else status)

    def _status_of(self, result: Any) -> Status:
        if result.message.startswith(("Setup failed", "Parent suite setup failed")):
            return "blocked"
        error = self._cause_of(result)
        return status_of(error) if error else "fail"

    def _cause_of(self, result: Any) -> Exception | None:
        return self._raised if str(self._raised).partition("\n")[0] in result.message else None


class EveryTest(Listener):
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


def _set_exit_status(top: Any, status_for: Callable[[int], int]) -> None:
    """Has Robot exit with `status_for` its count of failed tests, in the run of the suite `top`.

    A listener has no other way to the exit status than the property that Robot takes it from.
    """
    results = importlib.import_module("robot.result").Result
    count = results.return_code.fget

    def return_code(result: Any) -> int:
        # The option --nostatusrc asks for 0 whatever happens.
        is_ours = result.suite is top and getattr(result, "_status_rc", True)
        return status_for(count(result)) if is_ours else int(count(result))

    results.return_code = property(return_code)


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
