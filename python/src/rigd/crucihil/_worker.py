"""Runs the `module` and `function` of each test that the daemon hands over."""

from __future__ import annotations

import asyncio
import contextlib
import importlib
import inspect
import io
import logging
import os
import signal
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator, Mapping
from typing import Any

from .. import _returning, _rig
from .._asserting import NOTHING, Watch
from .._errors import BlockedError, RigError, describe, status_of
from .._reporting import Outcome, end_test
from .._times import spelt
from ._modules import Modules
from ._rig import Rig

# How long a test that ignores its cancellation is left alone.
_GRACE = 0.5
_UNDER_WAY = ("queued", "running")
_KEPT_OUTPUT = 1 << 16
# How far back the first test's setup is looked for.
_LONGEST_SETUP = 300.0


class _OutOfTime(KeyboardInterrupt):
    """A KeyboardInterrupt gets through asyncio's tasks and a test's `except Exception`."""


class _Output(io.TextIOBase):
    """The end of what a test has printed."""

    def __init__(self) -> None:
        self.text = ""

    def write(self, text: str) -> int:
        self.text = (self.text + text)[-_KEPT_OUTPUT:]
        return len(text)


class Worker:
    def __init__(self, client: _rig.Rig, run_id: str) -> None:
        self._client, self._run_id = client, run_id
        self._rig = Rig._on(client)
        self._audited: int | None = None
        self._in_a_test = False
        self._modules = Modules()

    def serve(self) -> None:
        threading.Thread(target=self._watch, daemon=True).start()
        while True:
            turn = self._client.call("next_test", run_id=self._run_id, wait="10s")
            if turn["test"]:
                self._take(turn["test"])
            elif turn["over"]:
                return

    def _watch(self) -> None:
        """A test must not go on driving once its run has been cancelled or cut off."""
        with contextlib.suppress(RigError):
            while self._client.get_run_summary(self._run_id, wait="1m")["status"] in _UNDER_WAY:
                pass
        if self._in_a_test:
            os.kill(os.getpid(), signal.SIGTERM)

    def _take(self, test: Mapping[str, Any]) -> None:
        outcome, output = Outcome(), _Output()
        reported = self._client, self._run_id, test["test_id"]
        self._rig._context.begin(test["cursor"])
        self._in_a_test = True
        try:
            with _captured(output):
                self._run(test, outcome)
        except KeyboardInterrupt:
            with contextlib.suppress(RigError):
                end_test(*reported, Outcome("error", ["the test was interrupted"]))
            raise
        self._in_a_test = False
        outcome.logs = output.text.splitlines()
        end_test(*reported, outcome)

    def _run(self, test: Mapping[str, Any], outcome: Outcome) -> None:
        rig, timeout, unnoticed = self._rig, test["timeout"], self._client._unnoticed
        deadline = time.monotonic() + timeout
        try:
            with _alarm(timeout + _GRACE):
                self._learn_from_setup()
                self._modules.turn_to(test["suite_path"])
                function = _load(test["call"])
                watch = Watch(function)
                self._client._review()
                unnoticed.take()
                with unnoticed.during(), watch.during():
                    returned = function(rig, **test["call"]["params"])
                    if inspect.isawaitable(returned):
                        returned = asyncio.run(_until(deadline, returned))
            if time.monotonic() > deadline:
                raise _OutOfTime
            _returning.check(returned)
            review = self._client._review(asserted=watch.own or rig._context.observed)
            for status, problem in [*unnoticed.take(), *rig._overlooked(), *review.problems]:
                outcome.add(status, problem)
            if outcome.status == "pass" and not (
                review.judged or rig._context.observed or watch.found
            ):
                outcome.add("error", NOTHING)
        except _OutOfTime:
            outcome.add("fail", f"it did not end within its timeout of {spelt(timeout)}")
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # noqa: BLE001 (whatever a test raises is its result)
            outcome.add(status_of(error), _cause(error), traceback.format_exc()[-4000:])
        finally:
            for status, problem in rig._overlooked():
                outcome.add(status, problem)

    def _learn_from_setup(self) -> None:
        """`rig.sim` has to know the values that the manifest's steps have set."""
        start: dict[str, Any] = {"cursor": self._audited}
        if self._audited is None:
            lease = self._client.rig_status()["lease"]
            start = {
                "since": round(min(lease["held_for"] if lease else 0, _LONGEST_SETUP) + 0.1, 3)
            }
        while True:
            # With an empty lease, this is no step of the test.
            page = self._client.call("timeline", start, kinds=["action"], limit=1000, lease="")
            for action in page["events"]:
                if action["kind"] == "action":
                    self._rig.sim._learn(action)
            self._audited = page["cursor"]
            start = {"cursor": self._audited}
            if not page["truncated"]:
                return


async def _until(deadline: float, test: Awaitable[object]) -> object:
    task = asyncio.ensure_future(test)
    if not (await asyncio.wait([task], timeout=deadline - time.monotonic()))[0]:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        raise _OutOfTime
    return task.result()


def _load(call: Mapping[str, Any]) -> Callable[..., object]:
    try:
        module = importlib.import_module(call["module"])
    except Exception as error:
        about_crucihil = isinstance(error, ImportError) and error.name == "crucihil"
        remedy = "; import from `rigd.crucihil` instead" if about_crucihil else ""
        raise BlockedError(f"cannot import {call['module']}: {describe(error)}{remedy}") from error
    function: Callable[..., object] | None = getattr(module, call["function"], None)
    if not callable(function):
        tests = ", ".join(name for name in vars(module) if name.startswith("test"))
        problem = f"{call['module']} has no function `{call['function']}`"
        raise BlockedError(f"{problem}; it has: {tests}" if tests else problem)
    return function


def _cause(error: BaseException) -> str:
    """A bare `assert` has no message, so its line stands for one."""
    if not isinstance(error, AssertionError) or str(error):
        return describe(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{os.path.relpath(place.filename)}:{place.lineno}: {place.line}"


@contextlib.contextmanager
def _alarm(after: float) -> Iterator[None]:
    """Interrupts a test that blocks, which asyncio cannot cancel."""

    def ring(*_: object) -> None:
        raise _OutOfTime

    signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, after, _GRACE)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


@contextlib.contextmanager
def _captured(output: Any) -> Iterator[None]:
    handler = logging.StreamHandler(output)
    logging.root.addHandler(handler)
    logging.root.setLevel(logging.INFO)
    try:
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
            yield
    finally:
        logging.root.removeHandler(handler)
