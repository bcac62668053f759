"""The part of the pytest plugin that keeps the lease's token out of every report."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest

from ._token import conceal


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport() -> Generator[None, Any, None]:
    report: pytest.TestReport = (yield).get_result()
    report.sections = [(title, conceal(text)) for title, text in report.sections]
    if report.failed and (concealed := conceal(report.longreprtext)) != report.longreprtext:
        report.longrepr = concealed
