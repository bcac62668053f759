"""The client of rigd, the test-bench daemon.

with rigd.connect(rig="demo") as rig, rig.lease():
    rig.signal_set("BrakeDemand.Demand", 80)
    rig.expect("BrakeStatus.Pressure", min=75, within="300ms")
"""

from ._errors import (
    BlockedError,
    ExpectationFailed,
    Inconclusive,
    LimitFailure,
    MissingLimitError,
    RigError,
)
from ._lease import Lease
from ._rig import Rig, connect

__version__ = "0.1.0"

__all__ = [
    "BlockedError",
    "ExpectationFailed",
    "Inconclusive",
    "Lease",
    "LimitFailure",
    "MissingLimitError",
    "Rig",
    "RigError",
    "connect",
]
