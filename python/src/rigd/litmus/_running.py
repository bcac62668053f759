"""Calling a test: its retries, and what its measurements make of it."""

from __future__ import annotations

import inspect
import re
import time
from collections.abc import Callable, Mapping
from typing import Any

import pytest

from .._errors import LimitFailure
from .._pytest_run import REPORTER
from ._context import Context

CONTEXT = pytest.StashKey[Context]()


def _may_judge(item: pytest.Item) -> bool:
    try:
        source = inspect.getsource(item.function)  # type: ignore[attr-defined]
    except (AttributeError, OSError, TypeError):
        return True
    return bool(re.search(r"\b(assert|raise|expect|fail\b)", source))


def _attempt(item: pytest.Item, call: Callable[[], None]) -> None:
    __tracebackhide__ = True
    call()
    if not (context := item.stash.get(CONTEXT, None)):
        return
    if context._errors:
        raise min(context._errors, key=lambda error: isinstance(error, LimitFailure))
    if context._outcomes == {"done"} and not _may_judge(item):
        item.config.stash[REPORTER].only_recorded()
        pytest.skip("its values were recorded, and none was judged")


def run_test(item: pytest.Item, call: Callable[[], None], retry: Mapping[str, Any] | None) -> None:
    """Only the function is called again: its fixtures stay as they are."""
    __tracebackhide__ = True
    retry = retry or {"max_retries": 0}
    for _ in range(retry["max_retries"]):
        try:
            return _attempt(item, call)
        except (Exception, pytest.fail.Exception) as error:
            kinds = {kind.__name__ for kind in type(error).__mro__}
            is_named = retry["on"] is None or kinds.intersection(retry["on"])
            if not is_named or isinstance(error, (pytest.xfail.Exception, pytest.exit.Exception)):
                raise
            item.config.stash[REPORTER].retry(error)
        if context := item.stash.get(CONTEXT, None):
            context._errors, context._outcomes = [], set()
        time.sleep(retry["delay"])
    return _attempt(item, call)
