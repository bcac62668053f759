"""One test's conditions, limits and measurements. rigd's `measure` gives every verdict."""

from __future__ import annotations

import contextlib
import enum
import math
import warnings
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any, SupportsFloat, SupportsIndex

from .._errors import LimitFailure, MissingLimitError, RigError, error_of, failure
from .._rig import Rig
from ._files import Files
from ._instrument import Reading, read_channel
from ._limits import Limit, Limits, ResolvedLimit, as_json
from ._settings import Settings

_UNREAD: Any = object()
_NUMBERS = frozenset({"low", "high", "nominal", "min", "max"})


def _number(value: Any) -> float | None:
    """What is no finite number goes to rigd as no value, which it records as an error."""
    try:
        return number if math.isfinite(number := float(value)) else None
    except (TypeError, ValueError, OverflowError):
        return None


def _condition(value: Any) -> str | float | None:
    """Makes a value a condition, or gives None if it is no number, text or flag."""
    if isinstance(value, enum.Enum):
        return _condition(value.value)
    # numpy's numbers have no dimensions, and `item` gives Python's own.
    if getattr(value, "ndim", 1) == 0 and hasattr(value, "item"):
        value = value.item()
    if isinstance(value, str) or (isinstance(value, int) and _number(value) is not None):
        return value
    return _number(value) if isinstance(value, (SupportsFloat, SupportsIndex)) else None


def _as_result(values: Mapping[str, Any] | None) -> SimpleNamespace | None:
    return None if values is None else SimpleNamespace(**values)


