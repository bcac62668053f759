"""A test that returns its verdict, or a generator that has not run, where it should assert."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from ._errors import failure


def check(returned: object) -> object:
    __tracebackhide__ = True
    # A comparison of numpy's gives a boolean of its own.
    is_false = type(returned).__name__ in ("bool", "bool_") and not returned
    if is_false or inspect.isgenerator(returned) or inspect.isasyncgen(returned):
        raise failure(
            "invalid_argument", f"it returned {returned!r:.40}: a test judges by `assert`"
        )
    return returned


def checked(test: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(test)
    def call(*arguments: Any, **named: Any) -> object:
        __tracebackhide__ = True
        return check(test(*arguments, **named))

    @functools.wraps(test)
    async def call_async(*arguments: Any, **named: Any) -> object:
        __tracebackhide__ = True
        return check(await test(*arguments, **named))

    return call_async if inspect.iscoroutinefunction(test) else call
