"""What a format is, and the steps that formats share."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO

from hayrick._util.files import scratch_folder
from hayrick._util.strings import format_bytes
from hayrick._util.workers import Workers
from hayrick.case import CaseRecord
from hayrick.errors import HayrickError
from hayrick.export import destination
from hayrick.export.services import Generation
from hayrick.export.shared_content import shared_bytes
from hayrick.media import medium_of
from hayrick.media.rendering import Renderer, RequestLimits
from hayrick.store.manifest import answer_line

log = logging.getLogger(__name__)

SHARD_BYTES, SHARD_CASES = 256_000_000, 10_000


@dataclass(frozen=True)
class Exported:
    cases: int
    paths: list[Path]
    """The files or case folders written."""
    refusals: dict[str, str] = field(default_factory=dict)
    """The ids of the cases that a batch service cannot take, each with the reason."""
    too_long_file: Path | None = None


@dataclass(frozen=True)
class ExportJob:
    """One export, checked and ready to write."""

    renderer: Renderer
    cases: Sequence[CaseRecord]
    format: str
    out: Path | BinaryIO
    generation: Generation | None
    workers: Workers

    @property
    def stem(self) -> str:
        """The set's name as the start of a file's. A downloaded set may be named anything."""
        return re.sub(r"[^\w.-]", "-", self.renderer.stored.manifest["name"])

    def write_stream(self, chunks: Iterable[bytes], size: int) -> Exported:
        self._announce(size)
        if isinstance(self.out, Path):
            destination.write_whole(self.out, chunks)
            return Exported(len(self.cases), [self.out])
        self.out.writelines(chunks)
        return Exported(len(self.cases), [])

    def open_folder(self, size: int, working_room: int) -> Path:
        if not isinstance(self.out, Path):
            raise HayrickError(f"{self.format} writes a folder, so --out cannot be -: name the folder")
        self._announce(size, working_room)
        if fault := medium_of(self.renderer.stored.manifest).loader_fault:
            log.warning("warning: a loader that %s drops the needle: report such a case as too_long", fault)
        self.out.mkdir(parents=True, exist_ok=True)
        return self.out

    def write_shards(
        self, write: Callable[[Renderer, Sequence[CaseRecord], Path], Path], suffix: str
    ) -> Exported:
        """`write` makes one shard in the scratch folder that it is given."""
        sizes = list(map(self.renderer.export_bytes, self.cases))
        shared = shared_bytes(self.renderer, self.cases, self.renderer.export_bytes)
        out = self.open_folder(sum(sizes), max(sizes, default=0) + shared)
        groups = grouped(self.cases, self.renderer.export_bytes, SHARD_BYTES, SHARD_CASES)
        with scratch_folder(out) as scratch:
            finished = self.workers.run("export", [partial(write, self.renderer, g, scratch) for g in groups])
            return Exported(len(self.cases), destination.replace_shards(finished, out, self.stem, suffix))

    def _announce(self, size: int, working_room: int = 0) -> None:
        log.info("%s: about %s", self.format, format_bytes(size))
        if isinstance(self.out, Path):
            destination.require_room(self.out, size + working_room)


@dataclass(frozen=True)
class ExportFormat:
    write: Callable[[ExportJob], Exported]
    writes_folder: bool = True
    asks_for_replies: bool = False
    only_for: tuple[str, ...] = ()
    """The media that it can hold, if not all."""
    limits: RequestLimits | None = None
    """Of the service that it is sent to. Only such a format holds a model's settings."""
    extras: tuple[str, ...] = ()

    def misfit(self, name: str, modality: str) -> str | None:
        """Why it cannot hold a set of this medium."""
        if self.only_for and modality not in self.only_for:
            return f"{name} is for {' or '.join(self.only_for)} sets"
        return None


def case_json(renderer: Renderer, case: CaseRecord) -> dict[str, Any]:
    return {**answer_line(case, renderer.stored.manifest), **renderer.fields(case)}


def grouped(
    cases: Iterable[CaseRecord], size: Callable[[CaseRecord], int], most_bytes: int, most_cases: int
) -> Iterator[list[CaseRecord]]:
    """Runs of cases within both limits. A case that is larger by itself stands alone.

    A context's cases stay in one run if they fit in one, so that a service can read it once.
    """
    group: list[CaseRecord] = []
    total = 0
    for _, of_context in groupby(cases, key=lambda case: case.context_id or case.id):
        sized = [(case, size(case)) for case in of_context]
        fits_in_one = sum(case_bytes for _, case_bytes in sized) <= most_bytes and len(sized) <= most_cases
        for together in [sized] if fits_in_one else [[each] for each in sized]:
            added = sum(case_bytes for _, case_bytes in together)
            if group and (total + added > most_bytes or len(group) + len(together) > most_cases):
                yield group
                group, total = [], 0
            group += [case for case, _ in together]
            total += added
    if group:
        yield group
