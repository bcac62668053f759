"""What the parts of CruciHiL's `rig` share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from .._errors import BlockedError, Status, failure
from .._rig import Rig
from ._awaiting import Call
from ._models import ExpectResult, FaultDescriptor

_LONGEST_WAIT = 5.0
_HOW_TO_INJECT = "write `async with rig.fault.inject(fault):`"


class Context:
    def __init__(self, client: Rig) -> None:
        self.client = client
        self.unawaited: list[Call[Any]] = []
        self.failed: list[ExpectResult] = []
        self.uninjected: list[FaultDescriptor] = []
        self.begin(client.rig_status()["cursor"])

    def begin(self, cursor: int) -> None:
        """A test begins, with what follows `cursor` as its evidence."""
        self.began = cursor
        #: Whether it has waited for the device in a way that raises if nothing comes.
        self.observed = False
        self.stopped: set[str] = set()
        self.client._sent = None

    def overlooked(self) -> list[tuple[Status, str]]:
        """What would leave the test green, though it was not judged or has failed."""
        found: list[tuple[Status, str]] = [
            ("fail", f"an expectation failed, and the test never looked: {result.fail_msg}")
            for result in self.failed
            if not result._asked
        ]
        found += [("error", f"{call.name}() was never awaited") for call in self.unawaited]
        found += [
            ("error", f"the fault {fault.fault_type} was never injected: {_HOW_TO_INJECT}")
            for fault in self.uninjected
        ]
        self.uninjected.clear()
        self.failed.clear()
        self.unawaited.clear()
        return found

    def bus(self, interface: str | None) -> Mapping[str, Any]:
        """The status of a bus. As in CruciHiL, the default is the first by name."""
        buses = {bus["name"]: bus for bus in self.client.rig_status()["buses"]}
        name = interface or min(buses, default="")
        if name not in buses:
            raise BlockedError(f"the rig has no bus {name!r}; it has: {', '.join(buses) or 'none'}")
        return buses[name]

    def message(self, name: str, bus: str | None = None) -> dict[str, Any]:
        """What the DBC says of one of a message's signals, with its id, bus and cycle time."""
        found = sorted(
            self.client._signals(message=name, bus=bus), key=lambda signal: signal["bus"]
        )
        if not found:
            raise BlockedError(f"the message {name} has no signals")
        return found[0]

    def frames(
        self, bus: str, cursor: int, *, ids: list[int] | None = None, wait: float = 0
    ) -> tuple[list[dict[str, Any]], list[dict[str, Any]], int]:
        """The frames and gaps from `cursor` up to now, and where to go on."""
        frames, gaps = [], []
        for page in self._pages(bus, cursor, ids, min(wait, _LONGEST_WAIT)):
            frames += page["frames"]
            gaps += page["gaps"]
            cursor = page["cursor"]
        return frames, gaps, cursor

    def _pages(
        self, bus: str, cursor: int, ids: list[int] | None, wait: float
    ) -> Iterator[dict[str, Any]]:
        page: dict[str, Any] = {"cursor": cursor, "truncated": True}
        while page["truncated"]:
            asked = {"bus": bus, "cursor": page["cursor"], "ids": ids, "limit": 10_000}
            page = self.client.call("can_read", asked, wait=round(wait, 6) or None)
            wait = 0
            yield page


class Part:
    _name: str

    def __init__(self, context: Context) -> None:
        self._context, self._client = context, context.client


def refuse_gaps(gaps: list[dict[str, Any]], what: str) -> None:
    if gaps:
        summary = f"a gap on {gaps[0]['resource']} ({gaps[0]['cause']}) hides frames of {what}"
        raise failure("inconclusive", summary, "`hilctl status` shows the gaps and their remedies")
