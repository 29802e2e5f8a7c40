"""Keeping a context's film or sound for as long as its cases are being asked."""

import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from typing import Generic, TypeVar

from hayrick.case import CaseRecord
from hayrick.runner.backends import context_key

T = TypeVar("T")


class ContextMedia(Generic[T]):
    """Threads may share one. `prepare` makes a file or an upload, and tells the stack how to remove it."""

    def __init__(self, prepare: Callable[[CaseRecord, ExitStack], T]) -> None:
        self._prepare = prepare
        self._media: dict[str, T] = {}
        self._removals: dict[str, ExitStack] = defaultdict(ExitStack)
        self._preparing: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def of(self, case: CaseRecord) -> T:
        key = context_key(case)
        with self._preparing[key]:
            if key not in self._media:
                self.release(key)  # what an attempt that failed has left
                self._media[key] = self._prepare(case, self._removals[key])
            return self._media[key]

    def release(self, key: str) -> None:
        self._media.pop(key, None)
        self._removals.pop(key, ExitStack()).close()

    def close(self) -> None:
        for key in list(self._removals):
            self.release(key)
