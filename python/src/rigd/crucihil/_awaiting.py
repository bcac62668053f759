"""Blocking calls as coroutines that cannot be forgotten."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import threading
from collections.abc import Callable, Coroutine, Generator
from typing import TYPE_CHECKING, Any, TypeVar

from .._connection import abandoned

if TYPE_CHECKING:
    from typing_extensions import Concatenate, ParamSpec

    from ._context import Part

    P = ParamSpec("P")
    S = TypeVar("S", bound=Part)
T = TypeVar("T")

_JUDGING = ("rig.can.expect", "rig.can.assert_stable")


async def in_thread(work: Callable[[], T]) -> T:
    """Unlike asyncio's own, it ends the thread's calls when it is cancelled."""
    loop, unwanted = asyncio.get_running_loop(), threading.Event()
    future: asyncio.Future[T] = loop.create_future()

    def settle(how: Callable[[Any], None], outcome: object) -> None:
        with contextlib.suppress(RuntimeError):  # The loop is closed.
            loop.call_soon_threadsafe(lambda: None if future.done() else how(outcome))

    def run() -> None:
        abandoned.set(unwanted)
        try:
            settle(future.set_result, work())
        except StopIteration as error:  # A future refuses it.
            settle(future.set_exception, RuntimeError(f"the condition raised {error!r}"))
        except BaseException as error:  # noqa: BLE001 (whoever awaits it gets it)
            settle(future.set_exception, error)

    threading.Thread(target=run, daemon=True).start()
    try:
        return await future
    finally:
        unwanted.set()


class Call(Coroutine[Any, Any, T]):
    """A plain coroutine is truthy, so `assert rig.can.expect(...)` with no `await` would pass."""

    def __init__(self, name: str, work: Callable[[], T], unawaited: list[Call[Any]]) -> None:
        self.name, self._work, self._unawaited = name, work, unawaited
        self._coroutine: Coroutine[Any, Any, T] | None = None
        self._asked_by: asyncio.Task[Any] | None = None
        with contextlib.suppress(RuntimeError):  # No loop is running.
            self._asked_by = asyncio.current_task()
        unawaited.append(self)

    def __bool__(self) -> bool:
        raise TypeError(f"{self.name}() has not run: put `await` before it")

    def __await__(self) -> Generator[Any, None, T]:
        return self._started().__await__()

    def send(self, value: Any) -> Any:
        return self._started().send(value)

    def throw(self, *error: Any) -> Any:
        coroutine = self._started()
        # A loop that closes cancels the tasks that the test has left behind.
        is_left_behind = self._asked_by is not None and self._asked_by.done()
        if (
            is_left_behind
            and self.name in _JUDGING
            and isinstance(error[0], asyncio.CancelledError)
        ):
            self._unawaited.append(self)
        return coroutine.throw(*error)

    def close(self) -> None:
        self._started().close()

    def _started(self) -> Coroutine[Any, Any, T]:
        if not self._coroutine:
            self._unawaited[:] = [call for call in self._unawaited if call is not self]
            self._coroutine = in_thread(self._work)
        return self._coroutine


def awaited(method: Callable[Concatenate[S, P], T]) -> Callable[Concatenate[S, P], Call[T]]:
    @functools.wraps(method)
    def deferred(self: S, /, *arguments: P.args, **named: P.kwargs) -> Call[T]:
        name = f"rig.{self._name}.{method.__name__}"
        return Call(name, lambda: method(self, *arguments, **named), self._context.unawaited)

    return deferred
