"""Every sample of a signal, with the gaps among them."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from ._rig import Rig

_LONGEST_WAIT = 5.0


class Sample(NamedTuple):
    #: Seconds on the rig's monotonic clock, as are all times here.
    time: float
    value: float
    own: bool
    cursor: int


class Samples:
    """Reads from `cursor`, or from now. Time is that of the recording, never this computer's."""

    def __init__(
        self, rig: Rig, signal: str, *, bus: str | None, cursor: int | None, own: bool
    ) -> None:
        self._rig, self.own = rig, own
        self._request = {"signal": signal, "bus": bus, "own": True}
        self._pending: list[Sample] = []
        self._gaps: list[dict[str, Any]] = []
        self._offset: float | None = None
        self._cursor = cursor
        #: Samples that were handed out, and how many that the rig sent were met.
        self.count = self.own_count = 0
        self.last: Sample | None = None
        first = self._read(0)
        self._guessed_offset = time.time() - first["until"]
        self.signal: str = first["signal"]
        self.bus: str = first["bus"]
        self.began: float = first["from"]

    def restart(self, present: Sample | None, now: float) -> None:
        """Counts from `now`, as if only `present` had come so far."""
        self.began, self.last = now, present
        self.count, self.own_count = int(bool(present)), int(bool(present and present.own))

    def until(self, deadline: float) -> Iterator[Sample]:
        """Ends once the recording is complete up to `deadline`. A later call goes on from there."""
        while True:
            while self._pending and self._pending[-1].time <= deadline:
                sample = self._pending.pop()
                self.own_count += sample.own
                if self.own or not sample.own:
                    self.count += 1
                    self.last = sample
                    yield sample
            if self._pending or self.complete >= deadline:
                return
            self._read(min(max(deadline - self.complete, 0.001), _LONGEST_WAIT))

    def gaps(self, start: float, end: float) -> list[dict[str, Any]]:
        """The gaps that may touch this span."""
        if self._offset is None:
            return list(self._gaps)
        start, end = self.wall(start), self.wall(end)
        return [
            gap for gap in self._gaps if gap["from"] <= end and (gap["to"] or math.inf) >= start
        ]

    def wall(self, moment: float) -> float:
        return moment + (self._guessed_offset if self._offset is None else self._offset)

    @property
    def cursor(self) -> int:
        return self.last.cursor if self.last else self._cursor or 0

    def _read(self, wait: float) -> dict[str, Any]:
        asked = {**self._request, "cursor": self._cursor, "wait": round(wait, 6) or None}
        read = self._rig.call("signal_samples", asked)
        self._cursor, self._request["resume"] = read["cursor"], True
        self.complete: float = read["until"]
        for gap in read["gaps"]:
            same = [gap[key] for key in ("resource", "cause", "from")]
            self._gaps = [
                known
                for known in self._gaps
                if [known["resource"], known["cause"], known["from"]] != same
            ]
            self._gaps.append(gap)
        for sample in reversed(read["samples"]):
            value = math.nan if sample["value"] is None else sample["value"]
            self._pending.append(Sample(sample["time"], value, sample["own"], sample["cursor"]))
            self._offset = sample["timestamp"] - sample["time"]
        return read
