"""HardCI's tools, as its pytest fixture offers them."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from typing import Any

from ._connection import Connection
from ._errors import failure
from ._programs import Program
from ._rig import Rig

_SESSIONS = {"adapter": "adapter_id", "com": "port_id", "can": "bus_id"}


class HardCI:
    def __init__(self, rig: Rig, root: str) -> None:
        # The import names the config's allowed roots and flash address in a line for hilctl.
        advice = shlex.split(rig._bench.imported.get("next", [""])[-1])
        options = advice[advice.index("--dialect") + 2 :] if "--dialect" in advice else []
        serve = [*rig._bench.options, "mcp", "--dialect=hardci", *options]
        program = Program("hilctl", serve, lease=rig._token, cwd=root)
        self._connection = Connection.to_program(program)
        self._sessions: dict[tuple[str, str], None] = {}

    def call(self, tool_name: str, arguments: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """The result, also if that is a failure: look at its `ok`."""
        result = self._connection.call(tool_name, arguments or {})
        for kind, key in _SESSIONS.items():
            if tool_name == f"hardci_{kind}_session_start" and result["ok"]:
                self._sessions[kind, result[key]] = None
        return result

    def _stop_sessions(self) -> None:
        sessions, self._sessions = self._sessions, {}
        results = [
            self.call(f"hardci_{kind}_session_stop", {_SESSIONS[kind]: name})
            for kind, name in sessions
        ]
        for result in results:
            if not result["ok"]:
                causes = result.get("likely_causes", ())
                raise failure(result["error_type"], result["summary"], *causes)

    def _close(self) -> None:
        self._connection.close()
