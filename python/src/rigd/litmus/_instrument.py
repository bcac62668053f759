"""A device of the rig, with the methods that Litmus's drivers have."""

from __future__ import annotations

import functools
from typing import Any

from .._errors import failure
from .._rig import Rig

_SWITCHES = {"enable": True, "enable_output": True, "disable": False, "disable_output": False}
#: By verb, the channels that may stand for a quantity, the likeliest first.
_CHANNELS = {
    "set": ("{}", "{}_limit"),
    "measure": ("measured_{}", "{}"),
    "read": ("measured_{}", "{}"),
    "get": ("{}", "{}_limit"),
}


class Reading(float):
    """A number that knows where it was read. Arithmetic gives a plain float."""

    channel: str
    unit: str | None


def read_channel(rig: Rig, channel: str) -> Reading:
    __tracebackhide__ = True
    result = rig.call("channel_read", channel=channel)
    reading = Reading(result["value"])
    reading.channel, reading.unit = result["channel"], result["unit"]
    return reading


def devices_of(rig: Rig) -> dict[str, dict[str, bool]]:
    """What each device calls its channels, and whether each is read-only."""
    devices: dict[str, dict[str, bool]] = {}
    for channel in rig.rig_status()["channels"]:
        device, _, part = channel["name"].rpartition(".")
        if device:
            devices.setdefault(device, {})[part] = channel["read_only"]
    return devices


def fixture_name(device: str) -> str:
    return device.replace("-", "_").replace(".", "_")


class Instrument:
    """For the channel `voltage`: `set_voltage(5)`, `measure_voltage()`, or the attribute itself."""

    _rig: Rig
    _name: str
    _channels: dict[str, bool]

    def __init__(self, rig: Rig, name: str, channels: dict[str, bool]) -> None:
        vars(self).update(_rig=rig, _name=name, _channels=channels)

    def __repr__(self) -> str:
        return f"<instrument {self._name}: {', '.join(self._channels)}>"

    def set(self, channel: str, value: float | bool) -> None:
        __tracebackhide__ = True
        self._rig.call("channel_set", channel=f"{self._name}.{channel}", value=value)

    def read(self, channel: str) -> Reading:
        __tracebackhide__ = True
        return read_channel(self._rig, f"{self._name}.{channel}")

    def _channel_for(self, verb: str, quantity: str) -> str | None:
        quantities = (quantity, quantity.removeprefix("dc_"))
        names = (
            form.format(quantity) for quantity in quantities for form in _CHANNELS.get(verb, ())
        )
        found = [name for name in names if name in self._channels]
        # A supply's `current` is a reading, so `set_current` means its limit.
        return min(
            found,
            key=lambda channel: self._channels[channel] == (verb in ("set", "get")),
            default=None,
        )

    def _lacks(self, name: str) -> AttributeError:
        return AttributeError(
            f"{self._name} has no `{name}`. Its channels are {', '.join(self._channels)}, each with"
            " set_CHANNEL and measure_CHANNEL; its profile can add more, and no client sends SCPI"
        )

    def __getattr__(self, name: str) -> Any:
        __tracebackhide__ = True
        if name.startswith("_"):
            raise AttributeError(name)
        if name in self._channels:
            return self.read(name)
        if name in _SWITCHES and "on" in self._channels:
            return functools.partial(self.set, "on", _SWITCHES[name])
        verb, _, quantity = name.partition("_")
        if channel := self._channel_for(verb, quantity):
            return functools.partial(self.set if verb == "set" else self.read, channel)
        raise self._lacks(name)

    def __setattr__(self, name: str, value: Any) -> None:
        __tracebackhide__ = True
        if name not in self._channels:
            raise self._lacks(name)
        self.set(name, value)


class Instruments(dict[str, Instrument]):
    def __init__(self, rig: Rig) -> None:
        super().__init__(
            {device: Instrument(rig, device, parts) for device, parts in devices_of(rig).items()}
        )

    def __missing__(self, name: str) -> Instrument:
        __tracebackhide__ = True
        for device, instrument in self.items():
            if fixture_name(device) == name:
                return instrument
        summary = f"`{name}` is neither a fixture nor an instrument of the rig"
        raise failure("unknown_resource", summary, f"the rig has: {', '.join(self) or 'none'}")
