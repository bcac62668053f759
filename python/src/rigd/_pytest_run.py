"""A pytest session as a run in rigd's history."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any

import pytest

from . import _asserting, _selection, crucihil
from ._bench import Address
from ._errors import RigError, Status, describe, gravest, status_of
from ._reporting import Outcome, ReportedRun, label

#: What a test's measurements have raised, or would have, and no report has shown yet.
MEASURING_ERRORS = pytest.StashKey[list[RigError]]()
_WENT_ON = "a measurement was outside its limit or could not be judged, and the test went on"
_NOT_TAGS = {"parametrize", "skip", "skipif", "xfail", "usefixtures", "filterwarnings", "asyncio"}


@dataclass
class _Test:
    item: pytest.Item
    ours: bool
    outcome: Outcome = field(default_factory=Outcome)
    begun: bool = False
    called: bool = False
    #: How many of its phases pytest counts as failed.
    failures: int = 0
    asserts_nothing: bool = False
    only_recorded: bool = False
    #: The status that a bad measurement gives it, even if it caught the exception.
    measured: Status = "pass"
    #: How many assertions the rig had counted when the present attempt began.
    assertions_before: int = 0


class Reporter:
    def __init__(
        self,
        config: pytest.Config,
        address: Callable[[], Address],
        *,
        project: str | None,
        wait: str | None,
        unit: Callable[[], dict[str, Any]],
    ) -> None:
        self._config = config
        self.address = address
        self._project = project
        self._wait = wait
        self._unit = unit
        # `hilctl run` judges by the run alone, so there it has every test.
        self._takes_all = bool(os.environ.get("RIGD_RUN_FILE"))
        self._run: ReportedRun | None = None
        self._refusal: RigError | None = None
        self._test: _Test | None = None
        # A test that is skipped is no reason to take the lease, so it waits for one that is.
        self._unreported: list[_Test] = []
        self._planned = self._finished = self._excused = 0
        self._has_failure = False
        self._broken_files: list[str] = []
        self._summary_lines: list[tuple[str, bool]] = []
        self.async_rig: crucihil.Rig | None = None

    def open(self) -> ReportedRun:
        if self._refusal:
            raise self._refusal
        if not self._run:
            try:
                self._run = ReportedRun(
                    self.address(),
                    framework="pytest",
                    suite_name="pytest",
                    root=self._config.rootpath,
                    project=self._project,
                    wait=self._wait,
                    planned=self._planned or None,
                    unit=self._unit(),
                )
            except RigError as error:
                self._refusal = error
                raise
            for test in self._unreported:
                self._begin(test)
                self._end(test)
            self.adopt()
        return self._run

    def adopt(self) -> None:
        """The present test uses the rig, though it may have asked for it only as it ran."""
        if self._test:
            self._test.ours = True
            self._begin(self._test)

    def retry(self, error: BaseException) -> None:
        """The present test has failed, and begins again."""
        if self._run and self._test and self._test.begun:
            status = "fail" if isinstance(error, pytest.fail.Exception) else status_of(error)
            attempt = Outcome(status, [describe(error)], more={"retry": True})
            self._run.end(self._test.item.nodeid, attempt)
            self._run.rig._measured.clear()
            self._test.assertions_before = self._run.rig._assertions

    def _is_ours(self, item: pytest.Item) -> bool:
        return self._takes_all or "rig_session" in getattr(item, "fixturenames", ())

    def _begin(self, test: _Test) -> None:
        if not self._run or test.begun:
            return
        item = test.item
        file, line, _ = item.location
        description = getattr(getattr(item, "function", None), "__doc__", None)
        about = {
            "name": label(item.name),
            "description": description and label(description.strip()),
            "tags": sorted({mark.name for mark in item.iter_markers()} - _NOT_TAGS),
            "place": label(file if line is None else f"{file}:{line + 1}"),
        }
        self._run.begin(item.nodeid, about)
        self._run.rig._measured.clear()
        test.begun = True

    def _end(self, test: _Test) -> None:
        if not self._run:
            self._unreported.append(test)
        elif test.begun and self._run.end(test.item.nodeid, test.outcome):
            self._excused += test.failures
        elif test.begun and test.outcome.status not in ("pass", "skip"):
            self._has_failure = True

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if names := _selection.wanted():
            named = {
                item: any(_selection.names_item(name, item) for name in names) for item in items
            }
            self._config.hook.pytest_deselected(items=[item for item in items if not named[item]])
            items[:] = [item for item in items if named[item]]

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, None]:
        test, run, function = self._test, self._run, getattr(item, "function", None)
        if not (test and run and function and _takes_rig(item)):
            yield
            return
        watch = _asserting.Watch(function, past_libraries=MEASURING_ERRORS in item.stash)
        test.assertions_before = run.rig._assertions
        with watch.during():
            yield
        observed = self.async_rig and self.async_rig._context.observed
        measured = run.rig._measured
        test.measured = (
            "error" if "errored" in measured else "fail" if "failed" in measured else "pass"
        )
        # A test that records may have left the judging to a fixture.
        judged = run.rig._assertions > test.assertions_before or measured >= {"passed", "done"}
        test.only_recorded = measured == {"done"} and not (judged or watch.own)
        test.asserts_nothing = not (judged or watch.found or observed or _teardown_can_fail(item))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._broken_files.append(report.nodeid)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._planned = sum(map(self._is_ours, session.items))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, None]:
        test = self._test = _Test(item, self._is_ours(item))
        self.async_rig = None
        try:
            if self._takes_all:
                self.open()
            if test.ours:
                self._begin(test)
        except RigError as error:
            # Raised here, it would keep pytest from setting up what its teardown takes down.
            test.outcome.add("error", str(error))
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        report: pytest.TestReport = (yield).get_result()
        test = self._test
        if not test or not test.ours:
            return
        if call.when == "setup" and test.outcome.errors and not report.failed:
            _fail(report, test.outcome.errors[0])
        self._judge_phase(test.outcome, report, call)
        self._judge_measurements(test, report)
        if call.when != "setup" and self.async_rig:
            for status, problem in self.async_rig._overlooked():
                if not report.skipped:
                    test.outcome.add(status, problem)
                    _fail(report, problem)
        if call.when == "call" and report.passed and test.measured != "pass":
            test.outcome.add(test.measured, _WENT_ON)
            _fail(report, _WENT_ON)
        elif call.when == "call" and report.passed and test.only_recorded:
            test.outcome.add("skip", _asserting.ONLY_RECORDED)
            test.outcome.more["outcome"] = "done"
            _skip(report, test.item, _asserting.ONLY_RECORDED)
        elif call.when == "call" and report.passed and test.asserts_nothing:
            test.outcome.add("error", _asserting.NOTHING)
            _fail(report, _asserting.NOTHING)
        test.failures += report.failed
        test.called = test.called or call.when == "call"
        if call.when == "teardown":
            if not test.called and test.outcome.status == "pass":
                test.outcome.add("skip", "pytest only set it up")
            if test.outcome.status != "skip":
                test.outcome.more.clear()
            self._test, self.async_rig = None, None
            self._finished += 1
            test.outcome.logs = [line for _, text in report.sections for line in text.splitlines()]
            try:
                self._end(test)
            except RigError as error:
                _fail(report, f"the test's result was not recorded: {error}")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # The `subtests` fixture catches what fails in it, and the test itself goes on.
        if self._test and report.failed and hasattr(report, "context"):
            self._test.outcome.add("fail", report.longreprtext)

    @staticmethod
    def _judge_phase(
        outcome: Outcome, report: pytest.TestReport, call: pytest.CallInfo[None]
    ) -> None:
        error = call.excinfo.value if call.excinfo else None
        if hasattr(report, "wasxfail") and report.skipped:
            outcome.add("skip", f"expected to fail: {report.wasxfail or 'xfail'}")
        elif report.skipped:
            outcome.add("skip", str(error or "skipped"))
        elif report.failed:
            judged = error is None or isinstance(error, pytest.fail.Exception)
            in_call: Status = "fail" if judged or error is None else status_of(error)
            phases: dict[str, Status] = {"setup": "blocked", "call": in_call}
            cause = [describe(error)] if error else []
            outcome.add(phases.get(call.when, "error"), *cause, report.longreprtext[-4000:])

    @staticmethod
    def _judge_measurements(test: _Test, report: pytest.TestReport) -> None:
        """Neither a skip nor a teardown hides a bad measurement. A setup's wait for the call."""
        errors = test.item.stash.get(MEASURING_ERRORS, [])
        if not errors or (report.when == "setup" and report.passed):
            return
        if not report.failed and not hasattr(report, "wasxfail"):
            error = gravest(errors)
            test.outcome.add(status_of(error), *map(describe, errors))
            _fail(report, str(error))
        errors.clear()

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if not self._run:
            return
        run, self._run = self._run, None
        try:
            if not self._why_incomplete(exitstatus) and run.leave_to_hilctl(int(self._has_failure)):
                if 0 < self._excused == session.testsfailed:
                    session.exitstatus = pytest.ExitCode.OK
                return
            closed = run.close(self._why_incomplete(exitstatus))
        except RigError as error:
            self._summary_lines.append((f"rigd: run {run.id} did not end well: {error}", False))
            passed = False
        else:
            passed = closed["gate"]["passed"]
            self._summary_lines.append((f"rigd: {closed['summary']}", passed))
        if exitstatus == pytest.ExitCode.OK and not (passed or self._config.option.setuponly):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        elif (
            exitstatus == pytest.ExitCode.TESTS_FAILED
            and passed
            and 0 < self._excused == session.testsfailed
        ):
            session.exitstatus = pytest.ExitCode.OK

    def _why_incomplete(self, exitstatus: int) -> str | None:
        if self._broken_files:
            return f"pytest could not collect {', '.join(self._broken_files)}"
        if self._finished < self._planned:
            return f"pytest stopped after {self._finished} of {self._planned} tests"
        usual = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        return None if exitstatus in usual else f"pytest ended with status {int(exitstatus)}"

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for line, good in self._summary_lines:
            terminalreporter.write_line(line, green=good, red=not good)


REPORTER = pytest.StashKey[Reporter]()


def _takes_rig(item: Any) -> bool:
    return "rig_session" in item.fixturenames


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


def _fail(report: pytest.TestReport, problem: str) -> None:
    if report.failed:
        report.sections.append(("rigd", problem))
    else:
        report.outcome, report.longrepr = "failed", problem
        vars(report).pop("wasxfail", None)
