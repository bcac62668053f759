"""The library for Robot Framework: `Library    rigd.robot.RigLibrary`."""

from __future__ import annotations

import contextlib
import importlib
import json
from typing import Any

from ._bench import Address
from ._cleanup import stop_job
from ._errors import BlockedError
from ._robot_run import EveryTest, Listener

_CRUCIHIL_FAULTS = ("can_dropout", "can_noise", "power_cycle", "gpio_stuck", "voltage_drop")
#: Arguments that stay text even if they look like a number.
_TEXTS = ("text", "data", "hex", "pattern", "until", "read_did", "write_did")


class RigLibrary:
    """CruciHiL's keywords, and every tool of rigd. The tests are reported to rigd as a run.

    With no argument it uses $RIGD_SOCKET, $RIGD_LAB or else the installed service. `rig` is a rig
    file for a private rigd, or `demo`. `wait` is how long to queue if the rig is leased.
    """

    ROBOT_LIBRARY_SCOPE = "GLOBAL"

    def __init__(
        self,
        rig: Any = None,
        socket: Any = None,
        ssh: Any = None,
        wait: Any = None,
        project: Any = None,
        lab: Any = None,
        bench: Any = None,
        on: Any = None,
    ) -> None:
        if EveryTest.started:
            self._listener: Listener = EveryTest.started
            return
        named = Address(socket, ssh, lab=lab, bench=bench, on=on) or Address.unless_handed_one(rig)
        self.ROBOT_LIBRARY_LISTENER = self._listener = Listener(named, wait, project)

    def set_signal(self, signal: str, value: Any) -> None:
        """Sets a signal that the rig sends to a number or a label."""
        with self._listener.rig() as rig:
            rig.sim._set(rig.rigd._signal(signal), _typed(value))

    def start_message(self, message: str) -> None:
        """Sends a message of the DBC cyclically, until the test ends."""
        with self._listener.rig() as rig:
            rig.sim.start(message)

    def stop_message(self, message: str) -> None:
        """Stops sending a message."""
        with self._listener.rig() as rig:
            rig.sim.stop(message)

    def expect_signal(
        self, signal: str, min: Any = None, max: Any = None, timeout: Any = 1.0, own: bool = False
    ) -> float | None:
        """Fails unless a frame with a value from `min` to `max` comes in time. Returns the value.

        The rig's own frames count only with `own=True`.
        """
        timeout = _seconds(timeout)
        with self._listener.rig() as rig:
            if min is None and max is None:
                return rig.rigd.expect(signal, lambda _: True, within=timeout, own=own)["value"]
            least, most = _typed(min), _typed(max)
            return rig.rigd.expect(signal, min=least, max=most, within=timeout, own=own)["value"]

    def rig_sleep(self, time: Any) -> None:
        """Lets time pass unjudged, such as `200ms`. Robot's own `Sleep` moves no deadline."""
        with self._listener.rig() as rig:
            rig.rigd.call("sleep", duration=_seconds(time))

    def inject_fault(self, fault_type: str, **params: Any) -> None:
        """Applies a fault of CruciHiL's or of `fault_inject`, until the test ends at the latest."""
        typed = {name: _typed(value) for name, value in params.items()}
        with self._listener.rig() as rig:
            is_ours = fault_type in ("power_cycle", "voltage_drop") and "rail" not in params
            if fault_type in _CRUCIHIL_FAULTS and not is_ours:
                rig.fault._begin(getattr(rig.fault, fault_type)(**typed))
            else:
                rig.rigd.call("fault_inject", typed, fault=fault_type)

    def clear_faults(self) -> None:
        """Ends all faults."""
        with self._listener.rig() as rig:
            for job in rig.rigd.rig_status()["jobs"]:
                if job["kind"] == "fault":
                    stop_job(rig.rigd, job["id"])

    def require_rig_healthy(self) -> None:
        """Blocks the test if a bus, port, channel, adapter or target has a problem."""
        with self._listener.rig() as rig:
            status = rig.rigd.call("rig_status")
            kinds = ("buses", "ports", "channels", "adapters", "targets")
            problems = [
                resource["problem"]
                for kind in kinds
                for resource in status[kind]
                if resource.get("problem")
            ]
            if problems:
                raise BlockedError(
                    "; ".join(f"{problem['what']} ({problem['remedy']})" for problem in problems)
                )

    def block_test(self, reason: str) -> None:
        """Fails the test, with the status `blocked` in rigd's history."""
        with self._listener.rig():
            raise BlockedError(reason)

    def disconnect_rig(self) -> None:
        """Undoes all that was done to the rig. The lease and the run last until Robot ends."""
        self._listener.restore_all()

    def call_tool(self, tool: str, **arguments: Any) -> dict[str, Any]:
        """Calls any tool of rigd, and returns its result: `Call Tool  uart_write  text=help\\n`."""
        with self._listener.rig() as rig:
            texts = (*_TEXTS, "value") if tool == "uds_request" else _TEXTS
            typed = {
                name: value if name in texts else _typed(value) for name, value in arguments.items()
            }
            return rig.rigd.call(tool, typed)


def _seconds(time: Any) -> Any:
    """Takes Robot's own ways to write a time, such as `1 min 30 s`. rigd judges any other."""
    with contextlib.suppress(ValueError):
        return importlib.import_module("robot.utils").timestr_to_secs(time, round_to=6)
    return time


def _typed(value: Any) -> Any:
    """Robot passes text, where a number or a switch is meant."""
    if not isinstance(value, str):
        return value
    if value.lower() in ("true", "false"):
        return value.lower() == "true"
    for parse in (lambda text: int(text, 0), json.loads):
        with contextlib.suppress(ValueError):
            return parse(value)
    return value
