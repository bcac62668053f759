"""What a test that was written for Litmus imports. Its fixtures come with the pytest plugin."""

from .._errors import LimitFailure, MissingLimitError
from ._context import Context
from ._instrument import Instrument, Reading
from ._limits import Limit

__all__ = ["Context", "Instrument", "Limit", "LimitFailure", "MissingLimitError", "Reading"]
