"""Judging samples by a Python function, under the rules of the tool `expect`."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._errors import RigError, error_of, failure
from ._samples import Sample, Samples
from ._times import spelt

Condition = Callable[[float], object]


@dataclass
class Finding:
    """What the samples show, before the gaps among them are weighed."""

    kind: str
    passed: bool
    seen: str
    #: When the time would have been up.
    until: float
    decisive: Sample | None = None
    #: Whether it stands whatever was lost, because a sample that did come proves it.
    proven: bool = False


def meets(condition: Condition, value: float) -> bool:
    answer = condition(value)
    if inspect.iscoroutine(answer):
        answer.close()
    # These are truthy whatever the value is.
    if inspect.iscoroutine(answer) or inspect.isgenerator(answer) or isinstance(answer, tuple):
        summary = f"the condition returned a {type(answer).__name__}, not true or false"
        raise failure("invalid_argument", summary, "give a plain function, as `lambda v: v > 5`")
    return bool(answer)


def text_of(condition: Condition) -> str:
    """The source of a condition if that is one line, and otherwise its name."""
    name = getattr(condition, "__name__", type(condition).__name__)
    try:
        source = inspect.getsource(condition)
    except (OSError, TypeError, SyntaxError):
        return name
    if name != "<lambda>" or source.count("lambda") != 1:
        return name
    source = source[source.index("lambda") :].partition("\n")[0][:300]
    depth, in_body = 0, False
    for index, character in enumerate(source):
        depth += (character in "([{") - (character in ")]}")
        in_body = in_body or character == ":"
        if depth < 0 or (depth == 0 and in_body and character in ",#"):
            return source[:index].strip()
    return source.strip()


def reaches(samples: Samples, condition: Condition, deadline: float) -> Finding:
    for sample in samples.until(deadline):
        if meets(condition, sample.value):
            return Finding("reaches", True, moment(samples, sample), deadline, sample, proven=True)
    return Finding("reaches", False, nothing_fitted(samples), deadline)


def holds(
    samples: Samples,
    kind: str,
    condition: Condition,
    start: float,
    duration: float,
    max_interval: float,
) -> Finding:
    """Every sample must meet `condition`, and from `start` on they must keep coming."""
    deadline, previous = start + duration, start
    for sample in samples.until(deadline):
        if not meets(condition, sample.value):
            return Finding(kind, False, moment(samples, sample), deadline, sample, proven=True)
        if sample.time - previous > max_interval:
            return Finding(kind, False, _absence(samples, previous, sample.time), deadline)
        previous = max(previous, sample.time)
    if not samples.last:
        return Finding(kind, False, nothing_fitted(samples), deadline)
    if deadline - previous > max_interval:
        return Finding(kind, False, _absence(samples, previous, deadline), deadline)
    seen = f"it was so in all {samples.count} frames, the last with {samples.last.value:g}"
    return Finding(kind, True, seen, deadline)


def nothing_fitted(samples: Samples) -> str:
    if samples.last:
        return f"{samples.count} frames, the last with {moment(samples, samples.last)}"
    if samples.own_count:
        return f"no frames but {samples.own_count} of the rig's own, which count only with `own`"
    return "no frames"


def judgement(samples: Samples, finding: Finding, expected: str) -> dict[str, Any]:
    """Gives a finding the form of the result of `expect`."""
    end = finding.decisive.time if finding.decisive else finding.until
    gaps = samples.gaps(samples.began, end)
    verdict = "error" if gaps and not finding.proven else "pass" if finding.passed else "fail"
    summary = f"expected {expected}; saw {finding.seen}"
    if verdict == "error":
        summary += f"; but a gap ({gaps[0]['cause']}) hides frames that could change the verdict"
    if samples.own and samples.own_count:
        summary += f" ({samples.own_count} of the frames were the rig's own)"
    shown = finding.decisive or samples.last
    return {
        "summary": summary,
        "verdict": verdict,
        "kind": finding.kind,
        "resource": samples.bus,
        "message": samples.signal.partition(".")[0],
        "signal": samples.signal,
        "expected": expected,
        "seen": finding.seen,
        "min": None,
        "max": None,
        "value": shown.value if shown and math.isfinite(shown.value) else None,
        "unit": None,
        "from": samples.wall(samples.began),
        "until": samples.wall(finding.until),
        "elapsed": max(0.0, end - samples.began) if finding.decisive else None,
        "count": samples.count,
        "own": samples.own,
        "own_count": samples.own_count,
        "cycle": None,
        "gaps": gaps[:20],
        "cursor": samples.cursor,
    }


def error_for(judged: dict[str, Any]) -> RigError:
    if judged["verdict"] == "error":
        error_type, cause = "inconclusive", "`hilctl status` shows the gaps and their remedies"
    elif judged["count"]:
        error_type, cause = "expectation_failed", "the device is wrong or slow, or the test is"
    else:
        error_type, cause = "expectation_failed", "the device is off, or does not send the message"
    return error_of({"ok": False, **judged, "error_type": error_type, "likely_causes": [cause]})


def moment(samples: Samples, sample: Sample) -> str:
    return f"{sample.value:g} after {spelt(max(0.0, sample.time - samples.began))}"


def _absence(samples: Samples, start: float, end: float) -> str:
    return f"no frame for {spelt(end - start)}, from {spelt(start - samples.began)} on"
