"""CruciHiL's Python API on rigd. A test that was written for it changes only its imports."""

from .._errors import BlockedError
from ._models import (
    BusLoad,
    CANFrame,
    CANTimeoutError,
    CycleTiming,
    ExpectResult,
    FaultDescriptor,
    FlashError,
    FlashResult,
    MessageStatus,
    SimStatus,
)
from ._rig import Rig

__all__ = [
    "BlockedError",
    "BusLoad",
    "CANFrame",
    "CANTimeoutError",
    "CycleTiming",
    "ExpectResult",
    "FaultDescriptor",
    "FlashError",
    "FlashResult",
    "MessageStatus",
    "Rig",
    "SimStatus",
]
