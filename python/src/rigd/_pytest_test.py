"""One attempt at a pytest test: what is watched as it runs, and what its reports come to."""

from __future__ import annotations

import contextlib
import inspect
import time
from dataclasses import dataclass, field
from typing import Any

import pytest

from . import _asserting, _returning, crucihil
from ._errors import RigError, Status, describe, gravest, is_rigs_error, status_of
from ._reporting import Outcome
from ._rig import Rig
from ._unnoticed import Unnoticed

#: What a test's measurements have raised, or would have, and no report has shown yet.
MEASURING_ERRORS = pytest.StashKey[list[RigError]]()
_WENT_ON = "a measurement was outside its limit or could not be judged, and the test went on"


@dataclass
class Attempt:
    item: pytest.Item
    ours: bool
    #: Under `hilctl run`, a test is ours even if it does not.
    uses_rig: bool
    #: The rig on which its run has begun it.
    rig: Rig | None = None
    async_rig: crucihil.Rig | None = None
    outcome: Outcome = field(default_factory=Outcome)
    begun: bool = False
    called: bool = False
    #: Whether its function is running. A report that is made meanwhile is of a subtest.
    in_call: bool = False
    #: How the subtest ended whose report is about to be logged.
    subtest: Outcome | None = None
    #: When the subtest before ended. pytest does not tell when one of unittest's begins.
    subtest_ended: float = 0
    #: Why rigd has recorded it as failed, and allows no further attempt.
    not_retried: str | None = None
    asserts_nothing: bool = False
    only_recorded: bool = False
    #: The status that a bad measurement gives it, even if it caught the exception.
    measured: Status = "pass"
    #: What has been found wrong with it, though it has raised nothing.
    problems: list[tuple[Status, str]] = field(default_factory=list)
    unnoticed: Unnoticed = field(default_factory=Unnoticed)
    #: What is being watched until the present phase ends.
    watching: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    #: How its latest attempt failed, if this is a retry.
    earlier: Outcome | None = None

    def watch_result(self) -> None:
        """pytest only warns of a test that returns False."""
        if isinstance(self.item, pytest.Function):
            self.watching.callback(setattr, self.item, "obj", self.item.obj)
            self.item.obj = _returning.checked(self.item.obj)

    def watch(self) -> None:
        if self.rig and (function := getattr(self.item, "function", None)):
            watch = _asserting.Watch(function)
            self.rig._review()
            self.watching.callback(self._review, self.rig, watch)
            self.watching.enter_context(self.unnoticed.during())
            self.watching.enter_context(watch.during())

    def _review(self, rig: Rig, watch: _asserting.Watch) -> None:
        observed = self.async_rig and self.async_rig._context.observed
        measured = set(rig._measured)
        has_judged, self.problems = rig._review(asserted=watch.own or bool(observed))
        self.measured = (
            "error" if "errored" in measured else "fail" if "failed" in measured else "pass"
        )
        # A test that records may have left the judging to a fixture.
        judged = has_judged or measured >= {"passed", "done"}
        self.only_recorded = measured == {"done"} and not (judged or watch.own)
        self.asserts_nothing = not (
            judged or watch.found or observed or _teardown_can_fail(self.item)
        )

    def raise_in_subtest(self, call: pytest.CallInfo[None]) -> None:
        """Has a subtest end with what a measurement in it has raised, or would have."""
        began, self.subtest_ended = max(call.start, self.subtest_ended), time.time()
        latest = self.rig._measured.values() if self.rig else ()
        errors = [taken.error for taken in latest if taken.error and taken.time >= began]
        if errors and (not call.excinfo or call.excinfo.errisinstance(pytest.skip.Exception)):
            try:
                raise gravest(errors)
            except RigError:
                call.excinfo = pytest.ExceptionInfo.from_current()

    def judge(self, report: pytest.TestReport, call: pytest.CallInfo[None]) -> None:
        """Brings the report and the outcome into line with all that is known of the phase."""
        if self.uses_rig and _is_excused(report):
            self._judge_excuse(report, call)
        if self.in_call:
            self.subtest = Outcome()
            _note_phase(self.subtest, report, call)
            return
        if call.when == "setup" and self.outcome.errors and not report.failed:
            fail(report, self.outcome.errors[0])
        failed_subtests = list(self.outcome.errors)
        _note_phase(self.outcome, report, call)
        self._judge_measurements(report)
        self._judge_what_was_hidden(report)
        if call.when != "setup" and self.async_rig:
            overlooked = self.async_rig._overlooked()
            self._reject(report, [] if report.skipped else overlooked)
        if call.when == "call":
            self.called = True
            self._judge_call(report, failed_subtests)
        elif call.when == "teardown":
            if not self.called and self.outcome.status == "pass":
                self.outcome.add("skip", "pytest only set it up")
            if self.outcome.status != "skip":
                self.outcome.more.clear()
            self.outcome.logs = [line for _, text in report.sections for line in text.splitlines()]

    def _reject(self, report: pytest.TestReport, problems: list[tuple[Status, str]]) -> None:
        for status, problem in problems:
            self.outcome.add(status, problem)
            fail(report, problem)

    def _judge_excuse(self, report: pytest.TestReport, call: pytest.CallInfo[None]) -> None:
        """`xfail` excuses a failure of the device, and none that leaves the device unjudged."""
        error = call.excinfo.value if call.excinfo else None
        # That is how the rig's fixtures give up.
        has_no_setup = call.when == "setup" and type(error) is pytest.fail.Exception
        if is_rigs_error(error) or has_no_setup:
            report.outcome = "failed"
            del report.wasxfail
        elif self.rig and call.when == "call" and not self.in_call:
            found = self.rig._review(failed=True).problems
            self._reject(report, [problem for problem in found if problem[0] == "error"])

    def _judge_call(self, report: pytest.TestReport, failed_subtests: list[str]) -> None:
        if report.failed:
            # A crash is the likeliest cause of the failure that pytest shows.
            report.sections += [("rigd", why) for status, why in self.problems if status == "fail"]
        elif report.skipped:
            return
        elif self.problems:
            self._reject(report, self.problems)
        elif self.measured != "pass":
            self._reject(report, [(self.measured, _WENT_ON)])
        elif self.only_recorded:
            self.outcome.add("skip", _asserting.ONLY_RECORDED)
            self.outcome.more["outcome"] = "done"
            _skip(report, self.item, _asserting.ONLY_RECORDED)
        elif self.asserts_nothing and failed_subtests:
            fail(report, failed_subtests[0])
        elif self.asserts_nothing:
            self._reject(report, [("error", _asserting.NOTHING)])

    def _judge_what_was_hidden(self, report: pytest.TestReport) -> None:
        """Neither a thread nor a skip hides a failure. Only `xfail` excuses one."""
        hidden: list[tuple[Status, str]] = []
        if self.rig and self.uses_rig and report.when != "setup":
            self.unnoticed.take_over(self.rig._unnoticed)
            hidden += self.unnoticed.take()
        if _is_excused(report):
            hidden = [problem for problem in hidden if problem[0] != "fail"]
        elif report.skipped:
            hidden += [problem for problem in self.problems if problem[0] == "fail"]
            if self.earlier:
                why = f"its retry was skipped, after this: {self.earlier.errors[0]}"
                hidden.append((self.earlier.status, why))
        self._reject(report, hidden)

    def _judge_measurements(self, report: pytest.TestReport) -> None:
        """Neither a skip nor a teardown hides a bad measurement. A setup's wait for the call."""
        errors = self.item.stash.get(MEASURING_ERRORS, [])
        if not errors or (report.when == "setup" and report.passed):
            return
        error = gravest(errors)
        if not report.failed and (is_rigs_error(error) or not hasattr(report, "wasxfail")):
            self.outcome.add(status_of(error), *map(describe, errors))
            fail(report, str(error))
        errors.clear()


