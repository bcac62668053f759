"""The python-can interface `rigd`. python-can finds it by an entry point."""

from __future__ import annotations

import collections
import contextlib
import os
import threading
from collections.abc import Iterator, Mapping
from typing import Any

import can

from ._errors import RigError
from ._rig import Rig, connect

# These are the limits of `can_read`, or within them.
_FRAMES_PER_READ = 2000
_MOST_FILTERS = 512
# A wait is cut into pieces, so that `set_filters` and `shutdown` are soon noticed.
_LONGEST_WAIT = 0.5
_ID_BITS = 0x1FFFFFFF
_STATES = {"error_passive": can.BusState.PASSIVE, "bus_off": can.BusState.ERROR}


class GapError(can.CanOperationError):
    """Frames may be missing here. The next `recv` goes on after the gap."""

    def __init__(self, gap: Mapping[str, Any]) -> None:
        lost = "frames may have been" if gap["lost"] is None else f"{gap['lost']} frames were"
        super().__init__(f"{lost} lost on {gap['resource']} ({gap['cause']})")
        self.gap = dict(gap)


class _Echoes:
    """Tells our own frames from those of the rig's other senders, by counting each content."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._awaited: collections.Counter[object] = collections.Counter()
        self._under_way: collections.Counter[object] = collections.Counter()
        #: Those of the awaited that were on the bus before the present read began.
        self._due: collections.Counter[object] = collections.Counter()

    @contextlib.contextmanager
    def sending(self, message: can.Message) -> Iterator[None]:
        content = _content_of(message)
        with self._lock:
            self._awaited[content] += 1
            self._under_way[content] += 1
        try:
            yield
        except can.CanError:
            with self._lock:
                _take_one(self._awaited, content)
            raise
        finally:
            with self._lock:
                _take_one(self._under_way, content)

    def begin_read(self) -> None:
        with self._lock:
            self._due = self._awaited - self._under_way

    def take(self, message: can.Message) -> bool:
        """Returns whether the frame is ours."""
        content = _content_of(message)
        with self._lock:
            _take_one(self._due, content)
            return _take_one(self._awaited, content)

    def reach_present(self) -> None:
        """Forgets the echoes that a filter or a gap hid, lest another's frame be taken for one."""
        with self._lock:
            self._awaited -= self._due


