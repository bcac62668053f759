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
import traceback
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from ._guards import asserting_lines

NOTHING = "it asserts nothing: no `assert` of it has held, and it has judged nothing on the rig"
ONLY_RECORDED = "its values were recorded, and none was judged"

_ASSERTING = re.compile(r"assert.*|verify.*|raises|warns|fail|expect", re.IGNORECASE)
#: The functions of pytest, unittest and other libraries that are assertions.
_LIBRARY_ASSERTION = re.compile(r"assert.+|raises|warns|deprecated_call")
_ASSERTING_KEYWORD = re.compile(
    r"should|expect|^wait until|^run keyword (if|unless|and return if)$", re.IGNORECASE
)
#: What runs a test, and whose own checks say nothing of the device.
_MACHINERY = re.compile(r"(rigd|_?pytest\w*|pluggy|anyio|sniffio|xdist|coverage)(\.|$)")
_STANDARD = (sysconfig.get_path("stdlib"), "<frozen")
_ENDS_OF_ITERATION = (StopIteration, StopAsyncIteration, GeneratorExit)
_RESUMABLE = inspect.CO_COROUTINE | inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR


def can_fail(function: Any) -> bool:
    """Whether the function has an `assert` or a `raise`, or calls something that is named like one."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return code is None or _raises(code)


def is_users(function: Any) -> bool:
    return not _MACHINERY.match(getattr(function, "__module__", None) or "")


def is_users_frame(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    is_library = file.startswith(_STANDARD) or "-packages" in file
    return not (is_library or _MACHINERY.match(str(frame.f_globals.get("__name__"))))


def keyword_can_fail(name: str, library: str) -> bool:
    """Whether a library's keyword can fail. Only those that come with Robot are known by name."""
    is_robots = library in sys.modules["robot.libraries"].STDLIBS
    return not is_robots or bool(_ASSERTING_KEYWORD.search(name))


@functools.lru_cache(maxsize=4096)
def _raises(code: CodeType) -> bool:
    return (
        any(instruction.opname == "RAISE_VARARGS" for instruction in dis.get_instructions(code))
        or any(map(_ASSERTING.fullmatch, code.co_names))
        or any(_raises(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    )


def _is_library_that_can_fail(frame: FrameType) -> bool:
    code, module = frame.f_code, str(frame.f_globals.get("__name__"))
    return "-packages" in code.co_filename and not _MACHINERY.match(module) and _raises(code)


class Watch:
    """Follows a test and the helpers that it calls, in any thread, until an assertion runs."""

    def __init__(self, function: Any) -> None:
        self._function = function
        self._file = getattr(getattr(inspect.unwrap(function), "__code__", None), "co_filename", "")
        self._over = False
        #: Whether one of the user's own has run. A `raise` in numpy judges no recorded value.
        self.own = False
        self.found = False
        #: The first line of the `assert` that each frame is in. It counts unless it raises.
        self._under_way: dict[FrameType, int] = {}
        #: The assertions of libraries that are running, and the `__exit__` of those that have one.
        self._in_library: set[FrameType] = set()
        self._endings: set[CodeType] = set()

    def _is_done(self) -> bool:
        return self._over or self.own

    def _give_up(self) -> None:
        """Other tools keep their places, so only the test's code can be read."""
        self.found, self.own = True, can_fail(self._function)

    def during(self) -> contextlib.AbstractContextManager[None]:
        if self._file and sys.gettrace() is None:
            return self._following_lines()
        if self._file and sys.getprofile() is None:
            return self._following_calls()
        self._give_up()
        return contextlib.nullcontext()

    @contextlib.contextmanager
    def _following_calls(self) -> Iterator[None]:
        """A debugger or a coverage tool has the lines, so each function that can fail counts."""
        self.found = self.own = can_fail(self._function)
        threading.setprofile(self._see_only_call)
        sys.setprofile(self._see_only_call)
        try:
            yield
        finally:
            self._over = True
            sys.setprofile(None)
            threading.setprofile(None)

    @contextlib.contextmanager
    def _following_lines(self) -> Iterator[None]:
        threading.settrace(self._see_call)
        sys.settrace(self._see_call)
        # A test that asks for the rig as it runs has been called already.
        for frame, _ in traceback.walk_stack(sys._getframe()):
            if frame.f_code.co_filename == self._file and frame.f_code.co_name != "<module>":
                frame.f_trace = self._see_line(frame, "line", None)
        try:
            yield
        finally:
            if sys.gettrace() == self._see_call:
                sys.settrace(None)
            elif not self.own:
                self._give_up()
            self._over = True
            for frame in list(self._under_way):
                self._end_assert(frame)
            threading.settrace(None)

    def _see_only_call(self, frame: FrameType, event: str, _: object) -> None:
        if self._is_done():
            sys.setprofile(None)
        elif event == "call" and frame.f_code.co_name != "<module>":
            if self._is_users(frame):
                self.own |= _raises(frame.f_code)
            self.found |= self.own or _is_library_that_can_fail(frame)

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
            return self._see_line if lines and (lines.guards or lines.asserts) else None
        is_called_by_user = frame.f_back is not None and self._is_users(frame.f_back)
        is_assertion = (
            _LIBRARY_ASSERTION.fullmatch(code.co_name)
            or code in self._endings
            or (module, code.co_name) == ("_pytest.raises", "__exit__")
        )
        if is_called_by_user and is_assertion and not module.startswith("rigd."):
            self._in_library.add(frame)
            return self._see_library_assertion
        self.found |= not self._in_library and _is_library_that_can_fail(frame)
        return None

    def _see_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        lines, line = asserting_lines(frame.f_code.co_filename), frame.f_lineno
        if event == "line" and lines:
            if self._under_way.get(frame) != lines.asserts.get(line):
                self._end_assert(frame)
            if line in lines.guards:
                self.found = self.own = True
            elif line in lines.asserts:
                self._under_way[frame] = lines.asserts[line]
        # Python also reports these events for an `await`, which ends no `assert`.
        elif event == "exception" and not issubclass(argument[0], _ENDS_OF_ITERATION):
            self._under_way.pop(frame, None)
        elif event == "return" and not frame.f_code.co_flags & _RESUMABLE:
            self._end_assert(frame)
        return None if self._is_done() else self._see_line

    def _end_assert(self, frame: FrameType) -> None:
        if self._under_way.pop(frame, None):
            self.found = self.own = True

    def _see_library_assertion(self, frame: FrameType, event: str, returned: Any) -> Any:
        """It counts once it has returned. One that opens a `with` judges when that ends."""
        if event == "return":
            self._in_library.discard(frame)
            # Python reports this event also for a frame that an exception leaves.
            if dis.opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN"):
                if ending := getattr(getattr(type(returned), "__exit__", None), "__code__", None):
                    self._endings.add(ending)
                else:
                    self.found = self.own = True
        return self._see_library_assertion

    def _is_users(self, frame: FrameType) -> bool:
        return frame.f_code.co_filename == self._file or is_users_frame(frame)
