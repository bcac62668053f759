"""The client: `connect`, and the `Rig` that it returns."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from . import _conditions
from ._bench import Address, Bench
from ._errors import RigError, Status, error_of
from ._lease import USUAL_TTL, Lease, holder_doing, inherited_token
from ._unnoticed import Unnoticed
from .tools import DRIVING, ExpectArguments, ExpectResult, Tools

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Review(NamedTuple):
    #: Whether rigd has judged a call of the test, and that has passed.
    judged: bool
    #: What keeps the test from passing, though it has raised nothing.
    problems: list[tuple[Status, str]]


class Measured(NamedTuple):
    #: When, on the clock of pytest's reports.
    time: float
    error: RigError | None


def connect(
    socket: str | os.PathLike[str] | None = None,
    *,
    ssh: str | None = None,
    rig: str | os.PathLike[str] | None = None,
    lab: str | os.PathLike[str] | None = None,
    bench: str | None = None,
    on: str | None = None,
) -> Rig:
    """Connects as hilctl does with the options of these names.

    With none, it is to $RIGD_SOCKET, $RIGD_LAB or else the installed service. `rig` starts a
    private rigd on that file, or on "demo", which ends with the connection.
    """
    return Rig(Address(_text(socket), ssh, _text(rig), _text(lab), bench, on))


def _text(path: str | os.PathLike[str] | None) -> str | None:
    return None if path is None else os.fspath(path)


class Rig(Tools):
    """`connect` returns this. Each tool is a method that returns its result or raises RigError."""

    def __init__(self, address: Address) -> None:
        self._bench = Bench(address)
        self._token = None if address.rig else inherited_token()
        self._lease: Lease | None = None
        #: The cursor of our latest driving call, if that has sent a frame.
        self._sent: int | None = None
        self._unnoticed = Unnoticed()
        #: The threads in which a function is being judged.
        self._judging: set[int] = set()
        #: The latest measurement of each outcome in a test's present attempt.
        self._measured: dict[str, Measured] = {}
        self._debugged: set[str | None] = set()

    def __enter__(self) -> Rig:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Gives back a lease from `lease`, and ends a private rigd."""
        try:
            if self._lease:
                self._lease.release()
        finally:
            self._bench.close()

    def call(
        self, tool: str, arguments: Mapping[str, Any] | None = None, /, **more: Any
    ) -> dict[str, Any]:
        """Calls a tool by name. Arguments that are None are left out."""
        __tracebackhide__ = True
        given = {**(arguments or {}), **more}
        given = {name: value for name, value in given.items() if value is not None}
        if self._token:
            given.setdefault("lease", self._token)
        result = self._bench.call(tool, given)
        error = None if result["ok"] else error_of(result)
        if tool == "measure":
            self._measured[result.get("outcome", "errored")] = Measured(time.time(), error)
        if error:
            if threading.current_thread() is not threading.main_thread():
                self._unnoticed.note(error)
            raise error
        if tool in DRIVING:
            self._sent = result["cursor"] if tool == "can_send" else None
        if tool in ("debug_start", "debug_halt"):
            self._debugged.add(given.get("target"))
        return result

    def lease(
        self,
        holder: str | None = None,
        *,
        wait: str | float | None = None,
        ttl: str | float = USUAL_TTL,
    ) -> Lease:
        """Takes the lease, queueing for `wait`, renews it, and passes it with each call.

        Inside another lease, or under `hilctl lease`, it borrows that one.
        """

        def forget() -> None:
            self._token = self._lease = None

        holder = holder or holder_doing()
        lease = Lease(self.call, forget, holder=holder, ttl=ttl, wait=wait, held=self._token)
        if not lease.borrowed:
            self._token, self._lease = lease.token, lease
        return lease

    def expect(
        self,
        signal: str | None = None,
        condition: _conditions.Condition | None = None,
        **arguments: Unpack[ExpectArguments],
    ) -> ExpectResult:
        """Judges the device by recorded timestamps, as the tool `expect` does.

        `condition` is a function of the signal's value, in place of `equals`, `min` and `max`.
        Unless it passes, this raises ExpectationFailed, or Inconclusive if it cannot be judged.
        """
        __tracebackhide__ = True
        if condition is None:
            return cast(ExpectResult, self.call("expect", arguments, signal=signal))
        words = f"accepted by `{_conditions.text_of(condition)}`"
        expect, answer = {"signal": signal, **arguments}, _conditions.of_value(condition)
        self._judging.add(threading.get_ident())
        try:
            return cast(ExpectResult, _conditions.judge(self.call, expect, words, answer))
        finally:
            self._judging.discard(threading.get_ident())

    def _invoke(self, tool: str, arguments: dict[str, Any]) -> Any:
        __tracebackhide__ = True
        given = {name.rstrip("_"): value for name, value in arguments.items() if name != "self"}
        return self.call(tool, given)

    def _review(self, *, asserted: bool = False, failed: bool = False) -> Review:
        """Tells what has been judged since the last review, or since the test began.

        `asserted` says that an assertion in the test's own code has run, and `failed` that the test
        has failed as it was expected to.
        """
        unfinished, self._judging = bool(self._judging), set()
        try:
            reviewed = self.call(
                "review_test", asserted=asserted, unfinished=unfinished, failed=failed
            )
        except RigError as refusal:
            return Review(False, [("error", f"it could not be reviewed: {refusal.summary}")])
        problems: list[tuple[Status, str]] = [("fail", crash) for crash in reviewed["crashes"]]
        if reviewed["problem"]:
            problems.append(("error", reviewed["problem"]))
        return Review(reviewed["assertions"] > 0, problems)

    def _signals(self, **search: Any) -> Iterator[dict[str, Any]]:
        page: dict[str, Any] = {"truncated": True, "cursor": None}
        while page["truncated"]:
            page = self.call("list_signals", search, cursor=page["cursor"], limit=10_000)
            yield from page["signals"]

    def _signal(self, signal: str, bus: str | None = None) -> dict[str, Any]:
        """What the DBC says of a signal, however the user spelt it."""
        named = self.call("signal_samples", signal=signal, bus=bus, limit=1)
        message, _, name = named["signal"].partition(".")
        signals = self._signals(message=message, bus=named["bus"])
        return next(found for found in signals if found["signal_name"] == name)
