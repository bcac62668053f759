"""Failures in a test's threads, futures and tasks that never reach the test itself."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from ._asserting import is_users_frame
from ._errors import RigError, Status, describe, status_of

_KEPT = 200
#: The modules that catch what a thread raises, and keep it from whoever has started the thread.
_THREAD_RUNNERS = ("threading", "concurrent.futures.thread", "multiprocessing.pool")


class Unnoticed:
    def __init__(self) -> None:
        self._raised: deque[BaseException] = deque(maxlen=_KEPT)
        self._failed_tasks: list[asyncio.Task[Any]] = []

    def note(self, error: BaseException) -> None:
        """It has been raised in another thread than the main one, where nobody may see it."""
        self._raised.append(error)

    def take_over(self, other: Unnoticed) -> None:
        while other._raised:
            self.note(other._raised.popleft())

    @contextlib.contextmanager
    def during(self) -> Iterator[None]:
        """Python only prints such failures, if that, and has no hook for futures or tasks."""
        spies: list[tuple[object, str, Callable[..., None]]] = [
            (threading, "excepthook", lambda _, ended: self.note(ended.exc_value)),
            (concurrent.futures.Future, "set_exception", self._see_future),
            (asyncio.BaseEventLoop, "create_task", self._see_task),
        ]
        with contextlib.ExitStack() as stack:
            for spy in spies:
                stack.enter_context(_spied_on(*spy))
            yield

    def _see_future(self, _: None, _future: object, exception: BaseException) -> None:
        # Other exceptions are often asked for with `exception()`, which leaves no trace.
        if isinstance(exception, AssertionError):
            self.note(exception)

    def _see_task(self, task: asyncio.Task[Any], *_: object, **_named: object) -> None:
        task.add_done_callback(self._see_end_of_task)

    def _see_end_of_task(self, task: asyncio.Task[Any]) -> None:
        if _is_unretrieved(task):
            self._failed_tasks = [*filter(_is_unretrieved, self._failed_tasks[-_KEPT:]), task]

    def take(self) -> list[tuple[Status, str]]:
        """What has failed since the last time, and has been neither caught nor looked at."""
        places: dict[BaseException, str] = {}
        while self._raised:
            if _has_ended_its_thread(error := self._raised.popleft()):
                places[error] = "a thread"
        tasks, self._failed_tasks = self._failed_tasks, []
        for task in filter(_is_unretrieved, tasks):
            if raised := task.exception():
                places[raised] = "a task"
        return [
            (status_of(error), f"{place} failed, and the test never looked: {describe(error)}")
            for error, place in places.items()
            if _concerns_the_test(error)
        ]


@contextlib.contextmanager
def _spied_on(owner: object, name: str, spy: Callable[..., None]) -> Iterator[None]:
    """After each call of a function, `spy` is given its result and its arguments."""
    original = getattr(owner, name)

    def call(*arguments: Any, **named: Any) -> Any:
        result = original(*arguments, **named)
        spy(result, *arguments, **named)
        return result

    setattr(owner, name, call)
    try:
        yield
    finally:
        if getattr(owner, name) is call:
            setattr(owner, name, original)


def _is_unretrieved(task: asyncio.Task[Any]) -> bool:
    """asyncio has no public way to ask this that does not retrieve the exception."""
    return bool(getattr(task, "_log_traceback", False))


def _has_ended_its_thread(error: BaseException) -> bool:
    """A traceback begins where its exception was last caught."""
    caught = error.__traceback__
    return caught is not None and caught.tb_frame.f_globals.get("__name__") in _THREAD_RUNNERS


def _concerns_the_test(error: BaseException) -> bool:
    """A library's own thread that dies says nothing of the device."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    return isinstance(error, (RigError, AssertionError)) or (
        not isinstance(error, SystemExit) and any(map(is_users_frame, frames))
    )
