"""MCP as JSON lines, over a socket or a child's pipes. Any thread may call."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import queue
import socket
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

from ._errors import RigError, failure
from ._programs import Program
from ._token import Token

REQUEST_BYTES = 1 << 20
# A call may wait for hours, so it is silence in spite of a ping that shows a dead server.
PING_AFTER = 10.0
PING_TIMEOUT = 20.0
_POLL_INTERVAL = 0.1

#: Set when whoever wanted this thread's calls has stopped waiting for them.
abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def _plain(value: object) -> object:
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value).hex()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # numpy's numbers and arrays
        return value.tolist()
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"{value!r:.80} has no form in JSON")


class _Line(bytes):
    """A request. It has the lease's token, and so does not show among a frame's variables."""

    def __repr__(self) -> str:
        return f"<a request of {len(self)} bytes>"


def encode(message: object) -> bytes:
    try:
        line = _Line(
            json.dumps(message, default=_plain, allow_nan=False, ensure_ascii=False).encode(
                errors="replace"
            )
        )
    except (TypeError, ValueError) as cause:
        remedy = "give finite numbers, text, bytes, lists and dicts"
        raise failure("invalid_argument", f"cannot send the arguments: {cause}", remedy) from None
    if len(line) >= REQUEST_BYTES:
        summary = f"the request has {len(line)} bytes, and the limit is {REQUEST_BYTES}"
        raise failure("invalid_argument", summary, "give a large file as `path`")
    return line


class Connection:
    def __init__(
        self,
        lines: Iterable[bytes],
        write: Callable[[bytes], object],
        hang_up: Callable[[], None],
        why_ended: Callable[[], RigError],
    ) -> None:
        self._write, self._hang_up, self._why_ended = write, hang_up, why_ended
        self._ids = itertools.count(1)
        self._writing = threading.Lock()
        self._waiting: dict[int, queue.SimpleQueue[dict[str, Any] | None]] = {}
        self._lines_read = 0
        self._ended = False
        self._refusal: RigError | None = None
        threading.Thread(target=self._read, args=[lines], name="rigd", daemon=True).start()
        client = {"name": "rigd-python", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        try:
            self._request("initialize", hello)
            self._send({"method": "notifications/initialized"})
        except BaseException:
            self.close()
            raise

    @classmethod
    def to_socket(cls, path: str) -> Connection:
        stream = socket.socket(socket.AF_UNIX)
        try:
            stream.connect(path)
        except OSError as cause:
            stream.close()
            remedy = (
                "add this account to the group `rigd`, and log in again"
                if isinstance(cause, PermissionError)
                else "start rigd, or name its socket in $RIGD_SOCKET"
            )
            summary = f"cannot reach rigd at {path}: {cause.strerror or cause}"
            raise failure("daemon_unreachable", summary, remedy) from None

        def lines() -> Iterable[bytes]:
            with stream.makefile("rb") as reader:
                yield from reader

        def hang_up() -> None:
            with stream, contextlib.suppress(OSError):
                stream.shutdown(socket.SHUT_RDWR)

        summary = f"the connection to rigd at {path} has ended"
        remedy = "rigd was stopped or restarted, or the connection was closed: connect again"
        return cls(
            lines(), stream.sendall, hang_up, lambda: failure("daemon_unreachable", summary, remedy)
        )

    @classmethod
    def to_program(cls, program: Program) -> Connection:
        return cls(program.lines(), program.write, program.stop, program.why_ended)

    def call(self, tool: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The tool's result, also if that is a failure."""
        reply = self._request("tools/call", {"name": tool, "arguments": arguments})
        result: dict[str, Any] = reply["structuredContent"]
        if isinstance(result.get("lease"), str):
            result["lease"] = Token(result["lease"])
        return result

    def close(self) -> None:
        self._ended = True
        self._hang_up()

    def _request(self, method: str, params: Mapping[str, Any]) -> Any:
        number = next(self._ids)
        answers = self._waiting[number] = queue.SimpleQueue()
        try:
            _check_wanted()
            self._send({"id": number, "method": method, "params": params})
            try:
                answer = self._wait(answers)
            except BaseException:
                with contextlib.suppress(RigError):
                    cancel = {"method": "notifications/cancelled", "params": {"requestId": number}}
                    self._send(cancel)
                raise
        finally:
            del self._waiting[number]
        if "error" in answer:
            raise _protocol_error(answer["error"])
        return answer["result"]

    def _wait(self, answers: queue.SimpleQueue[dict[str, Any] | None]) -> dict[str, Any]:
        heard, since, pinged = self._lines_read, time.monotonic(), False
        while True:
            with contextlib.suppress(queue.Empty):
                answer = answers.get(timeout=_POLL_INTERVAL)
                if answer is None:
                    raise self._refusal or self._why_ended()
                return answer
            _check_wanted()
            now = time.monotonic()
            if heard != self._lines_read:
                heard, since, pinged = self._lines_read, now, False
            elif not pinged and now - since > PING_AFTER:
                self._send({"id": next(self._ids), "method": "ping"})
                since, pinged = now, True
            elif pinged and now - since > PING_TIMEOUT:
                summary = "rigd has stopped answering"
                self._refusal = failure("daemon_unreachable", summary, "see its log")
                self.close()
                raise self._refusal

    def _send(self, message: Mapping[str, Any]) -> None:
        line = _Line(encode({"jsonrpc": "2.0", **message}) + b"\n")
        if not self._ended:
            with self._writing, contextlib.suppress(OSError, ValueError):
                self._write(line)
                return
        raise self._refusal or self._why_ended()

    def _read(self, lines: Iterable[bytes]) -> None:
        with contextlib.suppress(OSError, ValueError, AttributeError):
            for line in lines:
                message = json.loads(line)
                self._lines_read += 1
                if "method" in message:
                    continue
                if message.get("id") is None and "error" in message:
                    # Nothing tells which request it refuses, so none may go on waiting.
                    self._refusal = _protocol_error(message["error"])
                    break
                if answers := self._waiting.get(message.get("id")):
                    answers.put(message)
        self._ended = True
        for answers in list(self._waiting.values()):
            answers.put(None)


def _check_wanted() -> None:
    flag = abandoned.get()
    if flag and flag.is_set():
        raise failure("cancelled", "the call was cancelled", "its task was cancelled")


def _protocol_error(error: Mapping[str, Any]) -> RigError:
    details = error.get("data")
    if isinstance(details, dict) and {"error_type", "summary"} <= details.keys():
        return RigError(details)
    remedy = "check the tool's name and arguments"
    return failure("invalid_argument", str(error.get("message")), remedy)
