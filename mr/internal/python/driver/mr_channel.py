"""The connection to the engine; see interpreter.go for the protocol."""

from __future__ import annotations

import _thread
import io
import marshal
import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, BinaryIO

# The kinds of frames, as in Go.
DONE, FAILURE, BATCH, ITEMS, NAMED_ITEMS, READ, REPEAT, PROGRESS = range(8)
PROGRESS_INTERVAL_SECONDS = 0.1


class Channel:
    def __init__(self, reader: BinaryIO) -> None:
        os.set_inheritable(reader.fileno(), False)
        self._reader = reader
        self._writer = open(reader.fileno(), "wb", 1 << 16, closefd=False)
        self._lock = _thread.RLock()

    def receive_message(self) -> Any:
        """Return the next message, or None if the engine has closed the connection."""
        try:
            size = int.from_bytes(self._reader.read(8), "little")
            return marshal.loads(self._reader.read(size))
        except (EOFError, ConnectionError):
            return None

    def send_frame(self, kind: int, payload: bytes = b"") -> None:
        try:
            with self._lock:
                self._writer.write((len(payload) << 8 | kind).to_bytes(8, "little"))
                self._writer.write(payload)
                if kind not in (BATCH, ITEMS, NAMED_ITEMS):
                    self._writer.flush()
        except ConnectionError:
            os._exit(1)

    def send_value(self, kind: int, value: Any) -> None:
        self.send_frame(kind, marshal.dumps(value, 2))

    def request_data(self, *arguments: int | str) -> Any:
        """Return the engine's reply to a READ frame."""
        self.send_value(READ, arguments)
        if (reply := self.receive_message()) is None:
            os._exit(1)
        return reply

    def start_progress_reports(self, get_position: Callable[[], tuple[object, ...]]) -> None:
        """Whenever the result of get_position has changed, send its first element in a PROGRESS frame."""

        def report_progress() -> None:
            previous = get_position()
            while True:
                time.sleep(PROGRESS_INTERVAL_SECONDS)
                with self._lock:  # the position must not be sent after the DONE frame of its request
                    if (position := get_position()) != previous:
                        self.send_value(PROGRESS, position[0])
                previous = position

        _thread.start_new_thread(report_progress, ())


class NamedBytesIO(io.BytesIO):
    """A small input file."""

    def __init__(self, name: str, content: bytes) -> None:
        super().__init__(content)
        self.name = name


class RemoteFile(io.RawIOBase):
    """A large input file, which the engine reads on request."""

    def __init__(self, channel: Channel, name: str, size: int) -> None:
        self.name = name
        self._channel, self._size, self._offset = channel, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        offset += (0, self._offset, self._size)[whence]
        if offset < 0:
            raise OSError(f"negative seek position {offset}")
        self._offset = offset
        return offset

    def readinto(self, buffer: Any) -> int:
        if self.closed:
            raise ValueError("read of a closed file")
        data: bytes = self._channel.request_data(min(self._offset, self._size), len(buffer))
        buffer[: len(data)] = data
        self._offset += len(data)
        return len(data)
