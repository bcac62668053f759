#!/usr/bin/env python3
"""A test adapter that simulates a 10 kΩ NTC thermistor between a 10 kΩ pull-up and ground.

It speaks the protocol of docs/reference/bridge-protocol.md, and is meant to be copied for real hardware.
"""

import json
import math
import sys
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

NOMINAL_OHMS = 10_000.0
NOMINAL_KELVIN = 298.15
BETA_KELVIN = 3950.0
ZERO_CELSIUS = 273.15
PULL_UP_OHMS = 10_000.0
SUPPLY_VOLTS = 3.3
# JSON has no infinity.
OPEN_OHMS = 1e9
FAULTS = ("open", "short_to_gnd", "short_to_vcc")
UNITS = {"temperature": "degC", "resistance": "ohm", "voltage": "V"}


class RequestError(Exception):
    def __init__(self, error_type: str, summary: str) -> None:
        super().__init__(summary)
        self.error_type = error_type


@dataclass
class Sensor:
    celsius: float = 25.0
    faults: set[str] = field(default_factory=set)

    def ohms(self) -> float:
        if "short_to_gnd" in self.faults:
            return 0.0
        if "open" in self.faults:
            return OPEN_OHMS
        kelvin = self.celsius + ZERO_CELSIUS
        return NOMINAL_OHMS * math.exp(BETA_KELVIN * (1 / kelvin - 1 / NOMINAL_KELVIN))

    def volts(self) -> float:
        if "short_to_vcc" in self.faults:
            return SUPPLY_VOLTS
        return SUPPLY_VOLTS * self.ohms() / (self.ohms() + PULL_UP_OHMS)

    def measure(self, channel: str) -> Json:
        values = {"temperature": self.celsius, "resistance": self.ohms(), "voltage": self.volts()}
        if channel not in values:
            raise RequestError("unknown_channel", f"there is no channel {channel}")
        return {"value": round(values[channel], 4), "unit": UNITS[channel]}

    def set_value(self, channel: str, value: float) -> Json:
        if channel != "temperature":
            raise RequestError("unknown_channel", f"{channel} cannot be set")
        if not -100 <= value <= 300:
            raise RequestError("out_of_range", "the model holds from -100 to 300 degC")
        self.celsius = value
        return self.measure(channel)

    def handle(self, method: str, params: Json) -> Json:
        if method == "set_value":
            return self.set_value(params["channel"], params["value"])
        if method == "measure":
            return self.measure(params["channel"])
        if method == "inject_fault":
            if params["fault"] not in FAULTS:
                raise RequestError("unknown_fault", f"there is no fault {params['fault']}")
            self.faults.add(params["fault"])
        elif method == "clear_fault":
            self.faults -= {params["fault"]} if "fault" in params else set(FAULTS)
        elif method not in ("open", "close"):
            raise RequestError("unknown_method", f"there is no method {method}")
        return {}


def main() -> None:
    sensor = Sensor()
    for line in sys.stdin:
        request = json.loads(line)
        try:
            result = {"ok": True, **sensor.handle(request["method"], request["params"])}
        except RequestError as error:
            result = {"ok": False, "error_type": error.error_type, "summary": str(error)}
        print(json.dumps({"id": request["id"], "result": result}), flush=True)
        if request["method"] == "close":
            return


if __name__ == "__main__":
    main()
