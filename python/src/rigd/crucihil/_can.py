"""`rig.can`, which sends, receives and measures frames."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from typing import Any

from .._errors import BlockedError
from .._times import seconds, spelt
from ._awaiting import awaited
from ._context import refuse_gaps
from ._models import BusLoad, CANFrame, CANTimeoutError, CycleTiming
from ._signals import Signals

_LAST_STANDARD_ID = 0x7FF
_CLASSIC_BYTES = 8


class Can(Signals):
    @awaited
    def send(self, message: str, fields: Mapping[str, Any], interface: str | None = None) -> None:
        bus = interface or self._context.message(message)["bus"]
        self._client.can_send(bus, message=message, signals=fields)

    @awaited
    def send_raw(
        self,
        arb_id: int,
        data: bytes,
        interface: str | None = None,
        *,
        extended: bool | None = None,
        fd: bool | None = None,
    ) -> None:
        """`extended` and `fd` are the default only where the frame cannot be sent otherwise."""
        payload = bytes(data)
        self._client.can_send(
            self._context.bus(interface)["name"],
            id=arb_id,
            data=payload,
            extended=arb_id > _LAST_STANDARD_ID if extended is None else extended,
            fd=len(payload) > _CLASSIC_BYTES if fd is None else fd,
        )

    @awaited
    def receive(self, arb_id: int, timeout: float = 1.0, interface: str | None = None) -> CANFrame:
        """The next such frame on `interface`, or on any bus. Right after a send, the first since."""
        context = self._context
        context.observed = True
        deadline = time.monotonic() + seconds("timeout", timeout)
        status = self._client.rig_status()
        buses = [interface] if interface else [bus["name"] for bus in status["buses"]]
        # An answer can be quicker than the call that is to wait for it.
        sent, self._client._sent = self._client._sent, None
        start = status["cursor"] if sent is None else sent
        cursors, gaps = dict.fromkeys(buses, start), []
        while True:
            left = max(0.0, deadline - time.monotonic())
            for bus in buses:
                wait = left if len(buses) == 1 else min(left, 0.01)
                frames, lost, cursors[bus] = context.frames(
                    bus, cursors[bus], ids=[arb_id], wait=wait
                )
                gaps += lost
                if frames := [frame for frame in frames if not frame["error"]]:
                    return _frame(frames[0])
            if not left:
                refuse_gaps(gaps, f"id 0x{arb_id:X}")
                raise CANTimeoutError(f"no frame with id 0x{arb_id:X} came in {spelt(timeout)}")

    receive_raw = receive

    @awaited
    def measure_cycle_time(
        self, message: str, samples: int = 10, timeout: float = 5.0
    ) -> CycleTiming:
        context = self._context
        context.observed = True
        found = context.message(message)
        deadline = time.monotonic() + seconds("timeout", timeout)
        cursor, ids = self._client.rig_status()["cursor"], [int(found["message_id"], 16)]
        times: list[float] = []
        left = math.inf
        # The last read is made when the time is up, so that it misses nothing.
        while len(times) < samples and left:
            left = max(0.0, deadline - time.monotonic())
            frames, gaps, cursor = context.frames(found["bus"], cursor, ids=ids, wait=left)
            refuse_gaps(gaps, message)
            times += [
                frame["timestamp"]
                for frame in frames
                if frame.get("message") == found["message_name"]
            ]
        periods = [1000 * (later - earlier) for earlier, later in zip(times, times[1:samples])]
        if not periods:
            raise CANTimeoutError(f"fewer than 2 frames of {message} came in {spelt(timeout)}")
        least, most = min(periods), max(periods)
        mean = sum(periods) / len(periods)
        return CycleTiming(message, mean, least, most, most - least, len(periods))

    @awaited
    def measure_load(self, interface: str | None = None, window: float = 1.0) -> BusLoad:
        """`utilisation` leaves out stuff bits."""
        context = self._context
        bus = context.bus(interface)
        if not bus["bitrate"]:
            raise BlockedError(f"the bitrate of {bus['name']} is unknown: put it in the rig file")
        window = max(seconds("window", window), 0.001)
        cursor = self._client.rig_status()["cursor"]
        time.sleep(window)
        frames, gaps, _ = context.frames(bus["name"], cursor)
        refuse_gaps(gaps, bus["name"])
        frames = [frame for frame in frames if frame["timestamp"] - frames[0]["timestamp"] < window]
        sound = [frame for frame in frames if not frame["error"]]
        busy = sum(_seconds_on_the_wire(frame, bus) for frame in sound)
        errors = len(frames) - len(sound)
        return BusLoad(min(1.0, busy / window), len(sound), errors, bus["name"], window)


def _frame(view: Mapping[str, Any]) -> CANFrame:
    data, fields = bytes.fromhex(view["data"]), view.get("signals", {})
    return CANFrame(view["id"], data, view["timestamp"], view["channel"], view["seq"], fields)


def _seconds_on_the_wire(frame: Mapping[str, Any], bus: Mapping[str, Any]) -> float:
    """The length of a frame by ISO 11898-1, with the space between frames."""
    data_bits, id_bits = 4 * len(frame["data"]), 20 * frame["extended"]
    if not frame["fd"]:
        return float((47 + id_bits + data_bits) / bus["bitrate"])
    data_rate = (frame["brs"] and bus["data_bitrate"]) or bus["bitrate"]
    checksum_bits = 27 if data_bits <= 128 else 32
    return float((30 + id_bits) / bus["bitrate"] + (5 + data_bits + checksum_bits) / data_rate)
