"""`Rig.expect` with a function as its condition."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from . import _conditions as conditions
from ._conditions import Condition
from ._errors import RigError, failure
from ._samples import Samples
from ._times import seconds, spelt

if TYPE_CHECKING:
    from ._rig import Rig

_TIMES = ("within", "holds", "never", "max_interval")
_ARGUMENTS = (*_TIMES, "own", "bus", "cursor")
_DEFAULT_WITHIN = 1.0


def longest_absence(cycle_time: float | None) -> float:
    """How long a message may stay away before it counts as gone."""
    return max(3 * cycle_time, 0.1) if cycle_time else float("inf")


def judge(
    rig: Rig, signal: str | None, condition: Condition, given: Mapping[str, Any]
) -> dict[str, Any]:
    given = {name: value for name, value in given.items() if value is not None}
    times = _times(signal, condition, given)
    assert signal
    within = times.get("within", _DEFAULT_WITHIN)

    def read(cursor: int | None) -> Samples:
        return Samples(rig, signal, bus=given.get("bus"), cursor=cursor, own=bool(given.get("own")))

    samples = read(given.get("cursor"))
    # A signal that has been judged goes on from there, so that "it recovers" cannot pass on the
    # frames from before "it fails".
    anchor = rig._judged.get(samples.signal, rig._stimulus)
    must_come = "within" in times or not times.keys() & {"holds", "never"}
    # What must never come may be the answer to the stimulus, and be here before it is asked for.
    looks_back = must_come or ("never" in times and rig._stimulus is not None)
    asked_at = samples.began
    if "cursor" not in given and anchor is not None and looks_back:
        anchored = read(anchor)
        if asked_at - anchored.began < times.get("never", within):
            samples = anchored

    def throughout(kind: str, test: Condition, start: float) -> conditions.Finding:
        limit = times.get("max_interval") or longest_absence(
            rig._signal(samples.signal, samples.bus).get("cycle_time")
        )
        return conditions.holds(samples, kind, test, start, times[kind], limit)

    subject = f"{samples.signal} to meet `{conditions.text_of(condition)}`"
    if "never" in times:
        expected = f"{subject.replace(' to ', ' never to ', 1)} in {spelt(times['never'])}"
        finding = throughout("never", _negated(condition), asked_at)
    elif "holds" in times and "within" not in times:
        expected = f"{subject} for {spelt(times['holds'])}"
        finding = throughout("holds", condition, samples.began)
    else:
        expected = f"{subject} within {spelt(within)}"
        finding = conditions.reaches(samples, condition, samples.began + within)
        if "holds" in times:
            expected += f", and then for {spelt(times['holds'])}"
            if finding.decisive:
                finding = throughout("holds", condition, finding.decisive.time)
    return conditions.judgement(samples, finding, expected)


def _negated(condition: Condition) -> Condition:
    return lambda value: not conditions.meets(condition, value)


def _times(signal: str | None, condition: object, given: Mapping[str, Any]) -> dict[str, float]:
    def refuse(problem: str) -> RigError:
        remedy = 'write expect("Message.Signal", lambda v: v > 5, within="200ms"), or use `equals`'
        return failure("invalid_argument", f"expect: {problem}", remedy)

    if not callable(condition):
        raise refuse(f"the condition is {condition!r:.80}, and not a function")
    if not signal:
        raise refuse("a function needs `signal`")
    if unknown := [name for name in given if name not in _ARGUMENTS]:
        raise refuse(f"a function goes with {', '.join(_ARGUMENTS)}, and not with `{unknown[0]}`")
    spans = {name: given[name] for name in _TIMES if name in given}
    if spans.get("never") is True:
        spans["never"] = spans.pop("within", _DEFAULT_WITHIN)
    times = {name: seconds(name, span) for name, span in spans.items()}
    if "never" in times and times.keys() & {"within", "holds"}:
        raise refuse("`never` has its own time, and goes with neither `within` nor `holds`")
    if zero := [name for name, time in times.items() if not time]:
        raise refuse(f"`{zero[0]}` is 0")
    return times
