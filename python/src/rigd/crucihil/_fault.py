"""`rig.fault`, which describes and injects faults."""

from __future__ import annotations

import contextlib
import time
from collections.abc import AsyncIterator, Mapping
from typing import Any

from .._cleanup import is_running, stop_job
from .._errors import BlockedError, RigError, status_of
from .._times import LONGEST
from ._awaiting import in_thread
from ._context import Part
from ._models import FaultDescriptor


class Fault(Part):
    _name = "fault"

    def can_dropout(
        self, arb_id: int, duration: float, interface: str | None = None
    ) -> FaultDescriptor:
        params = {"arb_id": arb_id, "duration": duration, "interface": interface}
        return self._describe("can_dropout", params)

    def can_noise(
        self, arb_id: int, bit_error_rate: float = 0.01, interface: str | None = None
    ) -> FaultDescriptor:
        """One bit of each frame is flipped, at any rate above 0."""
        params = {"arb_id": arb_id, "bit_error_rate": bit_error_rate, "interface": interface}
        return self._describe("can_noise", params)

    def power_cycle(self, rail: str, off_duration: float = 0.1) -> FaultDescriptor:
        """It is over before the block of `inject` begins."""
        return self._describe("power_cycle", {"rail": rail, "off_duration": off_duration})

    def gpio_stuck(self, pin: str, level: bool, duration: float) -> FaultDescriptor:
        return self._describe("gpio_stuck", {"pin": pin, "level": level, "duration": duration})

    def voltage_drop(self, rail: str, voltage: float, duration: float) -> FaultDescriptor:
        params = {"rail": rail, "voltage": voltage, "duration": duration}
        return self._describe("voltage_drop", params)

    def inject(
        self, descriptor: FaultDescriptor
    ) -> contextlib.AbstractAsyncContextManager[FaultDescriptor]:
        """The fault ends with its duration or with the block, whichever is first."""
        self._forget(descriptor)
        self._context.uninjected.append(descriptor)
        return self._injected(descriptor)

    def _describe(self, kind: str, params: dict[str, Any]) -> FaultDescriptor:
        descriptor = FaultDescriptor(kind, params)
        self._context.uninjected.append(descriptor)
        return descriptor

    def _forget(self, descriptor: FaultDescriptor) -> None:
        waiting = self._context.uninjected
        waiting[:] = [other for other in waiting if other is not descriptor]

    @contextlib.asynccontextmanager
    async def _injected(self, descriptor: FaultDescriptor) -> AsyncIterator[FaultDescriptor]:
        job = await in_thread(lambda: self._begin(descriptor))
        try:
            yield descriptor
        finally:
            if job is not None:
                await in_thread(lambda: stop_job(self._client, job))
            descriptor.ended_at = time.monotonic()

    def _begin(self, descriptor: FaultDescriptor) -> int | None:
        self._forget(descriptor)
        descriptor.started_at = time.monotonic()
        try:
            return self._apply(descriptor.fault_type, descriptor.params)
        except RigError as error:
            if status_of(error) == "blocked":
                raise BlockedError(f"{descriptor.fault_type}: {error}") from None
            raise

    def _apply(self, kind: str, params: Mapping[str, Any]) -> int | None:
        duration = params.get("duration", LONGEST)
        if kind == "power_cycle":
            self._cycle(f"{params['rail']}.on", params.get("off_duration", 0.1))
            return None
        if kind == "can_noise" and not params.get("bit_error_rate", 1):
            return None
        if kind in ("can_dropout", "can_noise"):
            fault = "dropout" if kind == "can_dropout" else "bit_noise"
            place = self._message(params["arb_id"], params.get("interface"))
            if kind == "can_noise":
                place = {**place, "bit_error_rate": params.get("bit_error_rate", 0.01)}
        elif kind == "gpio_stuck":
            fault, place = "stuck_gpio", {"channel": params["pin"], "value": bool(params["level"])}
        elif kind == "voltage_drop":
            fault, place = (
                kind,
                {"channel": f"{params['rail']}.voltage", "value": params["voltage"]},
            )
        else:
            raise ValueError(f"there is no fault {kind!r}")
        return self._client.fault_inject(fault, duration=duration, **place)["job"]

    def _cycle(self, rail: str, off_for: float) -> None:
        # A `channel_read` would count as something that the test has read.
        channels = self._client.rig_status()["channels"]
        if any(channel["name"] == rail and channel["value"] is False for channel in channels):
            time.sleep(off_for)
            self._client.channel_set(rail, True)
            return
        job = self._client.fault_inject("power_cycle", channel=rail, duration=off_for)["job"]
        time.sleep(off_for)
        while is_running(self._client, job):
            time.sleep(0.002)

    def _message(self, arb_id: int, interface: str | None) -> dict[str, Any]:
        for found in self._client._signals(search=f"{arb_id:#x}", bus=interface):
            if int(found["message_id"], 16) == arb_id:
                return {"message": found["message_name"], "bus": found["bus"]}
        raise BlockedError(
            f"no DBC has id 0x{arb_id:X}, so the rig sends no such message to disturb"
        )
