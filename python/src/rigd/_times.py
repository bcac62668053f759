"""Durations as rigd takes them."""

from __future__ import annotations

import re
from datetime import timedelta

from ._errors import failure

LONGEST = 24 * 3600
_UNITS = {"us": 1e-6, "µs": 1e-6, "ms": 1e-3, "": 1, "s": 1, "m": 60, "min": 60, "h": 3600}


def seconds(what: str, span: object) -> float:
    if isinstance(span, timedelta):
        span = span.total_seconds()
    parts = re.fullmatch(r"\s*((?:\d+\.?\d*|\.\d+)(?:e-?\d+)?)\s*([a-zµ]*)\s*", str(span).lower())
    if parts and parts[2] in _UNITS and float(parts[1]) * _UNITS[parts[2]] <= LONGEST:
        return float(parts[1]) * _UNITS[parts[2]]
    summary = f"`{what}` is {span!r:.80}, which is no time from 0 to 24h"
    raise failure("invalid_argument", summary, 'give "200ms", "2s" or a number of seconds')


def spelt(time: float) -> str:
    return f"{time * 1000:.4g}ms" if time < 1 else f"{time:.5g}s"
