"""A file that several ranks have open as one. The leader writes it, and answers for all."""

from __future__ import annotations

import io
import itertools
import os
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from shale import _core, _lockstep, _meeting, _outcome

# Bytes in one answer. More takes fewer meetings, and more memory for the message.
_LARGEST_READ = 1 << 26
# Bytes in a second. Followers allow for a leader whose disk is as slow as this.
_SLOWEST_WRITING = 1e6


class Origin(NamedTuple):
    """Where a file was opened, and by whom."""

    path: str
    site: Hashable
    ranks: Sequence[int]

    @property
    def leads(self) -> bool:
        return self.ranks[0] == _core.place()[0]

    def ask(self, name: str, action: Callable[[], Any], otherwise: Any = None) -> Any:
        """The leader's result of `action`; or this rank's, of `otherwise` if that is given."""
        if _lockstep.can_meet() and _lockstep.call_site() is not None:
            # The stack is no part of the site, since the garbage collector may be the caller.
            site = self.site, name
            is_needed = name not in ("close", "flush", "hand over")
            result = _meeting.meet(self.ranks, site, _meeting.Subject(self.path), action, is_needed)
            if result and result.outcome:
                return _outcome.release(result.outcome)
        return (otherwise or action)()


class SharedStream(io.BufferedIOBase):
    """The binary layer. Writing takes no message: a follower's bytes are dropped."""

    def __init__(self, file: Any, origin: Origin) -> None:
        self._file, self.origin = file, origin
        self._drops = not origin.leads
        self.text_layer: Callable[[], io.TextIOWrapper | None] = lambda: None

    def _ask(self, name: str, *args: Any) -> Any:
        return self.origin.ask(name, lambda: getattr(self._file, name)(*args))

    def __getattr__(self, name: str) -> Any:
        if name in ("mode", "name", "raw"):
            return getattr(self._file, name)
        raise AttributeError(f"a file has no attribute {name!r}")

    @property
    def closed(self) -> bool:
        return bool(self._file.closed)

    def fileno(self) -> int:
        return int(self._file.fileno())

    def readable(self) -> bool:
        return bool(self._file.readable())

    def writable(self) -> bool:
        return bool(self._file.writable())

    def seekable(self) -> bool:
        return bool(self._file.seekable())

    def write(self, data: Any, /) -> int:
        if self._drops and self._file.writable():
            size = memoryview(data).nbytes
            _meeting.patience.allowance += size / _SLOWEST_WRITING
            return size
        return int(self._file.write(data))

    def read(self, size: int | None = -1, /) -> bytes:
        left = float("inf") if size is None or size < 0 else size
        parts = [self._ask("read", min(left, _LARGEST_READ))]
        while len(parts[-1]) == _LARGEST_READ:
            left -= _LARGEST_READ
            parts.append(self._ask("read", min(left, _LARGEST_READ)))
        return b"".join(parts)

    read1 = read

    def readline(self, size: int | None = -1, /) -> bytes:
        return bytes(self._ask("readline", size))

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        return int(self._ask("seek", offset, whence))

    def tell(self) -> int:
        return int(self._ask("tell"))

    def truncate(self, size: int | None = None, /) -> int:
        unchanged = (lambda: size or 0) if self._drops else None
        return int(self.origin.ask("truncate", lambda: self._file.truncate(size), unchanged))

    def flush(self) -> None:
        if self._file.readable():  # a follower may be about to map it
            self._ask("flush")
        else:
            self._file.flush()
            if self._drops:  # what has reached the stand-in through its descriptor
                os.ftruncate(self.fileno(), 0)

    def close(self) -> None:
        if not self.closed:
            try:
                self._ask("close")
            finally:
                self._file.close()

    def hand_over(self) -> None:
        """Let a follower go on in the file itself, from where the leader is."""
        (self.text_layer() or self).flush()
        position = self.origin.ask("hand over", self._file.tell, lambda: None)
        with _lockstep.alone():
            if self._drops and os.path.exists(self.origin.path):
                self._reopen(os.path.getsize(self.origin.path) if position is None else position)

    def _reopen(self, position: int) -> None:
        if self.writable():
            flags = os.O_RDWR if self.readable() else os.O_WRONLY
            flags |= os.O_APPEND if "a" in self.mode else 0
            redirect(self.fileno(), os.open(self.origin.path, flags))
        self._file.seek(position)
        self._drops = False


_streams: weakref.WeakValueDictionary[int, SharedStream] = weakref.WeakValueDictionary()
_serials = itertools.count()


def stand_in() -> int:
    """A follower's descriptor for writing. /dev/null would not do for fsync or fchmod."""
    return os.memfd_create("shale")


def redirect(descriptor: int, other: int) -> None:
    os.dup2(other, descriptor, inheritable=False)
    os.close(other)


def share(file: Any, origin: Origin, newline: str | None) -> Any:
    """`file`, with its binary layer shared."""
    is_text = isinstance(file, io.TextIOWrapper)
    if not is_text:
        stream = _streams[next(_serials)] = SharedStream(file, origin)
        return stream
    mode, encoding, errors, by_line = file.mode, file.encoding, file.errors, file.line_buffering
    binary = share(file.detach(), origin, None)
    with _lockstep.alone():  # it asks for the position, which matters only to the leader
        text = io.TextIOWrapper(binary, encoding, errors, newline, by_line)
    vars(text)["mode"] = mode
    binary.text_layer = weakref.ref(text)
    return text


def _open_streams() -> list[SharedStream]:
    for serial in [serial for serial, stream in _streams.items() if stream.closed]:
        del _streams[serial]
    return list(_streams.values())


def any_is_open() -> bool:
    return bool(_streams)


def being_written(path: str | None) -> Origin | None:
    return next((s.origin for s in _open_streams() if s.origin.path == path and s.writable()), None)


def origin_of(descriptor: int) -> Origin | None:
    return next((s.origin for s in _open_streams() if s.fileno() == descriptor), None)


def is_private(file: Any) -> bool:
    """Whether the ranks stand for one process, and yet each has its own copy of this open file."""
    if not _lockstep.holds:
        return False
    try:
        descriptor = file.fileno()
    except (AttributeError, OSError, ValueError):
        return isinstance(file, io.BytesIO | io.StringIO)
    is_standard = descriptor <= 2
    return not is_standard and origin_of(descriptor) is None


def hand_over() -> None:
    for stream in _open_streams():
        stream.hand_over()