class RigdBus(can.BusABC):
    """A bus of a bench, named as in its rig file.

    The bench is chosen as by `rigd.connect`. `rig` may also be an open `Rig`, such as pytest's
    fixture, whose lease is then used.
    """

    def __init__(
        self,
        channel: str,
        can_filters: can.typechecking.CanFilters | None = None,
        *,
        socket: str | os.PathLike[str] | None = None,
        ssh: str | None = None,
        rig: Rig | str | os.PathLike[str] | None = None,
        lab: str | os.PathLike[str] | None = None,
        bench: str | None = None,
        on: str | None = None,
        receive_own_messages: bool = False,
        **settings: Any,
    ) -> None:
        self.channel = str(channel)
        self.channel_info = f"rigd bus {self.channel}"
        self._receives_own = receive_own_messages
        self._ids: list[str] = []
        self._reading = threading.Lock()
        self._unread: collections.deque[can.Message | GapError] = collections.deque()
        self._echoes = _Echoes()
        with contextlib.ExitStack() as stack:
            try:
                if not isinstance(rig, Rig):
                    rig = connect(socket, ssh=ssh, rig=rig, lab=lab, bench=bench, on=on)
                    stack.callback(rig.close)
                self._rig = rig
                self._cursor, bus = self._status()
            except RigError as error:
                raise can.CanInitializationError(str(error)) from error
            for key in ("bitrate", "data_bitrate"):
                if settings.get(key) and bus[key] and settings[key] != bus[key]:
                    raise can.CanInitializationError(
                        f"{self.channel} has the {key} {bus[key]}, not {settings[key]}; "
                        "only the rig file sets it"
                    )
            if bus["fd"]:
                self._can_protocol = can.CanProtocol.CAN_FD
            super().__init__(self.channel, can_filters)
            self._close = stack.pop_all().close

    @property
    def state(self) -> can.BusState:
        return _STATES.get(self._status()[1]["state"], can.BusState.ACTIVE)

    @state.setter
    def state(self, _: can.BusState) -> None:
        raise NotImplementedError("only the rig file sets a bus up")

    def send(self, msg: can.Message, timeout: float | None = None) -> None:
        """Returns once the frame has been seen on the bus."""
        if msg.is_error_frame:
            raise can.CanOperationError("rigd cannot send an error frame")
        with self._echoes.sending(msg):
            self._send(msg, timeout)

    def _send(self, msg: can.Message, timeout: float | None) -> None:
        try:
            self._rig.can_send(
                self.channel,
                id=msg.arbitration_id,
                data=bytes(msg.data).ljust(_padded_length(msg), b"\0").hex(),
                extended=bool(msg.is_extended_id),
                fd=bool(msg.is_fd),
                brs=bool(msg.is_fd and msg.bitrate_switch),
                remote=bool(msg.is_remote_frame),
                dlc=msg.dlc if msg.is_remote_frame else None,
                # A script's timeout is for a place in a queue, and this one for the whole way.
                timeout=timeout if timeout and timeout > 1 else None,
            )
        except RigError as error:
            raise can.CanOperationError(str(error)) from error

    def shutdown(self) -> None:
        if not self._is_shutdown:
            super().shutdown()
            self._close()

    def _apply_filters(self, filters: can.typechecking.CanFilters | None) -> None:
        # The bench leaves out most of what is not wanted, and python-can does the rest.
        masks = [(it["can_id"] & _ID_BITS, it["can_mask"] & _ID_BITS) for it in filters or ()]
        fits = len(masks) <= _MOST_FILTERS
        self._ids = [f"{number:#x}:{mask:#x}" for number, mask in masks] if fits else []

    def _recv_internal(self, timeout: float | None) -> tuple[can.Message | None, bool]:
        with self._reading:
            if not self._unread:
                self._read(_LONGEST_WAIT if timeout is None else min(timeout, _LONGEST_WAIT))
            item = self._unread.popleft() if self._unread else None
        if isinstance(item, GapError):
            raise item
        return item, False

    def _read(self, wait: float) -> None:
        """Reads until there is something for the script, or the present is reached."""
        more = True
        self._echoes.begin_read()
        while more and not self._unread:
            try:
                read = self._rig.call(
                    "can_read",
                    bus=self.channel,
                    cursor=self._cursor,
                    ids=self._ids,
                    limit=_FRAMES_PER_READ,
                    wait=round(wait, 6) if wait >= 0.001 else None,
                )
            except RigError as error:
                raise can.CanOperationError(str(error)) from error
            self._cursor, more = read["cursor"], read["truncated"]
            gaps = collections.deque(sorted(read["gaps"], key=lambda gap: gap["from"]))
            for frame in read["frames"]:
                while gaps and gaps[0]["from"] < frame["timestamp"]:
                    self._unread.append(GapError(gaps.popleft()))
                message = _message_of(frame)
                if frame["origin"] == "rig" and self._echoes.take(message):
                    message.is_rx = False
                if (message.is_rx or self._receives_own) and self._matches_filters(message):
                    self._unread.append(message)
            self._unread.extend(map(GapError, gaps))
        if not more:
            self._echoes.reach_present()

    def _status(self) -> tuple[int, dict[str, Any]]:
        status = self._rig.call("rig_status")
        buses = {bus["name"]: bus for bus in status["buses"]}
        if self.channel not in buses:
            known = ", ".join(buses) or "none"
            raise can.CanInitializationError(f"the rig has no bus {self.channel}; it has {known}")
        return status["cursor"], buses[self.channel]


def _take_one(counts: collections.Counter[object], content: object) -> bool:
    before = counts.pop(content, 0)
    if before > 1:
        counts[content] = before - 1
    return before > 0


def _content_of(message: can.Message) -> object:
    data = bytes(message.data).ljust(_padded_length(message), b"\0")
    return message.arbitration_id, message.is_extended_id, message.is_remote_frame, data


def _padded_length(message: can.Message) -> int:
    """FD has only some lengths above 8."""
    return can.util.dlc2len(can.util.len2dlc(len(message.data))) if message.is_fd else 0


def _message_of(frame: Mapping[str, Any]) -> can.Message:
    data = bytes.fromhex(frame["data"])
    return can.Message(
        timestamp=frame["timestamp"],
        channel=frame["channel"],
        arbitration_id=frame["id"],
        is_extended_id=frame["extended"],
        is_remote_frame=frame["remote"],
        is_error_frame=frame["error"],
        is_fd=frame["fd"],
        bitrate_switch=frame["brs"],
        error_state_indicator=frame.get("esi", False),
        dlc=frame["dlc"] if frame["remote"] else len(data),
        data=data,
    )
