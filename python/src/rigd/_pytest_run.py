"""A pytest session as a run in rigd's history."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Generator
from typing import Any

import pytest

from . import _selection, crucihil
from ._bench import Address
from ._errors import RigError, describe, status_of
from ._pytest_test import Attempt, fail
from ._reporting import FAILED, NO_VERDICT, PASSED, Outcome, ReportedRun, exit_status_after, label

_NOT_TAGS = {"parametrize", "skip", "skipif", "xfail", "usefixtures", "filterwarnings", "asyncio"}
REQUIREMENT_MARKS = ("requirement", "requirements", "req")


def _requirements_of(item: pytest.Item) -> list[str]:
    """A mark gives ids as its arguments, or as `id` or `ids`. Each may be a list."""
    marks = [mark for name in REQUIREMENT_MARKS for mark in item.iter_markers(name)]
    given = [it for mark in marks for it in mark.args]
    given += [it for mark in marks for key, it in mark.kwargs.items() if key in ("id", "ids")]
    lists = [it if isinstance(it, (list, tuple, set)) else [it] for it in given]
    return sorted({label(str(name)) for names in lists for name in names})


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
        self._test: Attempt | None = None
        # A test that is skipped is no reason to take the lease, so it waits for one that is.
        self._unreported: list[Attempt] = []
        self._planned = self._finished = 0
        #: The node ids of the tests that the run answers for, and of all reports of a failure.
        self._answered_for: set[str] = set()
        self._failures: list[str] = []
        self._has_failure = False
        self._unrecorded: str | None = None
        self._broken_files: list[str] = []
        #: The files that skipped themselves as they were collected, with the reasons.
        self._skipped_files: dict[str, str] = {}
        self._summary_lines: dict[str, bool] = {}

    @property
    def async_rig(self) -> crucihil.Rig | None:
        return self._test.async_rig if self._test else None

    @async_rig.setter
    def async_rig(self, rig: crucihil.Rig) -> None:
        if self._test:
            self._test.async_rig = rig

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
                    planned=self._planned + len(self._skipped_files) or None,
                    unit=self._unit(),
                )
            except RigError as error:
                self._refusal = error
                raise
            for test in self._unreported:
                self._begin(test)
                self._end(test)
            for file, reason in self._skipped_files.items():
                self._run.begin(file, {"name": label(file), "place": label(file)})
                self._run.end(file, Outcome("skip", [reason]))
            if self._test:
                self._test.ours = True
                self._begin(self._test)
        return self._run

    def adopt(self) -> None:
        """The present test uses the rig, though it may have asked for it only as it ran."""
        if test := self._test:
            is_news, test.ours, test.uses_rig = not test.uses_rig, True, True
            self._begin(test)
            if is_news and test.in_call:
                test.watch()

    def keep_setup(self) -> None:
        """What has been driven so far will not be set up again, so a retry has to keep it."""
        if self._run and self._test and self._test.begun:
            self._run.rig.call("keep_setup", run_id=self._run.id)

    def retry(self, error: BaseException) -> bool:
        """The present test's function has failed. Returns whether it may be called again."""
        if not self._test:
            return True
        status = "fail" if isinstance(error, pytest.fail.Exception) else status_of(error)
        self._end_attempt(self._test, Outcome(status, [describe(error)]))
        return not self._test.not_retried

    def _end_attempt(self, test: Attempt, outcome: Outcome) -> None:
        """rigd undoes what the attempt drove, restarts the device and begins the next attempt."""
        if not (self._run and test.begun):
            return
        test.earlier = outcome
        outcome.more["retry"] = True
        ended = self._run.end(test.item.nodeid, outcome)
        if ended["status"]:
            self._note_result(test, ended)
            test.begun, test.not_retried = False, ended["reason"]
        self._run.rig._measured.clear()

    def _is_ours(self, item: pytest.Item) -> bool:
        return self._takes_all or _takes_rig(item)

    def _begin(self, test: Attempt) -> None:
        if not self._run:
            return
        test.rig = self._run.rig
        if test.begun or test.not_retried:
            return
        item = test.item
        file, line, _ = item.location
        description = getattr(getattr(item, "function", None), "__doc__", None)
        about = {
            "name": label(item.name),
            "description": description and label(description.strip()),
            "tags": sorted(
                {mark.name for mark in item.iter_markers()} - _NOT_TAGS - {*REQUIREMENT_MARKS}
            ),
            "requirements": _requirements_of(item),
            "suite_version": self._config.getini("rig_suite_version"),
            "place": label(file if line is None else f"{file}:{line + 1}"),
        }
        self._run.begin(item.nodeid, about)
        self._run.rig._measured.clear()
        test.begun = True

    def _end(self, test: Attempt) -> str | None:
        """Returns why the test has not passed after all, if rigd has found that."""
        if not self._run:
            self._unreported.append(test)
        elif test.begun:
            ended = self._run.end(test.item.nodeid, test.outcome)
            self._note_result(test, ended)
            if ended["status"] != test.outcome.status:
                return str(ended["reason"])
        return None

    def _note_result(self, test: Attempt, ended: dict[str, Any]) -> None:
        self._has_failure |= ended["status"] not in ("pass", "skip") and not ended["excuse"]

    def _finish(self, test: Attempt) -> str | None:
        """Returns a problem that the test's reports do not show yet."""
        self._test = None
        self._finished += 1
        self._answered_for.add(test.item.nodeid)
        try:
            return self._end(test)
        except RigError as error:
            self._unrecorded = f"the result of {test.item.nodeid} was not recorded: {error}"
            return self._unrecorded

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if names := _selection.wanted():
            named = {
                item: any(_selection.names_item(name, item) for name in names) for item in items
            }
            self._config.hook.pytest_deselected(items=[item for item in items if not named[item]])
            items[:] = [item for item in items if named[item]]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self) -> Generator[None, Any, None]:
        """A test that went wrong ends only here, since a plugin may first run it again."""
        interrupted = (yield).excinfo
        if self._test and self._test.ours and not interrupted:
            self._finish(self._test)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        yield
        if fixturedef.scope != "function":
            # If rigd is lost, the test's next call says so.
            with contextlib.suppress(RigError):
                self.keep_setup()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        if not (test := self._test):
            yield
            return
        test.in_call = True
        with test.watching:
            if test.ours:
                test.watch_result()
            if test.uses_rig:
                test.watch()
            yield
        test.in_call = False

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_teardown(self) -> Generator[None, Any, None]:
        """A fixture may join a thread here that has watched the device during the test."""
        test = self._test
        with test.unnoticed.during() if test and test.uses_rig else contextlib.nullcontext():
            yield

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._broken_files.append(report.nodeid)
        elif report.skipped and self._takes_all and not _selection.wanted():
            where = report.longrepr
            self._skipped_files[report.nodeid] = where[2] if isinstance(where, tuple) else "skipped"

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._planned = sum(map(self._is_ours, session.items))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, None]:
        failed = self._test if self._test and self._test.item is item else None
        test = self._test = Attempt(item, self._is_ours(item), _takes_rig(item))
        try:
            if failed and failed.ours:
                test.ours, test.begun, test.not_retried = True, failed.begun, failed.not_retried
                self._end_attempt(test, failed.outcome)
            if test.not_retried:
                test.outcome.add("error", test.not_retried)
            if self._takes_all:
                self.open()
            if test.ours:
                self._begin(test)
        except RigError as error:
            # Raised here, it would keep pytest from setting up what its teardown takes down.
            test.outcome.add("error", str(error))
        with test.unnoticed.during() if test.uses_rig else contextlib.nullcontext():
            yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        test = self._test
        if test and test.in_call:
            test.raise_in_subtest(call)
        report: pytest.TestReport = (yield).get_result()
        if not test or not test.ours:
            return
        test.judge(report, call)
        is_over = call.when == "teardown" and test.outcome.status in ("pass", "skip")
        if is_over and (found := self._finish(test)):
            fail(report, found)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._failures.append(report.nodeid)
        test = self._test
        if test and test.subtest and hasattr(report, "context"):
            outcome, test.subtest = test.subtest, None
            self._end_subtest(test, _name_of_subtest(report.context), outcome)

    def _end_subtest(self, test: Attempt, name: str, outcome: Outcome) -> None:
        """A subtest catches what fails in it, and the test itself goes on."""
        if outcome.status not in ("pass", "skip"):
            test.outcome.add(outcome.status, f"its subtest {name}: {outcome.errors[0]}")
        if self._run and test.begun:
            outcome.more["subtest"] = label(f"{test.item.nodeid} {name}")
            try:
                self._run.end(test.item.nodeid, outcome)
            except RigError as error:
                self._summary_lines[f"rigd: some subtests have no result: {error.summary}"] = False

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        status = self._verdict(exitstatus)
        if status is None or exitstatus not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            return
        # A test that is no part of the run, or another plugin, may have failed the session too.
        ours = sum(node in self._answered_for for node in self._failures)
        has_others = exitstatus != pytest.ExitCode.OK and not 0 < session.testsfailed <= ours
        if not (self._config.option.setuponly and exitstatus == pytest.ExitCode.OK):
            session.exitstatus = FAILED if has_others else status

    def _verdict(self, exitstatus: int) -> int | None:
        """Ends the run, and returns the exit status that it asks for, if it asks for one."""
        run, self._run = self._run, None
        if run:
            problem = self._why_incomplete(exitstatus)
            try:
                if not problem and run.leave_to_hilctl(int(self._has_failure)):
                    return FAILED if self._has_failure else PASSED
            except RigError as error:
                return exit_status_after(error)
            status, summary = run.close(problem)
        elif self._refusal:
            status = exit_status_after(self._refusal)
            what = "no verdict" if status == NO_VERDICT else "no run"
            summary = f"rigd: {what}: {self._refusal.summary}"
        elif self._unreported and self._is_configured():
            status, summary = FAILED, "rigd: no test of the rig was executed"
        else:
            return None
        self._summary_lines[summary] = status == PASSED
        return status

    def _is_configured(self) -> bool:
        try:
            return bool(self.address())
        except RigError:
            return True

    def _why_incomplete(self, exitstatus: int) -> str | None:
        if self._broken_files:
            return f"pytest could not collect {', '.join(self._broken_files)}"
        if self._unrecorded:
            return self._unrecorded
        if self._finished < self._planned:
            return f"pytest stopped after {self._finished} of {self._planned} tests"
        usual = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        return None if exitstatus in usual else f"pytest ended with status {int(exitstatus)}"

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for line, good in self._summary_lines.items():
            terminalreporter.write_line(line, green=good, red=not good)


REPORTER = pytest.StashKey[Reporter]()


def _takes_rig(item: Any) -> bool:
    return "rig_session" in getattr(item, "fixturenames", ())


def _name_of_subtest(context: Any) -> str:
    """Spells it as pytest does in its own output."""
    values = ", ".join(f"{name}={value}" for name, value in context.kwargs.items())
    parts = [context.msg and f"[{context.msg}]", values and f"({values})"]
    return " ".join(filter(None, parts)) or "(<subtest>)"
