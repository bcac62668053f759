"""CruciHiL's `Rig`."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import NoReturn

from .. import _rig
from .._bench import Address
from .._errors import BlockedError, Status
from ._awaiting import in_thread
from ._can import Can
from ._context import Context
from ._ecu import Ecus
from ._fault import Fault
from ._sim import Sim


@dataclass(frozen=True)
class Config:
    name: str


class Rig:
    """A test is given one. A script makes its own: `async with Rig.from_toml(path) as rig`."""

    can: Can
    sim: Sim
    fault: Fault
    ecu: Ecus
    config: Config

    def __init__(self, address: Address) -> None:
        self._address = address

    @classmethod
    def from_toml(cls, path: str | os.PathLike[str]) -> Rig:
        """Opens a rig file or CruciHiL's rig TOML, or under `hilctl run` the run's rig."""
        return cls(Address.unless_handed_one(os.fspath(path)))

    @property
    def rigd(self) -> _rig.Rig:
        """rigd's own client, on the same lease, for serial ports, power and all the rest."""
        return self._context.client

    @property
    def bus(self) -> NoReturn:
        raise BlockedError("rigd has no custom buses, so there is no `rig.bus`")

    async def connect(self) -> None:
        def open_it() -> None:
            client = _rig.Rig(self._address)
            try:
                client.lease()
                self._attach(client)
            except BaseException:
                client.close()
                raise

        await in_thread(open_it)

    async def disconnect(self) -> None:
        await in_thread(self._context.client.close)

    async def __aenter__(self) -> Rig:
        await self.connect()
        return self

    async def __aexit__(self, kind: object, *_: object) -> None:
        await self.disconnect()
        if kind is None and (overlooked := self._overlooked()):
            raise AssertionError("\n".join(problem for _, problem in overlooked))

    @classmethod
    def _on(cls, client: _rig.Rig) -> Rig:
        rig = cls(Address())
        rig._attach(client)
        return rig

    def _attach(self, client: _rig.Rig) -> None:
        context = self._context = Context(client)
        self.can, self.sim = Can(context), Sim(context)
        self.fault, self.ecu = Fault(context), Ecus(context)
        self.config = Config(client.rig_status()["name"])

    def _overlooked(self) -> list[tuple[Status, str]]:
        return self._context.overlooked()
