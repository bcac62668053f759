"""Which bench is meant, and how calls get to it."""

from __future__ import annotations

import contextlib
import os
import re
import tempfile
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ._connection import Connection, encode
from ._errors import error_of, failure
from ._programs import Program, hilctl_json
from .tools import CLIENT_SIDE

DEFAULT_SOCKET = "/run/rigd/rigd.sock"
_RIG_FILE_BYTES = 1 << 20


@dataclass(frozen=True)
class Address:
    """hilctl's options of the same names."""

    socket: str | None = None
    ssh: str | None = None
    rig: str | None = None
    lab: str | None = None
    bench: str | None = None
    on: str | None = None
    #: Whether the instruments of a station file are imported as virtual ones.
    virtual: bool = False

    def __post_init__(self) -> None:
        if self.rig and (self.socket or self.ssh):
            summary = "a rig file starts a private rigd, so it cannot go with a socket or ssh"
            raise failure("invalid_argument", summary, "give only one of them")
        if self.in_lab and (self.socket or self.ssh or self.rig):
            summary = "a bench of a lab cannot go with a socket, ssh or a rig file"
            raise failure("invalid_argument", summary, "give only one of them")

    def __bool__(self) -> bool:
        return bool(self.socket or self.ssh or self.rig or self.in_lab)

    @property
    def in_lab(self) -> bool:
        """hilctl takes from the environment the lab and the bench that are not given."""
        return bool(self.lab or self.bench or self.on)

    @property
    def remote_options(self) -> list[str]:
        """The options with which hilctl reaches a bench that has no socket here."""
        if not (self.ssh or self.in_lab):
            return []
        lab = self.lab and os.path.abspath(self.lab)
        named = {"ssh": self.ssh, "socket": self.socket, "lab": lab, "bench": self.bench}
        return [f"--{option}={value}" for option, value in named.items() if value]

    def picked(self, wait: str | float | None = None) -> Address:
        """Has the lab pick a bench that matches `on`, unless one is named or was handed down."""
        handed = os.environ.get("RIGD_BENCH") and (not self.on or os.environ.get("RIGD_LEASE"))
        if not self.in_lab or self.bench or handed:
            return self
        command = [*self.remote_options, "call", "pick_bench", "-"]
        result = hilctl_json(command, stdin=encode({"on": self.on, "wait": wait}))
        if not result["ok"]:
            raise error_of(result)
        return replace(self, bench=result["bench"])

    @classmethod
    def of_environment(cls) -> Address:
        socket = os.environ.get("RIGD_SOCKET")
        return cls(socket=socket) if socket else cls(lab=os.environ.get("RIGD_LAB") or None)

    @classmethod
    def of_service(cls) -> Address:
        """The installed rigd, if there is one. Its folder shows to accounts that may not enter."""
        installed = os.path.lexists(os.path.dirname(DEFAULT_SOCKET))
        return cls(socket=DEFAULT_SOCKET if installed else None)

    @classmethod
    def unless_handed_one(cls, rig: str | None) -> Address:
        """A rig file that a test names gives way to the bench that hilctl has leased for it."""
        handed = cls.of_environment()
        return handed if handed and os.environ.get("RIGD_LEASE") else cls(rig=rig)


class Bench:
    """A connection to one rigd, through which calls go directly or by way of hilctl."""

    def __init__(self, address: Address) -> None:
        address = (address or Address.of_environment()).picked()
        self.options = address.remote_options
        self._remote = bool(self.options)
        #: What `hilctl import` said, if the rig file was another product's.
        self.imported: dict[str, Any] = {}
        with contextlib.ExitStack() as stack:
            if self._remote:
                # The caller is the user's own program, so it may name any file.
                serve = [*self.options, "mcp", "--root=/", "--lease-idle=24h"]
                self._connection = Connection.to_program(Program("hilctl", serve))
            else:
                socket = address.socket or DEFAULT_SOCKET
                if address.rig:
                    socket = self._start(address.rig, address.virtual, stack)
                self.options = [f"--socket={os.path.abspath(socket)}"]
                self._connection = Connection.to_socket(socket)
            stack.callback(self._connection.close)
            self.close = stack.pop_all().close

    def call(self, tool: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        if self._remote or not _needs_hilctl(tool, arguments):
            return self._connection.call(tool, arguments)
        # In the environment, the token does not show in the list of processes.
        others = {name: value for name, value in arguments.items() if name != "lease"}
        command = [*self.options, "call", tool, "-"]
        return hilctl_json(command, stdin=encode(others), lease=arguments.get("lease"))

    def _start(self, rig: str, virtual: bool, stack: contextlib.ExitStack) -> str:
        if _is_foreign(rig):
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="rigd-"))
            rig = self._import(rig, os.path.join(folder, "rig.toml"), virtual)
        rigd = Program("rigd", ["--private", f"--rig={rig}"])
        stack.callback(rigd.stop)
        lines = rigd.lines()
        socket = next(lines, b"")
        if not socket:
            raise rigd.why_ended()
        return os.fsdecode(socket.rstrip(b"\n"))

    def _import(self, source: str, rig: str, virtual: bool) -> str:
        # A config of HardCI's has no place for bounds.
        options = [f"--output={rig}", "--unbounded", *(["--virtual"] if virtual else [])]
        self.imported = hilctl_json(["import", *options, "--", source])
        if not self.imported["ok"]:
            raise error_of(self.imported)
        for lost in self.imported.get("lost_restrictions", ()):
            warnings.warn(f"{source}: {lost}", stacklevel=1)
        return rig


def _needs_hilctl(tool: str, arguments: Mapping[str, Any]) -> bool:
    """Whether the call involves the user's files or settings, which rigd never sees."""
    if tool == "run_test_suite":
        firmware = str(arguments.get("firmware", ""))
        local_firmware = bool(firmware) and not re.fullmatch("[0-9a-fA-F]{64}", firmware)
        return local_firmware or ("suite_path" in arguments and "files" not in arguments)
    if tool == "measure":
        return any(
            isinstance(arguments.get(key), (str, os.PathLike)) for key in ("product", "part")
        )
    return tool in CLIENT_SIDE or "path" in arguments


def _is_foreign(rig: str) -> bool:
    """Whether the file is HardCI's config, Litmus's station or CruciHiL's rig TOML."""
    if Path(rig).suffix.lower() in (".yaml", ".yml"):
        return True
    if not os.path.isfile(rig) or not os.access(rig, os.R_OK):
        return False
    with open(rig, encoding="utf-8-sig", errors="replace") as file:
        return bool(
            re.search(r"^[ \t]*\[[ \t]*rig[ \t]*[].]", file.read(_RIG_FILE_BYTES), re.MULTILINE)
        )
