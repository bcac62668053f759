"""The lines of a Python file at which something is asserted."""

from __future__ import annotations

import ast
import functools
import linecache
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_LEAVING = (ast.Return, ast.Break, ast.Continue)


class Lines(NamedTuple):
    #: Those of each condition that decides whether a `raise` is reached.
    guards: frozenset[int]
    #: Those of each `assert`, with its first.
    asserts: dict[int, int]


@functools.lru_cache(maxsize=256)
def asserting_lines(file: str) -> Lines | None:
    """Returns None if the file's source cannot be read."""
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError, RecursionError):
        return None
    if not tree.body:
        return None
    nodes = list(ast.walk(tree))
    asserts = [
        node
        for node in nodes
        # A tuple is true whatever is in it.
        if isinstance(node, ast.Assert) and not isinstance(node.test, (ast.Constant, ast.Tuple))
    ]
    return Lines(
        guards=_lines_of(part for node in nodes for part in _deciding_parts(node)),
        asserts={line: node.lineno for node in asserts for line in _lines_of([node])},
    )


def _lines_of(parts: Iterable[ast.expr | ast.stmt]) -> frozenset[int]:
    return frozenset(
        line for part in parts for line in range(part.lineno, (part.end_lineno or 0) + 1)
    )


def _deciding_parts(node: ast.AST) -> Iterator[ast.expr | ast.stmt]:
    # A loop that polls can end before it has once looked at its deadline.
    if isinstance(node, ast.While) and any(map(_fails, ast.walk(node))):
        yield node.test
    for block in _blocks(node):
        failing = next((index for index, step in enumerate(block) if _fails(step)), None)
        if failing is None:
            continue
        if isinstance(node, ast.If):
            yield node.test
        elif isinstance(node, ast.Try):
            yield from node.body
        elif isinstance(node, (ast.For, ast.AsyncFor)):
            yield node.iter
        elif hasattr(node, "subject"):  # It is a `match`, which Python 3.9 lacks.
            yield node.subject
        for earlier in block[:failing]:
            yield from _ways_around(earlier)


def _blocks(node: ast.AST) -> Iterator[list[ast.stmt]]:
    for part in [node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())]:
        for name in ("body", "orelse"):
            if isinstance(block := getattr(part, name, None), list):
                yield block


def _ways_around(step: ast.stmt) -> Iterator[ast.stmt]:
    """The statements within `step` that skip what follows it."""
    return (node for node in ast.walk(step) if isinstance(node, _LEAVING))


def _fails(step: ast.AST) -> bool:
    """Whether it is a `raise`, an `assert False`, or a call such as `pytest.fail()`."""
    if isinstance(step, ast.Assert):
        return isinstance(step.test, ast.Constant) and not step.test.value
    if isinstance(step, ast.Expr) and isinstance(step.value, ast.Call):
        called = step.value.func
        return getattr(called, "attr", getattr(called, "id", None)) == "fail"
    return isinstance(step, ast.Raise)
