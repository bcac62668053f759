"""Undoing what one test has done to the rig."""

from __future__ import annotations

from ._errors import RigError
from ._rig import Rig


class Snapshot:
    """The rig as a test found it. What a wider fixture has set up before is thus kept."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        status = rig.rig_status()
        self._jobs = {job["id"] for job in status["jobs"]}
        self._values = {channel["name"]: channel["value"] for channel in status["channels"]}
        self._debugged = set(rig._debugged)

    def restore(self) -> None:
        """Tries everything, and then raises the first failure."""
        rig = self._rig
        failures: list[RigError] = []

        def attempt(tool: str, unless: str = "", **arguments: object) -> None:
            try:
                rig.call(tool, arguments)
            except RigError as error:
                if error.error_type != unless:
                    failures.append(error)

        for target in rig._debugged - self._debugged:
            attempt("debug_stop", unless="no_debug_session", target=target)
        rig._debugged = self._debugged
        for job in reversed(rig.rig_status()["jobs"]):
            if job["id"] not in self._jobs:
                try:
                    stop_job(rig, job["id"])
                except RigError as error:
                    failures.append(error)
        for channel in rig.rig_status()["channels"]:
            found = self._values.get(channel["name"])
            wanted = channel["safe"] if found is None else found
            if channel["writable"] and wanted is not None and channel["value"] != wanted:
                attempt("channel_set", channel=channel["name"], value=wanted)
        if failures:
            raise failures[0]


def is_running(rig: Rig, job: int) -> bool:
    return any(running["id"] == job for running in rig.rig_status()["jobs"])


def stop_job(rig: Rig, job: int) -> None:
    """A job that has ended by itself meanwhile is no failure."""
    try:
        if is_running(rig, job):
            rig.job_stop(job=job)
    except RigError:
        if is_running(rig, job):
            raise
