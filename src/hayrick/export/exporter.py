"""The way in to every export, and the steps that formats share."""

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
from hayrick.errors import HayrickError, suggest
from hayrick.export import FORMATS, destination
from hayrick.export.services import Generation
from hayrick.export.shared_content import shared_bytes
from hayrick.media import medium_of, renderer_of
from hayrick.media.rendering import Renderer, RequestLimits
from hayrick.selection import Selection
from hayrick.store.manifest import answer_line
from hayrick.store.reader import StoredSet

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
    takes_generation: bool = False
    asks_for_replies: bool = False
    only_for: str | None = None
    """The one medium that it can hold."""
    limits: RequestLimits | None = None
    """Of the service that it is sent to."""
    extras: tuple[str, ...] = ()


def export(
    folder: Path,
    selection: Selection,
    format_name: str,
    out: Path | BinaryIO,
    generation: Generation | None = None,
    workers: Workers | None = None,
) -> Exported:
    """`out` may be an open stream for a format that writes one file. Sizes and warnings are logged."""
    stored = StoredSet(folder)
    cases = list(selection.cases(stored))
    if format_name not in FORMATS:
        raise HayrickError(f"{format_name!r} is not a format: {suggest(format_name, FORMATS)}")
    chosen, modality = FORMATS[format_name], stored.manifest["modality"]
    if chosen.only_for not in (None, modality):
        raise HayrickError(
            f"{format_name} is for {chosen.only_for} sets: export {modality} with --format files"
        )
    if generation and not chosen.takes_generation:
        others = ", ".join(name for name, other in FORMATS.items() if other.takes_generation)
        raise HayrickError(f"{format_name} holds no model settings: they are for {others}")
    if chosen.asks_for_replies and any(case.rule == "nll" for case in cases):
        raise HayrickError(
            f"{format_name} asks for replies, and an NLL document has none: use `hayrick nll` or --format "
            "jsonl, or choose another --task"
        )
    if isinstance(out, Path):
        out = destination.checked_destination(out, folder, format_name, folder=chosen.writes_folder)
    job = ExportJob(renderer_of(stored), cases, format_name, out, generation, workers or Workers())
    return chosen.write(job)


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
