"""What CruciHiL's calls return and raise, with its field names."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


class CANTimeoutError(Exception):
    """No such frame came in time."""


class FlashError(Exception):
    """The firmware cannot be read."""


@dataclass
class ExpectResult:
    """It is true only if it passed. One that failed, and is never asked, fails its test."""

    _passed: bool = field(repr=False)
    value: float | None
    elapsed: float
    samples: list[tuple[float, float]] = field(repr=False)
    signal: str
    condition: str
    fail_msg: str | None
    interface: str
    #: How many of the frames that were counted the rig itself had sent.
    own_frames: int = 0
    _asked: bool = field(default=False, repr=False, compare=False)

    @property
    def passed(self) -> bool:
        self._asked = True
        return self._passed

    def __bool__(self) -> bool:
        return self.passed


@dataclass
class CANFrame:
    arb_id: int
    data: bytes
    timestamp: float
    interface: str
    frame_idx: int = 0
    fields: dict[str, Any] = field(default_factory=dict)


@dataclass
class CycleTiming:
    message: str
    mean_ms: float
    min_ms: float
    max_ms: float
    jitter_ms: float
    sample_count: int


@dataclass
class BusLoad:
    #: From 0 to 1.
    utilisation: float
    frame_count: int
    error_count: int
    interface: str
    window: float


@dataclass
class MessageStatus:
    name: str
    active: bool
    period_ms: float
    last_tx: float | None
    tx_count: int
    transport: str = "can"


@dataclass
class SimStatus:
    messages: list[MessageStatus]
    signal_count: int
    active_count: int


@dataclass
class FaultDescriptor:
    """It does nothing until it is given to `rig.fault.inject`."""

    fault_type: str
    params: dict[str, Any]
    started_at: float | None = None
    ended_at: float | None = None


@dataclass
class FlashResult:
    """It is true only if it succeeded."""

    success: bool
    duration: float
    bytes_transferred: int
    block_count: int
    error: str | None = None

    def __bool__(self) -> bool:
        return self.success
