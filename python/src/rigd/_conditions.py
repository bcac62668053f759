"""A Python function as the condition of `expect`. rigd judges, and asks it about each sample."""

from __future__ import annotations

import dis
import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ._errors import failure

Condition = Callable[[float], object]


class Sample(NamedTuple):
    #: The seconds from when time began to count.
    elapsed: float
    value: float
    #: Whether it follows the one before with no gap, and with no pause that is too long.
    follows_on: bool


def judge(
    call: Callable[..., dict[str, Any]],
    expect: Mapping[str, Any],
    words: str,
    answer: Callable[[Sample], bool],
    *,
    from_present: bool = False,
) -> dict[str, Any]:
    """Returns or raises what `expect` would. `words` complete "expected the signal to be"."""
    __tracebackhide__ = True
    given = {name: value for name, value in expect.items() if value is not None}
    asked = {"expect": given, "condition": words, "from_present": from_present}
    asked["lease"] = given.pop("lease", None)
    # These count samples in a row, in turn those that do not meet the condition and those that do.
    answers = [0]
    turn = call("expect_condition", asked)
    while "samples" in turn:
        for sample in turn["samples"]:
            value = math.nan if sample["value"] is None else sample["value"]
            is_met = answer(Sample(sample["elapsed"], value, sample["follows_on"]))
            if is_met != (len(answers) % 2 == 0):
                answers.append(0)
            answers[-1] += 1
            if is_met is turn["decisive"]:
                break
        turn = call("expect_condition", asked, start=turn["start"], answers=answers)
    return turn


def of_value(condition: Condition) -> Callable[[Sample], bool]:
    if not callable(condition):
        summary = f"expect: the condition is {condition!r:.80}, and not a function"
        raise failure("invalid_argument", summary, "give one such as `lambda v: v > 5`")
    if _returns_nothing(condition):
        summary = (
            f"expect: the condition `{text_of(condition)}` has no `return`, so it is never met"
        )
        raise failure("invalid_argument", summary, "return true or false, as in `return v > 5`")
    return lambda sample: _meets(condition, _Value(sample.value))


class _Value(float):
    """A plain number is unequal to every label, so `never` would pass whatever the device sent."""

    def __eq__(self, other: object) -> bool:
        if isinstance(other, str):
            summary = f"the condition compares the signal's value, a number, with {other!r:.80}"
            remedy = "compare it with a number, or give the label as `equals` or `not_equals`"
            raise failure("invalid_argument", summary, remedy)
        return float(self) == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = float.__hash__


def _returns_nothing(condition: Condition) -> bool:
    """Whether it returns None on every path. One that only raises is left to do so."""
    code = getattr(condition, "__code__", None)
    steps = list(dis.get_instructions(code)) if code else []
    are_none = [
        step.argval is None
        if step.opname == "RETURN_CONST"
        else (before.opname, before.argval, step.is_jump_target) == ("LOAD_CONST", None, False)
        for before, step in zip(steps, steps[1:])
        if step.opname in ("RETURN_CONST", "RETURN_VALUE")
    ]
    return bool(are_none) and all(are_none)


def _meets(condition: Condition, value: float) -> bool:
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
