"""Progress, as bars on a terminal and as plain lines in a log, and the workers that report to them."""

import logging
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from hayrick._util.workers import Workers, open_workers

_FIRST_LINE_SECONDS, _MOST_LINE_SECONDS = 10, 600


class Lines:
    """Progress for a log. Lines come ever more seldom, so that quick work leaves none and long work few."""

    def __init__(self) -> None:
        self._gap: float = _FIRST_LINE_SECONDS
        self._due = time.monotonic() + self._gap

    def __call__(self, label: str, done: int, total: int, note: str = "", *, now: bool = False) -> None:
        if now or time.monotonic() >= self._due:
            print(f"{label}: {done:,} of {total:,}{', ' if note else ''}{note}", file=sys.stderr, flush=True)
            self._gap = min(2 * self._gap, _MOST_LINE_SECONDS)
            self._due = time.monotonic() + self._gap


class Bars:
    """One bar at a time, on standard error. Work that ends within `quiet_seconds` shows none."""

    def __init__(self, quiet_seconds: float) -> None:
        self._quiet_until = time.monotonic() + quiet_seconds
        self._bar: Any = None
        self._lines = None if sys.stderr.isatty() else Lines()

    def __call__(self, label: str, done: int, total: int) -> None:
        if not total:
            self.close()
        if not total or time.monotonic() < self._quiet_until:
            return
        if self._lines:
            self._lines(label, done, total)
            return
        if self._bar is None or self._bar.desc != label:
            from tqdm import tqdm

            self.close()
            self._bar = tqdm(
                desc=label,
                total=total,
                leave=False,
                bar_format="  {desc}: {percentage:3.0f}%|{bar:30}| {n:,}/{total:,} [{elapsed}<{remaining}]",
            )
        self._bar.update(done - self._bar.n)
        if done >= total:
            self.close()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = None


@contextmanager
def workers(arguments: Namespace) -> Iterator[Workers]:
    """A command may have any of these options, or none. A dry run needs no cluster."""
    given = vars(arguments)
    scheduler = None if given.get("dry_run") else given.get("scheduler")
    bars = Bars(given.get("quiet_seconds", 0))
    with closing(bars), open_workers(given.get("jobs"), scheduler, bars) as opened:
        yield opened


@contextmanager
def run_bar() -> Iterator[Callable[[int, int, str], None]]:
    """The bar of `hayrick run`, which shows the recall so far, or the load. Warnings are printed above it."""
    if not sys.stderr.isatty():
        lines = Lines()
        yield lambda done, total, recall: lines("asking", done, total, recall, now=done == total)
        return
    from tqdm import tqdm
    from tqdm.contrib.logging import logging_redirect_tqdm

    bar: Any = None
    with ExitStack() as stack:

        def update(done: int, total: int, recall: str) -> None:
            nonlocal bar
            if bar is None:
                bar = tqdm(
                    initial=done,
                    total=total,
                    postfix=recall,
                    mininterval=0,
                    miniters=1,
                    bar_format="  asking: {percentage:3.0f}%|{bar:30}| {n:,}/{total:,} [{elapsed}{postfix}]",
                )
                stack.enter_context(bar)
                stack.enter_context(logging_redirect_tqdm([logging.getLogger("hayrick")]))
            bar.total = total
            bar.set_postfix_str(recall, refresh=False)
            bar.update(done - bar.n)

        yield update


def hide_hub_bars() -> None:
    from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

    disable_progress_bars()
