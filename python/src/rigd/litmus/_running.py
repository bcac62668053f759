"""Calling a test: its retries, and what its measurements make of it."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from typing import Any

import pytest

from .._errors import gravest
from .._pytest_run import REPORTER
from .._pytest_test import MEASURING_ERRORS


def _attempt(item: pytest.Item, call: Callable[[], None]) -> None:
    __tracebackhide__ = True
    call()
    if errors := item.stash.get(MEASURING_ERRORS, None):
        raise gravest(errors)


def run_test(item: pytest.Item, call: Callable[[], None], retry: Mapping[str, Any] | None) -> None:
    """Only the function is called again: its fixtures stay as they are."""
    __tracebackhide__ = True
    # No further attempt can mend what a fixture has measured.
    if not retry or item.stash.get(MEASURING_ERRORS, None):
        return _attempt(item, call)
    reporter = item.config.stash[REPORTER]
    reporter.keep_setup()
    for _ in range(retry["max_retries"]):
        try:
            return _attempt(item, call)
        except (Exception, pytest.fail.Exception) as error:
            kinds = {kind.__name__ for kind in type(error).__mro__}
            is_named = retry["on"] is None or kinds.intersection(retry["on"])
            if not is_named or isinstance(error, (pytest.xfail.Exception, pytest.exit.Exception)):
                raise
            if not reporter.retry(error):
                raise
        item.stash.get(MEASURING_ERRORS, []).clear()
        time.sleep(retry["delay"])
    return _attempt(item, call)