def _is_excused(report: pytest.TestReport) -> bool:
    return report.skipped and hasattr(report, "wasxfail")


def _note_phase(outcome: Outcome, report: pytest.TestReport, call: pytest.CallInfo[None]) -> None:
    error = call.excinfo.value if call.excinfo else None
    if _is_excused(report):
        outcome.add("skip", f"expected to fail: {report.wasxfail or 'xfail'}")
    elif report.skipped:
        outcome.add("skip", str(error or "skipped"))
    elif report.failed:
        judged = error is None or isinstance(error, pytest.fail.Exception)
        in_call: Status = "fail" if judged or error is None else status_of(error)
        phases: dict[str, Status] = {"setup": "blocked", "call": in_call}
        cause = [describe(error)] if error else []
        outcome.add(phases.get(call.when, "error"), *cause, report.longreprtext[-4000:])


def _teardown_can_fail(item: Any) -> bool:
    """A fixture may judge what the test has done."""
    fixtures = [
        definitions[-1]
        for definitions in item._fixtureinfo.name2fixturedefs.values()
        if definitions
    ]
    functions = [
        inspect.unwrap(fixture.func) for fixture in fixtures if fixture.scope == "function"
    ]
    return any(
        (inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function))
        and _asserting.is_users(function)
        and _asserting.can_fail(function)
        for function in functions
    )


def _skip(report: pytest.TestReport, item: pytest.Item, reason: str) -> None:
    place = str(item.path), (item.location[1] or 0) + 1
    report.outcome, report.longrepr = "skipped", (*place, f"Skipped: {reason}")
    vars(report).pop("wasxfail", None)


def fail(report: pytest.TestReport, problem: str) -> None:
    if report.failed:
        report.sections.append(("rigd", problem))
    else:
        report.outcome, report.longrepr = "failed", problem
        vars(report).pop("wasxfail", None)
