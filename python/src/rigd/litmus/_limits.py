"""Limits as a test writes and reads them."""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, SupportsFloat


def as_json(value: Any) -> Any:
    """Converts a value to JSON, even a range, a tuple, an enum, a Decimal or numpy's types."""
    if isinstance(value, Limit):
        return as_json(value.keys)
    if isinstance(value, enum.Enum):
        return as_json(value.value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, SupportsFloat) and not isinstance(value, int):
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            return float(value)
    if isinstance(value, Mapping):
        return {name: as_json(item) for name, item in value.items() if item is not None}
    if isinstance(value, Iterable) and not isinstance(value, (str, bytes)):
        return [as_json(item) for item in value]
    return value


class Limit:
    """It takes the keys of a limit in a sidecar. rigd checks them when it judges."""

    def __init__(self, **keys: Any) -> None:
        self.keys = keys

    def __getattr__(self, key: str) -> Any:
        if key in ("unit", "units"):
            return self.keys.get("unit", self.keys.get("units"))
        if key in ("low", "high", "nominal", "comparator", "characteristic_id", "spec_ref"):
            return self.keys.get(key)
        raise AttributeError(key)

    def __repr__(self) -> str:
        return f"Limit({', '.join(f'{key}={value!r}' for key, value in as_json(self).items())})"


class ResolvedLimit(Limit):
    """The bounds under the present conditions. `value in limit` asks rigd, and records nothing."""

    def __init__(self, judged: Mapping[str, Any], admits: Callable[[Any], bool]) -> None:
        bounds = {key: judged[f"limit_{key}"] for key in ("low", "high", "nominal", "comparator")}
        labels = {key: judged[key] for key in ("unit", "characteristic_id", "spec_ref")}
        # These are after the guard band, which must not narrow them again.
        super().__init__(**bounds, **labels, guardband_pct=0)
        self._admits = admits

    def __contains__(self, value: object) -> bool:
        return self._admits(value)


class Limits(Mapping[str, ResolvedLimit]):
    def __init__(self, names: Iterable[str], resolve: Callable[[str], ResolvedLimit]) -> None:
        self._names, self._resolve = dict.fromkeys(names), resolve

    def __getitem__(self, name: str) -> ResolvedLimit:
        if name not in self._names:
            raise KeyError(f"{name} has no limit; these have: {', '.join(self._names) or 'none'}")
        return self._resolve(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
