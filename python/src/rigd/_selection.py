"""`hilctl run --test` for pytest and Robot. As a program, it lists a suite's names and tags."""

from __future__ import annotations

import fnmatch
import importlib
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def wanted() -> list[str]:
    names: list[str] = json.loads(os.environ.get("RIGD_TESTS") or "[]")
    return names


def names_item(name: str, item: Any) -> bool:
    """Whether `name` is the item's node id, or whole parts of that: its file, class or function."""
    node_id = item.nodeid
    spellings = (node_id, node_id.partition("[")[0])
    return any(
        f"{lead}{name}::" in f"/{spelling}::" for spelling in spellings for lead in ("/", "::")
    )


def _names_test(name: str, test: Any) -> bool:
    """Matches as Robot's own --test does, and also by the id in the history."""

    def plain(text: str) -> str:
        return text.lower().replace(" ", "").replace("_", "")

    whole = getattr(test, "full_name", None) or test.longname
    spellings = [
        plain(spelling) for spelling in (test.name, f"{test.parent.name}.{test.name}", whole)
    ]
    return plain(name) in spellings or bool(fnmatch.filter(spellings, plain(name)))


def _suites(suite: Any) -> Iterator[Any]:
    yield suite
    for child in suite.suites:
        yield from _suites(child)


class Named:
    """A --prerunmodifier for Robot, which keeps the tests that are wanted."""

    def visit_suite(self, top: Any) -> None:
        if names := wanted():
            for suite in _suites(top):
                suite.tests = [
                    test for test in suite.tests if any(_names_test(n, test) for n in names)
                ]
            top.remove_empty_suites()


def _collect(path: str) -> list[Any]:
    import pytest

    items: list[Any] = []

    class Collector:
        def pytest_collection_finish(self, session: pytest.Session) -> None:
            items.extend(session.items)

    status = pytest.main(["--collect-only", "-qq", path], plugins=[Collector()])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        sys.exit(status)
    return items


def _main(framework: str, path: str, answer: str, *wanted_tags: str) -> None:
    names = wanted()
    os.environ.pop("RIGD_TESTS", None)
    if framework == "pytest":
        tests = _collect(path)
        known = [name for name in names if any(names_item(name, test) for test in tests)]
        ids = [test.nodeid for test in tests]
        tags = {mark.name for test in tests for mark in test.iter_markers()}
        known_tags = [tag for tag in wanted_tags if tag in tags]
    else:
        builder = importlib.import_module("robot.api").TestSuiteBuilder(allow_empty_suite=True)
        top = builder.build(path)
        tests = [test for suite in _suites(top) for test in suite.tests]
        known = [name for name in names if any(_names_test(name, test) for test in tests)]
        ids = [f"{test.parent.name}.{test.name}" for test in tests]
        tags = {str(tag) for test in tests for tag in test.tags}
        known_tags = [tag for tag in wanted_tags if any(test.tags.match(tag) for test in tests)]
    listing = {
        "known": known,
        "names": [test.name for test in tests] + ids,
        "known_tags": known_tags,
        "tags": sorted(tags),
    }
    Path(answer).write_text(json.dumps(listing))


if __name__ == "__main__":
    _main(*sys.argv[1:])
