"""`rig.ecu`, by UDS over CAN or DoIP."""

from __future__ import annotations

import os
import time
from pathlib import Path

from .._errors import ExpectationFailed, RigError
from ._awaiting import awaited
from ._context import Context, Part
from ._models import FlashError, FlashResult

_REQUEST_DOWNLOAD, _TRANSFER_DATA, _TRANSFER_EXIT, _ECU_RESET = 0x34, 0x36, 0x37, 0x11
_FOUR_BYTES_OF_ADDRESS_AND_SIZE = 0x44


class Ecus(Part):
    def __getattr__(self, name: str) -> Ecu:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def __getitem__(self, name: str) -> Ecu:
        return Ecu(self._context, name)


class Ecu(Part):
    def __init__(self, context: Context, name: str) -> None:
        super().__init__(context)
        self._ecu, self._name = name, f"ecu.{name}"

    @awaited
    def reset(self, reset_type: int = 1, timeout: float = 2.0) -> None:
        self._ask(bytes([_ECU_RESET, reset_type]), timeout)

    @awaited
    def flash(
        self,
        firmware_path: str | os.PathLike[str],
        memory_address: int = 0,
        compression: int = 0,
        encrypting: int = 0,
        block_size: int | None = None,
        timeout: float | None = None,
    ) -> FlashResult:
        """Downloads the file's bytes as they are. The ECU must be in a session that allows it."""
        try:
            image = Path(firmware_path).read_bytes()
        except OSError as cause:
            raise FlashError(f"cannot read {firmware_path}: {cause.strerror}") from None
        began = time.monotonic()
        head = [_REQUEST_DOWNLOAD, compression << 4 | encrypting, _FOUR_BYTES_OF_ADDRESS_AND_SIZE]
        extent = memory_address.to_bytes(4, "big") + len(image).to_bytes(4, "big")
        try:
            granted = self._ask(bytes(head) + extent, timeout)
            # The ECU's limit counts the service and the block's number too.
            size = max(1, block_size or int.from_bytes(granted[2:], "big") - 2)
            starts = range(0, len(image), size)
            for number, start in enumerate(starts, 1):
                block = image[start : start + size]
                self._ask(bytes([_TRANSFER_DATA, number % 256]) + block, timeout)
            self._ask(bytes([_TRANSFER_EXIT]), timeout)
        except RigError as refusal:
            if not isinstance(refusal, ExpectationFailed) and refusal.error_type != "doip_failed":
                raise
            return FlashResult(False, time.monotonic() - began, 0, 0, refusal.summary)
        return FlashResult(True, time.monotonic() - began, len(image), len(starts))

    def _ask(self, request: bytes, timeout: float | None) -> bytes:
        self._context.observed = True
        answer = self._client.uds_request(ecu=self._ecu, data=request, timeout=timeout)
        return bytes.fromhex(answer["data"])