class Context:
    def __init__(
        self,
        rig: Rig,
        files: Files,
        settings: Settings,
        params: Mapping[str, Any],
        guardband: float | None,
    ) -> None:
        self._rig, self._files, self._settings, self._guardband = rig, files, settings, guardband
        self.params = dict(params)
        self.characteristics = tuple(settings.characteristics)
        #: The one that a loop over `connections` is at.
        self._connection: dict[str, Any] | None = None
        #: Of this attempt. They count also if the test has caught what was raised.
        self._errors: list[RigError] = []
        self._product = files.product or {}
        self._known: dict[str, Any] = self._product.get("characteristics", {})
        for unknown in (name for name in self.characteristics if name not in self._known):
            summary = f"`characteristics` names `{unknown}`, and the product has none such"
            raise failure("invalid_argument", summary, "mend the name, or give --product")

    @property
    def product(self) -> SimpleNamespace | None:
        return _as_result(self._files.product)

    part = product

    def get_param(self, name: str, default: Any = None) -> Any:
        return self.params.get(name, default)

    def configure(self, name: str, value: Any) -> None:
        """Adds a condition to the measurements that follow."""
        self.params[name] = value

    def changed(self, name: str) -> bool:
        """This is always true: channels are set back after each point of a sweep."""
        return True

    @property
    def connections(self) -> Iterator[SimpleNamespace]:
        """The fixture's connections, or those that `connections` or `characteristics` select."""
        selected = self._selected_connections()
        try:
            for self._connection in selected:
                yield SimpleNamespace(**self._connection, uut_pin=self._connection["dut_pin"])
        finally:
            self._connection = None

    def _selected_connections(self) -> list[dict[str, Any]]:
        every, wanted = self._files.connections, self._settings.connections
        if isinstance(wanted, list):
            for unknown in (name for name in wanted if name not in every):
                summary = f"the fixture has no connection `{unknown}`"
                raise failure("invalid_argument", summary, "mend the name, or give --fixture")
            return [every[name] for name in wanted]

        def is_wanted(connection: Mapping[str, Any]) -> bool:
            if not isinstance(wanted, dict):
                return not self.characteristics or bool(self._characteristics_at(connection))
            channels = wanted.get(connection["instrument"], [])
            channels = channels if isinstance(channels, list) else [channels]
            return channels == ["all"] or connection["instrument_channel"] in map(str, channels)

        # A loop over none would pass with nothing judged.
        if not (selected := list(filter(is_wanted, every.values()))):
            summary = "no connection of a fixture fits this test"
            raise failure("invalid_argument", summary, "give --fixture, or mend `connections`")
        return selected

    def _needs(self) -> list[dict[str, Any]]:
        if not self._product:
            return []
        arguments = {"product": self._files.product_name, "fixture": self._files.fixture_name}
        matched = self._files.call("match_product", arguments, *self._rig._bench.options)
        needs: list[dict[str, Any]] = matched["needs"]
        return needs

    def _characteristics_at(self, connection: Mapping[str, Any]) -> list[str]:
        wired = (need for need in self._needs() if need["connection"] == connection["name"])
        ids = (need["characteristic"] for need in wired)
        return [name for name in ids if not self.characteristics or name in self.characteristics]

    def _implied(self, name: str, limit: Any) -> str | None:
        """The characteristic that a measurement is of, where only one can be meant."""
        if name in self._known:
            return name
        ids: list[str] = []
        if self._connection:
            ids = self._characteristics_at(self._connection)
        elif isinstance(limit, dict) and _NUMBERS.isdisjoint(limit):
            ids = list(self.characteristics)
        return ids[0] if len(ids) == 1 else None

    def _wired_channel(self, name: str, characteristic: str | None) -> str:
        needs = [need for need in self._needs() if need["characteristic"] == characteristic]
        needs = [need for need in needs if need["action"] == "measure"]
        if self._connection:
            needs = [need for need in needs if need["connection"] == self._connection["name"]]
        if len(needs) == 1 and needs[0]["channel"] and needs[0]["connection"]:
            return str(needs[0]["channel"])
        why = next((need["missing"] for need in needs if need["missing"]), None)
        why = why or "no fixture wires it to exactly one channel that measures"
        summary = f"{name} has no value, and cannot be read: {why}"
        raise failure("no_value", summary, "give the value, or see `hilctl match`")

    def _request(self, name: str, limit: Any, characteristic: str | None) -> dict[str, Any]:
        limit = as_json(self._settings.limits.get(name) if limit is None else limit)
        of_limit = limit.get("characteristic") if isinstance(limit, dict) else None
        conditions = {key: _condition(value) for key, value in self.params.items()}
        return {
            "name": name,
            "limit": limit,
            "characteristic": characteristic or of_limit or self._implied(name, limit),
            "product": self._files.product,
            "conditions": {key: value for key, value in conditions.items() if value is not None},
            "guardband_pct": self._guardband,
        }

    def _one_unit(self, name: str, *units: str | None) -> str | None:
        __tracebackhide__ = True
        first, *others = dict.fromkeys(unit for unit in units if unit and str(unit).strip()) or [
            None
        ]
        for other in others:
            # rigd knows which spellings mean the same. Without the lease, this records nothing.
            question = {"value": 0, "unit": first, "limit": {"low": 0, "unit": other}}
            if not self._rig._bench.call("measure", question)["ok"]:
                summary = f"{name} is in {first}, and the call says {other}"
                raise failure("limit_invalid", summary, "nothing is converted: mend `unit`")
        return first

    def _source(
        self, request: Mapping[str, Any], value: Any, units: tuple[str | None, ...]
    ) -> dict[str, Any]:
        __tracebackhide__ = True
        name = request["name"]
        if value is _UNREAD:
            channel = self._wired_channel(name, request["characteristic"])
            if not any(units):
                return {"channel": channel}
            # rigd takes a unit only with a value.
            value = read_channel(self._rig, channel)
        given: dict[str, Any] = {"value": _number(value)}
        if isinstance(value, Reading):
            given["read_from"], units = value.channel, (value.unit, *units)
        return {**given, "unit": self._one_unit(name, *units)}

    def _take(self, request: dict[str, Any], value: Any, *units: str | None) -> SimpleNamespace:
        __tracebackhide__ = True
        try:
            measured = self._rig.call("measure", {**request, **self._source(request, value, units)})
        except RigError as error:
            self._errors.append(error)
            raise
        for warning in measured["warnings"]:
            warnings.warn(f"{request['name']}: {warning}", stacklevel=3)
        return SimpleNamespace(**measured, units=measured["unit"])

    def verify(
        self,
        name: str,
        value: Any = _UNREAD,
        limit: Limit | Mapping[str, Any] | None = None,
        characteristic: str | None = None,
        *,
        unit: str | None = None,
        units: str | None = None,
    ) -> SimpleNamespace:
        """Records and judges. With no `value`, it reads the channel that the fixture file names."""
        __tracebackhide__ = True
        return self._take(self._request(name, limit, characteristic), value, unit, units)

    def measure(
        self,
        name: str,
        value: Any = _UNREAD,
        limit: Limit | Mapping[str, Any] | None = None,
        characteristic: str | None = None,
        *,
        unit: str | None = None,
        units: str | None = None,
    ) -> SimpleNamespace:
        """Records without judging. A `limit` given here is judged, and fails the test at its end."""
        __tracebackhide__ = True
        request = self._request(name, limit, characteristic)
        if limit is None:
            request.update(limit=None, guardband_pct=None, record_only=True)
        try:
            return self._take(request, value, unit, units)
        except LimitFailure as error:
            return SimpleNamespace(**error.result, units=error.result["unit"])

    @property
    def limits(self) -> Limits:
        return Limits([*self._settings.limits, *self._known], self._resolve)

    def get_limit(self, name: str) -> ResolvedLimit | None:
        with contextlib.suppress(MissingLimitError):
            return self.limits.get(name)
        return None

    def _resolve(self, name: str) -> ResolvedLimit:
        request = {
            key: value
            for key, value in self._request(name, None, None).items()
            if value is not None
        }

        # A call without the lease is no step of the test.
        def ask(value: Any) -> dict[str, Any]:
            return self._rig._bench.call("measure", {**request, "value": _number(value)})

        def admits(value: Any) -> bool:
            if (judged := ask(value)).get("outcome") not in ("passed", "failed"):
                raise error_of(judged)
            return bool(judged["ok"])

        if (judged := ask(0)).get("limit_comparator") is None:
            raise error_of(judged)
        return ResolvedLimit(judged, admits)
