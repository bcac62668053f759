"""Whether an assertion in a test's own code has run. rigd counts those that it judges itself.

In doubt one has, since a false alarm blocks a merge.
"""

from __future__ import annotations

import contextlib
import dis
import functools
import inspect
import re
import sys
import sysconfig
import threading
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from ._guards import asserting_lines

NOTHING = "it asserts nothing: no `assert` of it has run, and it has judged nothing on the rig"
ONLY_RECORDED = "its values were recorded, and none was judged"

_ASSERTING = re.compile(r"assert.*|verify.*|raises|warns|fail|expect", re.IGNORECASE)
#: The functions of pytest, unittest and other libraries that are assertions.
_LIBRARY_ASSERTION = re.compile(r"assert.+|raises|warns|deprecated_call")
_ASSERTING_KEYWORD = re.compile(
    r"should|expect|^fail$|^fatal error$|^wait until|^run keyword (if|unless)$", re.IGNORECASE
)
#: What runs a test, and whose own checks say nothing of the device.
_MACHINERY = re.compile(r"(rigd|_?pytest\w*|pluggy|anyio|sniffio|xdist|coverage)(\.|$)")
_STANDARD = (sysconfig.get_path("stdlib"), "<frozen")


def can_fail(function: Any) -> bool:
    """Whether the function has an `assert` or a `raise`, or calls something that is named like one."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return code is None or _raises(code)


def is_users(function: Any) -> bool:
    return not _MACHINERY.match(getattr(function, "__module__", None) or "")


def keyword_can_fail(name: str, library: str, arguments: Any) -> bool:
    """Whether a library's keyword can fail. Only those that come with Robot are known by name."""
    if library not in sys.modules["robot.libraries"].STDLIBS:
        return True
    runs_others = name.lower().startswith("run keyword")
    names = [name, *map(str, arguments)] if runs_others else [name]
    return any(map(_ASSERTING_KEYWORD.search, names))


@functools.lru_cache(maxsize=4096)
def _raises(code: CodeType) -> bool:
    return (
        any(instruction.opname == "RAISE_VARARGS" for instruction in dis.get_instructions(code))
        or any(map(_ASSERTING.fullmatch, code.co_names))
        or any(_raises(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    )


class Watch:
    """Follows a test and the helpers that it calls, in any thread, until an assertion runs."""

    def __init__(self, function: Any) -> None:
        self._function = function
        self._file = getattr(getattr(inspect.unwrap(function), "__code__", None), "co_filename", "")
        self._over = False
        #: Whether one of the user's own has run. A `raise` in numpy judges no recorded value.
        self.own = False
        self.found = False

    def _is_done(self) -> bool:
        return self._over or self.own

    def _give_up(self) -> None:
        """A debugger or a coverage tool keeps its place, so only the test's code can be read."""
        self.found, self.own = True, can_fail(self._function)

    @contextlib.contextmanager
    def during(self) -> Iterator[None]:
        if sys.gettrace() is not None or not self._file:
            self._give_up()
            yield
            return
        threading.settrace(self._see_call)
        sys.settrace(self._see_call)
        try:
            yield
        finally:
            if sys.gettrace() == self._see_call:
                sys.settrace(None)
            elif not self.own:
                self._give_up()
            self._over = True
            threading.settrace(None)

    def _see_call(self, frame: FrameType, _event: str, _: object) -> Any:
        if self._is_done():
            sys.settrace(None)
            return None
        code, module = frame.f_code, str(frame.f_globals.get("__name__"))
        if code.co_name == "<module>":
            return None
        if self._is_users(frame):
            lines = asserting_lines(code.co_filename)
            if lines is None and _raises(code):
                self.found = self.own = True
            return self._see_line if lines else None
        is_called_by_user = frame.f_back is not None and self._is_users(frame.f_back)
        is_assertion = _LIBRARY_ASSERTION.fullmatch(code.co_name) or module == "_pytest.raises"
        if is_called_by_user and is_assertion and not module.startswith("rigd."):
            self.found = self.own = True
        elif "-packages" in code.co_filename and not _MACHINERY.match(module):
            self.found |= _raises(code)
        return None

    def _see_line(self, frame: FrameType, event: str, _: object) -> Any:
        if event == "line" and frame.f_lineno in (asserting_lines(frame.f_code.co_filename) or ()):
            self.found = self.own = True
        return None if self._is_done() else self._see_line

    def _is_users(self, frame: FrameType) -> bool:
        file = frame.f_code.co_filename
        is_library = file.startswith(_STANDARD) or "-packages" in file
        return file == self._file or not (
            is_library or _MACHINERY.match(str(frame.f_globals.get("__name__")))
        )
