"""Joining recordings, end to end, into rows of FLAC."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hayrick._util.cache import Entry, cached
from hayrick._util.hashing import HashedFile, hash_bytes, hash_data
from hayrick._util.workers import Workers
from hayrick.errors import HayrickError
from hayrick.media.audio import RECORDINGS, SAMPLE_RATE
from hayrick.media.audio.decode import decode_clips, stream_recording
from hayrick.media.audio.notes import IN_DIGEST, OUTSIDE_DIGEST, Note, counts, refuse_or_warn
from hayrick.media.audio.render import encode_flac
from hayrick.media.ffmpeg import ffmpeg_version
from hayrick.media.haystack import Chunk, Prepared, entry_size, write_rows
from hayrick.media.needed import needed_length, take_enough
from hayrick.media.parquet import in_row_groups, row_files
from hayrick.recipe import Recipe
from hayrick.sources.items import MediaFile, RowGroup
from hayrick.sources.source import Source
from hayrick.sources.table_ranges import check_last_table

PREPARATION = {"sample_rate": SAMPLE_RATE}

# These three decide where rows end. A withheld haystack is checked row by row, so format 1 fixes them.
_ROW_BYTES = 30 * SAMPLE_RATE * 2
_BATCH_FILES = 40
_BATCH_BYTES = 16_000_000

_ENTRY_VERSION = 2
"""Part of the cache's keys. Raise it when a file comes to give other samples or notes."""

_CLIPS_AT_ONCE = 40


class _Converted(NamedTuple):
    entry: Entry
    notes: list[Note]


_Job = RowGroup | list[HashedFile]


def prepare(recipe: Recipe, source: Source, cache: Path, workers: Workers) -> Prepared:
    converted = _converted(recipe, source, cache, workers)
    notes = [note for each in converted for note in each.notes]
    if not (samples := sum(entry_size(each.entry) for each in converted)):
        raise HayrickError(f"the source {source.name} holds no sound")
    refuse_or_warn(notes, samples)
    content_sha256 = hash_data(source.fingerprint, samples) if source.large else source.fingerprint
    haystack = Prepared([each.entry for each in converted], content_sha256)
    # These counts enter the ids, which must not change when more of a large source is taken. So they are left out
    # there, except for a pinned source without scenes, whose released digests have them.
    if not source.large or (source.pin and not recipe.has_scenes):
        haystack.preparation = counts(notes, IN_DIGEST)
    haystack.source_notes = counts(notes, OUTSIDE_DIGEST)
    return haystack


def _converted(recipe: Recipe, source: Source, cache: Path, workers: Workers) -> Sequence[_Converted]:
    def convert(jobs: Sequence[_Job]) -> list[_Converted]:
        calls = [
            partial(_convert_group, job, source.column, cache)
            if isinstance(job, RowGroup)
            else partial(_convert, job, cache)
            for job in jobs
        ]
        return workers.run("convert speech", calls)

    jobs = _jobs(recipe, source, cache, workers)
    if not source.large:
        return convert(list(jobs))
    wanted = needed_length(recipe, Fraction(1)) * SAMPLE_RATE
    taken = take_enough(jobs, wanted, _bytes, convert, lambda converted: entry_size(converted.entry))
    check_last_table([job for job, _ in taken], cache, workers.progress)
    return [converted for _, converted in taken]


def _jobs(recipe: Recipe, source: Source, cache: Path, workers: Workers) -> Iterator[_Job]:
    items = in_row_groups(source.items(recipe, RECORDINGS, cache, workers))
    if source.shards:  # filling a batch would download files that may not be needed
        yield from ([item.file] if isinstance(item, MediaFile) else item for item in items)
        return
    for _, alike in groupby(items, key=type):
        some = list(alike)
        if files := [item.file for item in some if isinstance(item, MediaFile)]:
            yield from _batches(files)
        yield from (item for item in some if isinstance(item, RowGroup))


def _bytes(job: _Job) -> int:
    return job.size if isinstance(job, RowGroup) else sum(file.path.stat().st_size for file in job)


def _convert_group(group: RowGroup, column: str | None, cache: Path) -> _Converted:
    def make(folder: Path) -> dict[str, Any]:
        notes: list[Note] = []
        # In the cache, since the system's temporary folder may be held in memory.
        with row_files(group, column or "audio", folder) as clips:
            facts = write_rows(folder, _rows(_decode_rows(clips, notes)))
        return facts | {"notes": [[Path(note.recording).name, note.kind, note.samples] for note in notes]}

    key = [*group.cache_key, PREPARATION, _ENTRY_VERSION, ffmpeg_version(), *([column] if column else [])]
    entry = cached(cache, "speech", key, make, group.files)
    notes = [Note(f"{group.table_name}: {row}", kind, samples) for row, kind, samples in entry.facts["notes"]]
    return _Converted(entry, notes)


def _decode_rows(clips: Sequence[Path], notes: list[Note]) -> Iterator[bytes]:
    for first in range(0, len(clips), _CLIPS_AT_ONCE):
        yield from decode_clips(clips[first : first + _CLIPS_AT_ONCE], notes, allow_empty=True)


def _batches(files: Sequence[HashedFile]) -> Iterator[list[HashedFile]]:
    batch: list[HashedFile] = []
    batch_bytes = 0
    for file in files:
        size = file.path.stat().st_size
        if batch and (len(batch) == _BATCH_FILES or batch_bytes + size > _BATCH_BYTES):
            yield batch
            batch, batch_bytes = [], 0
        batch.append(file)
        batch_bytes += size
    yield batch


def _convert(batch: list[HashedFile], cache: Path) -> _Converted:
    paths = [file.path for file in batch]

    def make(folder: Path) -> dict[str, Any]:
        notes: list[Note] = []
        blocks = stream_recording(paths[0], notes) if len(paths) == 1 else decode_clips(paths, notes)
        facts = write_rows(folder, _rows(blocks))
        # By number, since the same files may next be found under other names.
        return facts | {
            "notes": [[paths.index(Path(note.recording)), note.kind, note.samples] for note in notes]
        }

    key = [[file.sha256 for file in batch], PREPARATION, _ENTRY_VERSION, ffmpeg_version()]
    entry = cached(cache, "speech", key, make, batch)
    notes = [Note(paths[number], kind, samples) for number, kind, samples in entry.facts["notes"]]
    return _Converted(entry, notes)


def _rows(blocks: Iterable[bytes]) -> Iterator[Chunk]:
    """Each byte is copied once, since copying holds the interpreter's lock."""
    parts: list[memoryview] = []
    room = _ROW_BYTES
    for block in blocks:
        rest = memoryview(block)
        while len(rest) >= room:
            yield _chunk(b"".join([*parts, rest[:room]]))
            parts, rest, room = [], rest[room:], _ROW_BYTES
        parts.append(rest)
        room -= len(rest)
    if room < _ROW_BYTES:
        yield _chunk(b"".join(parts))


def _chunk(raw: bytes) -> Chunk:
    return Chunk(encode_flac(np.frombuffer(raw, "<i2")), len(raw) // 2, hash_bytes(raw))
