"""A prepared haystack: encoded rows in the cache, one file for each job, and their packing into shards."""

import json
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from hayrick._util.cache import Entry
from hayrick._util.files import atomic
from hayrick._util.hashing import hash_data
from hayrick._util.workers import Workers
from hayrick.case import Row
from hayrick.store.manifest import FileRecord, FilmRecord, ShardRecord, Storage, file_record
from hayrick.store.tables import HAYSTACK, shard_name, write_table

_ROWS = "rows.bin"


class Chunk(NamedTuple):
    data: bytes
    size: int
    content_sha256: str
    """Of the text, the JPEG or the raw samples."""


class RowPlace(NamedTuple):
    start: int
    size: int
    file: str
    file_offset: int
    file_bytes: int
    content_sha256: str

    def read(self) -> Row:
        with Path(self.file).open("rb") as file:
            file.seek(self.file_offset)
            return Row(self.start, self.size, file.read(self.file_bytes))


def write_rows(folder: Path, chunks: Iterable[Chunk]) -> dict[str, Any]:
    """Fill a cache entry, and return its facts."""
    with (folder / _ROWS).open("wb") as file:
        return {"rows": [[file.write(chunk.data), chunk.size, chunk.content_sha256] for chunk in chunks]}


def entry_size(entry: Entry) -> int:
    """In bytes, frames or samples."""
    return sum(size for _, size, _ in entry.facts["rows"])


class Prepared:
    def __init__(self, entries: Sequence[Entry], content_sha256: str) -> None:
        self.content_sha256 = content_sha256
        self.preparation: dict[str, int] = {}
        """Counts of files that need special reading, such as those whose default track is not their first. They
        enter the digest and ids, since stored sets exist that have other samples or frames from the same files."""
        self.source_notes: dict[str, int] = {}
        """Counts of flaws in the source that the build warned of. They are outside the digest."""
        self.libraries: dict[str, str] = {}
        """The versions of libraries that only this source needed."""
        self.document_ends: Sequence[int] = ()
        """Where each of the source's files or rows ends, in a medium that keeps track."""
        self.films: list[FilmRecord] = []
        """Those taken from a catalogue, with their credits."""
        self.size = 0
        self.places: list[RowPlace] = []
        for entry in entries:
            file, offset = str(entry.folder / _ROWS), 0
            for file_bytes, size, sha256 in entry.facts["rows"]:
                self.places.append(RowPlace(self.size, size, file, offset, file_bytes, sha256))
                offset += file_bytes
                self.size += size
        self._starts = array("q", (place.start for place in self.places))

    def row_at(self, offset: int) -> Row:
        return self.places[bisect_right(self._starts, offset) - 1].read()


MARKS = ".marks"


def describe_shards(haystack: Prepared, storage: Storage) -> list[ShardRecord]:
    """The shards as a manifest lists them."""
    return [
        {
            "path": shard_name("haystack", number),
            "start": places[0].start,
            "size": sum(place.size for place in places),
            "content_sha256": hash_data([place.content_sha256 for place in places]),
        }
        for number, places in enumerate(_split(haystack, storage))
    ]


def write_shards(
    haystack: Prepared, storage: Storage, folder: Path, workers: Workers
) -> dict[str, FileRecord]:
    """Write each shard that is not there yet, and return the files' records. Marks are left in `MARKS`."""
    shards = describe_shards(haystack, storage)
    (folder / MARKS).mkdir(parents=True, exist_ok=True)
    jobs = [
        partial(_write_shard, folder.absolute(), shard, places, storage)
        for shard, places in zip(shards, _split(haystack, storage), strict=True)
    ]
    return dict(zip((shard["path"] for shard in shards), workers.run("write shards", jobs), strict=True))


def _split(haystack: Prepared, storage: Storage) -> Iterator[Sequence[RowPlace]]:
    rows = storage.shard_rows
    return (haystack.places[first : first + rows] for first in range(0, len(haystack.places), rows))


def _write_shard(
    folder: Path, shard: ShardRecord, places: Sequence[RowPlace], storage: Storage
) -> FileRecord:
    path, mark = folder / shard["path"], folder / MARKS / hash_data(shard)
    with FileLock(mark.with_suffix(".lock")):
        if mark.exists() and path.exists() and mark.read_text() == json.dumps(record := file_record(path)):
            return record
        rows = (place.read()._asdict() for place in places)
        write_table(path, HAYSTACK, rows, storage.group_rows, compress=storage.compress)
        record = file_record(path)
        with atomic(mark) as temporary:
            temporary.write_text(json.dumps(record))
        return record
