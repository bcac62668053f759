"""A lease that renews itself."""

from __future__ import annotations

import getpass
import os
import socket
import sys
import threading
from collections.abc import Callable, Mapping
from typing import Any

from ._errors import RigError
from ._times import seconds
from ._token import Token

#: How long the lease outlasts a process that is killed or cut off.
USUAL_TTL = "15s"
_HOLDER_CHARACTERS = 200


def holder_doing(what: str | None = None) -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # A container's uid may have no name.
        user = f"uid {os.getuid()}"
    what = what or os.path.basename(sys.argv[0]) or "python"
    return f"{user}@{socket.gethostname()}: {what}"[:_HOLDER_CHARACTERS]


def inherited_token() -> str | None:
    """The token that whoever started this process has handed down."""
    return Token(os.environ["RIGD_LEASE"]) if os.environ.get("RIGD_LEASE") else None


class Lease:
    """`Rig.lease` returns this. Use it in a `with`, or call `release`."""

    def __init__(
        self,
        call: Callable[[str, Mapping[str, Any]], dict[str, Any]],
        forget: Callable[[], None],
        *,
        holder: str,
        ttl: str | float,
        wait: str | float | None,
        held: str | None,
    ) -> None:
        self._call, self._forget, self._holder = call, forget, holder
        self._over = threading.Event()
        #: Whether it was held already. It then stays with whoever took it.
        self.borrowed = held is not None
        asked = {"lease": held} if held else {"ttl": ttl, "wait": wait}
        granted = call("lease_acquire", {"holder": holder, **asked})
        self.token: str = granted["lease"]
        #: An output that could not be made safe before the lease began.
        self.problem: dict[str, str] | None = granted["problem"]
        if not self.borrowed:
            period = seconds("ttl", ttl) / 4
            threading.Thread(target=self._keep, args=[period], name="lease", daemon=True).start()

    def __enter__(self) -> Lease:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def release(self) -> None:
        """Returns once the rig is safe. Raises if the lease was lost meanwhile."""
        if self._over.is_set():
            return
        self._over.set()
        if self.borrowed:
            self.renew()
            return
        try:
            self._call("lease_release", {"lease": self.token})
        finally:
            self._forget()

    def renew(self) -> None:
        """Raises if the lease has been lost."""
        self._call("lease_acquire", {"holder": self._holder, "lease": self.token})

    def _keep(self, period: float) -> None:
        while not self._over.wait(period):
            try:
                self.renew()
            except RigError as error:
                # The void token stays, so that the next driving call fails and drives nothing.
                if error.error_type in ("lease_expired", "rig_leased", "daemon_unreachable"):
                    return
