"""How a call fails, and what that makes of a test."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Literal

Status = Literal["pass", "fail", "blocked", "error", "skip"]

_DEVICE_FAILED = {
    "expectation_failed",
    "nothing_measured",
    "threshold_exceeded",
    "audit_findings",
    "negative_response",
    "j1939_aborted",
    "timeout",
}
_RIG_LACKS = {"permission_denied", "not_supported", "unknown_resource", "rig_leased", "rig_stopped"}


class RigError(Exception):
    """A call failed. `result` has all that rigd said."""

    def __init__(self, result: Mapping[str, Any]) -> None:
        super().__init__(dict(result))
        self.result = dict(result)
        self.summary: str = result["summary"]
        self.error_type: str = result["error_type"]
        self.likely_causes: list[str] = list(result.get("likely_causes", ()))

    def __str__(self) -> str:
        causes = "".join(f"\n  - {cause}" for cause in self.likely_causes)
        return f"{self.summary} ({self.error_type}){causes}"


class ExpectationFailed(RigError, AssertionError):
    """The device did not do what was expected, or sent nothing to judge."""


class LimitFailure(ExpectationFailed):
    """A measured value is outside its limit."""


class MissingLimitError(RigError):
    """A value cannot be judged: no limit, no bounds, no band that fits, or another unit."""


class Inconclusive(RigError):
    """A gap hides data that could have changed the verdict. It is no AssertionError."""


class BlockedError(Exception):
    """The rig lacks what the test needs. Raise it to give a test the status `blocked`."""


for _public in (
    RigError,
    ExpectationFailed,
    Inconclusive,
    BlockedError,
    LimitFailure,
    MissingLimitError,
):
    _public.__module__ = "rigd"

_CLASSES: dict[str, type[RigError]] = {
    **dict.fromkeys(_DEVICE_FAILED, ExpectationFailed),
    "inconclusive": Inconclusive,
    "out_of_limits": LimitFailure,
    "limit_invalid": MissingLimitError,
}


def error_of(result: Mapping[str, Any]) -> RigError:
    return _CLASSES.get(result["error_type"], RigError)(result)


def failure(error_type: str, summary: str, *causes: str) -> RigError:
    """Makes a failure that the client finds itself, in the form of rigd's own."""
    return error_of(
        {"ok": False, "summary": summary, "error_type": error_type, "likely_causes": list(causes)}
    )


def status_of(error: BaseException) -> Status:
    if isinstance(error, AssertionError):
        return "fail"
    lacking = isinstance(error, RigError) and error.error_type in _RIG_LACKS
    return "blocked" if lacking or isinstance(error, BlockedError) else "error"


def is_rigs_error(error: BaseException | None) -> bool:
    """Whether it says that the rig could not judge, and nothing of the device."""
    return isinstance(error, (RigError, BlockedError)) and status_of(error) != "fail"


def gravest(errors: Iterable[RigError]) -> RigError:
    """A value that could not be judged goes before one that is outside its limit."""
    return min(errors, key=lambda error: isinstance(error, LimitFailure))


def describe(error: BaseException) -> str:
    if isinstance(error, RigError):
        return error.summary
    if isinstance(error, (AssertionError, BlockedError)) and str(error):
        return str(error)
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
