"""The client: `connect`, and the `Rig` that it returns."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, cast

from . import _asserting, _conditions, _expect
from ._bench import Address, Bench
from ._errors import error_of
from ._lease import USUAL_TTL, Lease, holder_doing, inherited_token
from .tools import DRIVING, ExpectArguments, ExpectResult, Tools

if TYPE_CHECKING:
    from typing_extensions import Unpack

_KEPT_CHECKS = 200


def connect(
    socket: str | os.PathLike[str] | None = None,
    *,
    ssh: str | None = None,
    rig: str | os.PathLike[str] | None = None,
) -> Rig:
    """Connects as hilctl does with the options of these names.

    With none, it is to $RIGD_SOCKET, or else to the installed service. `rig` starts a private rigd
    on that file, or on "demo", which ends with the connection.
    """
    return Rig(Address(socket=_text(socket), ssh=ssh, rig=_text(rig)))


def _text(path: str | os.PathLike[str] | None) -> str | None:
    return None if path is None else os.fspath(path)


class Rig(Tools):
    """`connect` returns this. Each tool is a method that returns its result or raises RigError."""

    def __init__(self, address: Address) -> None:
        self._bench = Bench(address)
        self._token = None if address.rig else inherited_token()
        self._lease: Lease | None = None
        #: The cursor of our latest driving call.
        self._stimulus: int | None = None
        #: How far each signal has been judged since.
        self._judged: dict[str, int] = {}
        #: What this client has judged itself, for the report.
        self._checks: list[dict[str, Any]] = []
        #: How many calls have stood for an assertion.
        self._assertions = 0
        #: The outcomes of the measurements in a test's present attempt.
        self._measured: set[str] = set()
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
        self._assertions += _asserting.judges(tool, given)
        result = self._bench.call(tool, given)
        if tool == "measure":
            self._measured.add(result.get("outcome", "errored"))
        if tool == "expect" and "verdict" in result:
            self._move_on(result)
        if not result["ok"]:
            raise error_of(result)
        if tool in DRIVING and "cursor" in result:
            self._anchor(result["cursor"])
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
        Unless it passes, this raises ExpectationFailed, or Inconclusive for a gap.
        """
        __tracebackhide__ = True
        if condition is None:
            return cast(ExpectResult, self.call("expect", arguments, signal=signal))
        judged = _expect.judge(self, signal, condition, arguments)
        asked = {"signal": signal, "condition": _conditions.text_of(condition), **arguments}
        self._note("expect", asked, judged)
        self._move_on(judged)
        if judged["verdict"] != "pass":
            raise _conditions.error_for(judged)
        return cast(ExpectResult, {"ok": True, **judged})

    def _invoke(self, tool: str, arguments: dict[str, Any]) -> Any:
        __tracebackhide__ = True
        given = {name.rstrip("_"): value for name, value in arguments.items() if name != "self"}
        return self.call(tool, given)

    def _anchor(self, cursor: int | None) -> None:
        self._stimulus, self._judged = cursor, {}

    def _move_on(self, judged: Mapping[str, Any]) -> None:
        if judged["kind"] != "reaches":
            self._anchor(None)
        if judged["signal"]:
            self._judged[judged["signal"]] = judged["cursor"]

    def _note(self, call: str, arguments: Mapping[str, Any], judged: dict[str, Any]) -> None:
        self._assertions += 1
        self._checks.append({"call": call, "arguments": dict(arguments), "judgement": judged})
        # The last one is the likeliest to have ended the test.
        del self._checks[_KEPT_CHECKS:-1]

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
