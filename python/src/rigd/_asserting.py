"""Whether a test could have failed at all. In doubt it could, since a false alarm blocks a merge."""

from __future__ import annotations

import contextlib
import dis
import functools
import inspect
import re
import sys
import sysconfig
import threading
from collections.abc import Iterator, Mapping
from types import CodeType, FrameType
from typing import Any

NOTHING = "it asserts nothing: it has no `assert`, and judges nothing on the rig"
ONLY_RECORDED = "its values were recorded, and none was judged"

_ASSERTING = re.compile(r"assert.*|verify.*|raises|warns|fail|expect", re.IGNORECASE)
_ASSERTING_KEYWORD = re.compile(
    r"should|expect|^fail$|^fatal error$|^wait until|^run keyword (if|unless)$", re.IGNORECASE
)
#: What runs a test, and whose own checks say nothing of the device.
_MACHINERY = re.compile(r"(rigd|_?pytest\w*|pluggy|anyio|sniffio|xdist|coverage)(\.|$)")
_STANDARD = (sysconfig.get_path("stdlib"), "<frozen")


def judges(tool: str, arguments: Mapping[str, Any]) -> bool:
    """Whether the call stands for an assertion, as it does among a manifest's steps."""
    return (
        tool in ("expect", "bus_audit", "uds_request")
        or (tool == "measure" and not arguments.get("record_only"))
        or (tool in ("uart_read", "reset_target", "flash_firmware") and "until" in arguments)
        or (tool == "can_load" and "response_id" in arguments)
    )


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
    """Finds the assertions in whatever helpers a test calls, by watching until it meets one."""

    def __init__(self, function: Any, *, past_libraries: bool = False) -> None:
        #: Whether the user's own code has one. A `raise` in numpy judges no recorded value.
        self.own = can_fail(function)
        self._past_libraries = past_libraries
        # A profiler that is at work keeps its place.
        self._over = sys.getprofile() is not None
        self.found = self.own or self._over

    def _is_done(self) -> bool:
        return self._over or self.own or (self.found and not self._past_libraries)

    @contextlib.contextmanager
    def during(self) -> Iterator[None]:
        if self._is_done():
            yield
            return
        threading.setprofile(self._see)
        sys.setprofile(self._see)
        try:
            yield
        finally:
            self._over = True
            sys.setprofile(None)
            threading.setprofile(None)

    def _see(self, frame: FrameType, event: str, _: object) -> None:
        if self._is_done():
            sys.setprofile(None)
        elif event == "call":
            code, module = frame.f_code, str(frame.f_globals.get("__name__"))
            file = code.co_filename
            if _MACHINERY.match(module):
                self.found |= module.startswith("rigd.") and "verify" in code.co_name
            elif not file.startswith(_STANDARD) or "-packages" in file:
                raises = code.co_name != "<module>" and _raises(code)
                self.found |= raises
                self.own |= raises and "-packages" not in file
