"""Running independent jobs, here or on a Dask cluster, and reporting their progress."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from hayrick._util.cache import cache_folder
from hayrick._util.extras import require_extras
from hayrick._util.files import remove
from hayrick._util.hashing import hash_data
from hayrick.errors import HayrickError
from hayrick.version import VERSION

T = TypeVar("T")

Progress = Callable[[str, int, int], None]
"""Called with a step's label, how much of it is done, and how much there is."""


def silent(label: str, done: int, total: int) -> None:
    """Progress that nobody watches."""


@dataclass(frozen=True)
class Workers:
    """Where jobs run: on an executor, or in the calling thread when there is none."""

    executor: Executor | None = None
    progress: Progress = silent

    def run(self, label: str, jobs: Sequence[Callable[[], T]]) -> list[T]:
        """The jobs' results, in order. Jobs must be picklable and safe to run twice."""
        if self.executor is None:
            return [job() for job in self.track(label, jobs)]
        self.progress(label, 0, len(jobs))
        futures = [self.executor.submit(job) for job in jobs]
        try:
            for done, future in enumerate(as_completed(futures), 1):
                future.result()
                self.progress(label, done, len(jobs))
        finally:
            for future in futures:
                future.cancel()
        return [future.result() for future in futures]

    def track(self, label: str, items: Sequence[T]) -> Iterator[T]:
        for done, item in enumerate(items):
            self.progress(label, done, len(items))
            yield item
        self.progress(label, len(items), len(items))


class MemoryBudget:
    """Holds this process's jobs back, so that together they need no more than so many bytes."""

    def __init__(self, total_bytes: int) -> None:
        self._total = self._free = total_bytes
        self._changed = threading.Condition()

    @contextmanager
    def reserve(self, needed_bytes: int) -> Iterator[None]:
        """Wait for room. A job that needs more than the total runs alone."""
        share = min(needed_bytes, self._total)
        with self._changed:
            self._changed.wait_for(lambda: self._free >= share)
            self._free -= share
        try:
            yield
        finally:
            with self._changed:
                self._free += share
                self._changed.notify_all()


_WAIT_SECONDS = 30
_WAIT_AFTER_INTERRUPT_SECONDS = 2


@contextmanager
def open_workers(jobs: int | None, scheduler: str | None, progress: Progress = silent) -> Iterator[Workers]:
    """A Dask cluster, or else that many threads: by default, one a core."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # Threads, since ffmpeg, the codecs and hashing all run outside Python's lock. Even one job gets a
    # thread, because an interrupt that lands inside a codec is lost.
    with _cluster(scheduler) if scheduler else _threads(jobs or cores) as executor:
        yield Workers(executor, progress)


@contextmanager
def _threads(count: int) -> Iterator[Executor]:
    """After an interrupt, running jobs get only a moment to end, since one may be waiting on a stalled server."""
    executor, patience = ThreadPoolExecutor(count), None
    try:
        yield executor
    except KeyboardInterrupt:
        patience = _WAIT_AFTER_INTERRUPT_SECONDS
        raise
    finally:
        closing = threading.Thread(target=partial(executor.shutdown, cancel_futures=True), daemon=True)
        closing.start()
        closing.join(patience)


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    """Its workers must share this machine's file system."""
    require_extras("dask")
    import distributed

    try:
        client = distributed.Client(address, timeout=_WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HayrickError(
            f"cannot reach a Dask scheduler at {address} ({error}): check the address"
        ) from None
    with client:
        probe = cache_folder() / f".probe-{hash_data(client.id)[:12]}"
        probe.mkdir(parents=True)
        try:
            client.wait_for_workers(1, timeout=_WAIT_SECONDS)
            usable = client.run(_is_usable, probe, VERSION, on_error="return")
        except TimeoutError:
            raise HayrickError(
                f"the scheduler at {address} has no workers: start some with `dask worker`"
            ) from None
        finally:
            remove(probe)
        if unusable := [worker for worker, answer in usable.items() if answer is not True]:
            raise HayrickError(
                f"worker {unusable[0]} needs hayrick {VERSION}, and must see {cache_folder()} at that path"
            )
        try:
            yield client.get_executor(pure=False)
        except distributed.KilledWorker as error:
            raise HayrickError(f"a job keeps killing its worker ({error}): run this again to go on") from None


def _is_usable(probe: Path, version: str) -> bool:
    return version == VERSION and probe.exists()
