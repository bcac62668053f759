"""The tests of another framework as a run in rigd's history."""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import _origin
from ._bench import Address
from ._errors import RigError, Status, failure
from ._lease import holder_doing
from ._rig import Rig

#: What a run records of the unit under test. `hilctl run` gives each in the environment.
UNIT = ("serial", "product", "phase", "operator")
#: The exit statuses, which are those of `hilctl run`.
PASSED, FAILED, NO_VERDICT = 0, 1, 3
#: With these the bench was busy, unreachable or lost, and there is no run to ask for a verdict.
_NO_BENCH = {
    "rig_leased",
    "rig_stopped",
    "too_many_clients",
    "daemon_unreachable",
    "ssh_failed",
    "lease_expired",
    "interrupted",
    "tunnel_dropped",
    "capture_stalled",
    "disk_stalled",
    "safe_state_failed",
}
_LABEL_CHARACTERS = 500
# Together these keep `end_test` under the size of one request.
_ERRORS, _ERROR_CHARACTERS = 8, 4000
_LOG_LINES, _LOG_CHARACTERS = 200, 400


@dataclass
class Outcome:
    status: Status = "pass"
    errors: list[str] = field(default_factory=list)
    logs: list[str] = field(default_factory=list)
    #: What else `end_test` is told.
    more: dict[str, Any] = field(default_factory=dict)

    def add(self, status: Status, *errors: str) -> None:
        """The first thing that went wrong decides."""
        if self.status == "pass" or (self.status == "skip" and status != "pass"):
            self.status, self.errors = status, []
        self.errors += errors


def end_test(rig: Rig, run_id: str, test_id: str, outcome: Outcome) -> dict[str, Any]:
    """Returns what rigd has recorded."""
    logs = [line[:_LOG_CHARACTERS] for line in outcome.logs[-_LOG_LINES:]]
    if len(outcome.logs) > _LOG_LINES:
        logs[0] = f"({len(outcome.logs) - _LOG_LINES + 1} earlier lines are left out)"
    errors = [error[:_ERROR_CHARACTERS] for error in outcome.errors[:_ERRORS]]
    report = {"status": outcome.status, "errors": errors, "logs": logs}
    report.update(outcome.more)
    return rig.call("end_test", report, run_id=run_id, test_id=test_id)


def exit_status_after(error: RigError) -> int:
    """The exit status of a session that could not open its run, or could not end it."""
    return NO_VERDICT if error.error_type in _NO_BENCH else FAILED


class ReportedRun:
    """A connection, its lease and a run, which end together."""

    def __init__(
        self,
        address: Address,
        *,
        framework: str,
        suite_name: str,
        root: Path,
        project: str | None = None,
        wait: str | None = None,
        planned: int | None = None,
        unit: Mapping[str, Any] | None = None,
    ) -> None:
        #: Whether the device has failed a test that nothing excuses.
        self._has_failure = False
        with contextlib.ExitStack() as stack:
            self.rig = stack.enter_context(Rig(address.picked(wait)))
            self.lease = stack.enter_context(self.rig.lease(holder_doing(framework), wait=wait))
            if problem := self.lease.problem:
                raise failure("safe_state_failed", problem["what"], problem["remedy"])
            if not self.lease.borrowed:
                # Taking the lease leaves outputs as somebody else has set them.
                self.rig.rig_stop()
            self.id = self.rig.call(
                "open_run",
                suite_name=label(os.environ.get("RIGD_SUITE_NAME") or suite_name),
                framework=framework,
                project=project or os.environ.get("RIGD_PROJECT") or _origin.project(root),
                git_revision=_origin.revision(root),
                triggered_by=_origin.starter(),
                planned=planned,
                **{
                    name: (unit or {}).get(name) or os.environ.get(f"RIGD_{name.upper()}") or None
                    for name in UNIT
                },
            )["run_id"]
            if file := os.environ.get("RIGD_RUN_FILE"):
                Path(file).write_text(f"{self.id}\n")
            self._stack = stack.pop_all()

    def begin(self, test_id: str, about: Mapping[str, Any]) -> int:
        """Returns the cursor at which the test begins."""
        version = os.environ.get("RIGD_SUITE_VERSION") or about.get("suite_version")
        about = {**about, "suite_version": label(version) if version else None}
        begun = self.rig.call("begin_test", run_id=self.id, test_id=label(test_id), about=about)
        cursor: int = begun["cursor"]
        return cursor

    def end(self, test_id: str, outcome: Outcome) -> dict[str, Any]:
        ended = end_test(self.rig, self.id, label(test_id), outcome)
        self._has_failure |= ended["status"] == "fail" and not ended["excuse"]
        return ended

    def leave_to_hilctl(self, exit_status: int) -> bool:
        """hilctl closes its run itself, and fails it for an exit status but 0 or this one."""
        file = os.environ.get("RIGD_END_FILE")
        if file:
            with self._stack:
                Path(file).write_text(str(exit_status))
        return bool(file)

    def close(self, problem: str | None = None) -> tuple[int, str]:
        """Returns the exit status that follows from the run's verdict, and a line that tells it."""
        try:
            with self._stack:
                run = self.rig.call("close_run", run_id=self.id, problem=problem and label(problem))
        except RigError as error:
            status = FAILED if self._has_failure else exit_status_after(error)
            return status, f"rigd: run {self.id} did not end well: {error}"
        gate = run["gate"]
        status = PASSED if gate["passed"] else NO_VERDICT if gate["no_verdict"] else FAILED
        virtual = " (on a rig with virtual parts)" if run["virtual"] else ""
        return status, f"rigd: {run['summary']}{virtual}"


def label(name: str) -> str:
    """Shortens a name enough for rigd, and keeps it different from every other."""
    if len(name) <= _LABEL_CHARACTERS:
        return name
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:16]
    return f"{name[: _LABEL_CHARACTERS - 17]}~{digest}"
