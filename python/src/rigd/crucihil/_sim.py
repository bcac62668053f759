"""`rig.sim`, CruciHiL's name for the restbus."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Mapping
from typing import Any

from .._errors import RigError
from ._awaiting import awaited, in_thread
from ._context import Context, Part
from ._models import MessageStatus, SimStatus

#: CruciHiL's period for a message to which the DBC gives none.
_PERIOD = 0.01


class Sim(Part):
    _name = "sim"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        # rigd forgets a message's values when it is stopped, and CruciHiL does not.
        self._values: dict[str, dict[str, Any]] = {}

    @awaited
    def set(self, signal: str, value: float) -> None:
        """It starts the message, unless this test has stopped it."""
        self._set(self._client._signal(signal), value)

    @contextlib.asynccontextmanager
    async def override(self, signal: str, value: float) -> AsyncIterator[None]:
        found = await in_thread(lambda: self._client._signal(signal))
        before = self._values_of(found).get(found["signal_name"], found["start_value"])
        await in_thread(lambda: self._set(found, value))
        try:
            yield
        finally:
            await in_thread(lambda: self._set(found, before))

    def start(self, message: str) -> None:
        found = self._context.message(message)
        self._context.stopped.discard(found["message_name"])
        if found["message_name"] not in self._running():
            self._start(found, self._values_of(found))

    def stop(self, message: str) -> None:
        found = self._context.message(message)
        self._context.stopped.add(found["message_name"])
        if bus := self._running().get(found["message_name"]):
            self._client.job_stop(message=found["message_name"], bus=bus)

    def start_all(self) -> None:
        """Starts the messages that have a cycle time, and that no virtual ECU sends."""
        self._context.stopped.clear()
        messages = self._messages()
        for bus in sorted(
            {message["bus"] for message in messages.values() if "cycle_time" in message}
        ):
            started = self._client.sim_start(all_but=[], bus=bus)["messages"]
            for name in started:
                for signal, value in self._values.get(name, {}).items():
                    self._client.signal_set(f"{name}.{signal}", value, bus=bus)

    def status(self) -> SimStatus:
        """`last_tx` and `tx_count` are of the present test."""
        running, messages = self._running(), self._messages()
        sent: dict[str | None, list[float]] = {}
        for bus in {message["bus"] for message in messages.values()}:
            for frame in self._context.frames(bus, self._context.began)[0]:
                if frame["direction"] == "tx":
                    sent.setdefault(frame.get("message"), []).append(frame["timestamp"])
        statuses = [
            MessageStatus(
                name,
                active=name in running,
                period_ms=1000 * found.get("cycle_time", _PERIOD),
                last_tx=max(sent.get(name, ()), default=None),
                tx_count=len(sent.get(name, ())),
            )
            for name, found in messages.items()
        ]
        return SimStatus(statuses, sum(1 for _ in self._client._signals()), len(running))

    def _learn(self, action: Mapping[str, Any]) -> None:
        """Takes over what a step of the manifest has set, from its entry in the audit trail."""
        arguments = action["arguments"]
        if action["tool"] == "signal_set" and action["outcome"] == "allowed":
            with contextlib.suppress(RigError):
                found = self._client._signal(arguments["signal"], arguments.get("bus"))
                self._values_of(found)[found["signal_name"]] = arguments["value"]

    def _set(self, found: Mapping[str, Any], value: object) -> None:
        message, name = found["message_name"], found["signal_name"]
        value = int(value) if isinstance(value, bool) else value
        if message in self._running():
            self._client.call("signal_set", signal=f"{message}.{name}", value=value)
        elif message not in self._context.stopped:
            self._start(found, {**self._values_of(found), name: value})
        self._values_of(found)[name] = value

    def _start(self, found: Mapping[str, Any], values: Mapping[str, Any]) -> None:
        period = None if "cycle_time" in found else _PERIOD
        self._client.sim_start(
            message=found["message_name"], bus=found["bus"], period=period, signals=values
        )

    def _values_of(self, found: Mapping[str, Any]) -> dict[str, Any]:
        return self._values.setdefault(found["message_name"], {})

    def _running(self) -> dict[str, str]:
        jobs = self._client.rig_status()["restbus"]
        return {message: job["bus"] for job in jobs for message in job["messages"]}

    def _messages(self) -> dict[str, dict[str, Any]]:
        return {signal["message_name"]: signal for signal in self._client._signals()}
