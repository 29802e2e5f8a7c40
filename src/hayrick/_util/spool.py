"""Keeping a context's rendered content on disk, for its other cases."""

import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator

from hayrick.errors import HayrickError

_BLOCK_BYTES = 3 << 18
_KEPT = 2
"""A run starts the next context while the last cases of one are still being sent."""


class Spool:
    """Bytes in a file with no name, which goes with its last reader. Threads may share one."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._file, self._lock = tempfile.TemporaryFile(buffering=0), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        for chunk in chunks:
            try:
                left = memoryview(chunk)
                while left:
                    left = left[self._file.write(left) :]
            except OSError as error:
                raise HayrickError(
                    f"cannot keep a context's content in {tempfile.gettempdir()}: make room, or set TMPDIR ({error})"
                ) from None

    def __iter__(self) -> Iterator[bytes]:
        done = 0
        while block := self._read(done):
            done += len(block)
            yield block

    def _read(self, offset: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(_BLOCK_BYTES)


class RecentSpools:
    def __init__(self) -> None:
        self._spools: dict[Hashable, Spool] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return RecentSpools, ()

    def get(self, key: Hashable, encode: Callable[[], Iterable[bytes]]) -> Spool:
        key = os.getpid(), key  # a forked process would share the file's position
        with self._lock:
            if key not in self._spools:
                if len(self._spools) == _KEPT:
                    del self._spools[next(iter(self._spools))]
                self._spools[key] = Spool(encode())
            return self._spools[key]
