"""Reading a set's folder. A file's checksum is checked before its first use."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from hayrick.case import CaseRecord, Context, PlacedLedger, Row, StoredNeedle
from hayrick.errors import HayrickError
from hayrick.store.answers import AnswerLine
from hayrick.store.ledgers import read_ledger
from hayrick.store.manifest import ANSWERS, Basis, checked_path, parse_answers, read_manifest
from hayrick.store.rows import read_case, read_context


class StoredSet:
    """A set on disk. It is also its own haystack. Threads may share one."""

    def __init__(self, folder: Path, checked: Mapping[str, Path] | None = None) -> None:
        """`checked` has the paths of files that the caller has just found whole."""
        self.folder, self._known_whole = folder, checked or {}
        self.manifest = read_manifest(folder)
        self.size: int = self.manifest["haystack"]["size"]
        self._shards = self.manifest["haystack"]["shards"]
        self._shard_starts = [shard["start"] for shard in self._shards]
        self.path = lru_cache(maxsize=None)(self._checked)
        self._group_starts = lru_cache(maxsize=None)(self._read_group_starts)
        self._haystack_group = lru_cache(maxsize=8)(self._read_haystack_group)
        self._places = lru_cache(maxsize=None)(self._read_places)
        self._context_group = lru_cache(maxsize=2)(self._read_group)
        self._context = lru_cache(maxsize=8)(self._read_context)
        self._recent_ledger = lru_cache(maxsize=2)(self._read_ledger)
        self.needle_data = lru_cache(maxsize=128)(self._read_needle)

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredSet, (self.folder.absolute(),)

    @cached_property
    def answers(self) -> list[AnswerLine]:
        return parse_answers(self.path(ANSWERS))

    def cases(self, ids: Iterable[str] | None = None) -> Iterator[CaseRecord]:
        """The cases with these ids, or all of them, shortest first."""
        wanted = None if ids is None else set(ids)
        for file, _, group in self._groups("cases"):
            if wanted is None or wanted.intersection(_column(file, group, "id")):
                for row in file.read_row_group(group, use_threads=False).to_pylist():
                    if wanted is None or row["id"] in wanted:
                        yield read_case(row, self._context)

    def needles(self) -> Iterator[StoredNeedle]:
        for file, _, group in self._groups("needles"):
            for row in file.read_row_group(group, use_threads=False).to_pylist():
                yield StoredNeedle(**row)

    def row_at(self, offset: int) -> Row:
        name = self._shards[bisect_right(self._shard_starts, offset) - 1]["path"]
        rows = self._haystack_group(name, bisect_right(self._group_starts(name), offset) - 1)
        row = rows[bisect_right(rows, offset, key=lambda row: row.start) - 1]
        if not row.start <= offset < row.start + row.size:
            raise HayrickError(f"{self.folder / name} has a gap at {offset:,}: build or download it again")
        return row

    def _checked(self, name: str) -> Path:
        return self._known_whole.get(name) or checked_path(self.folder, self.manifest, name)

    def _groups(self, table: str) -> Iterator[tuple[pq.ParquetFile, str, int]]:
        """For each row group of a table: its file, which is open, that file's name, and its number."""
        for name in sorted(name for name in self.manifest["files"] if name.startswith(f"{table}/")):
            with pq.ParquetFile(self.path(name)) as file:
                yield from ((file, name, group) for group in range(file.num_row_groups))

    def _read_group_starts(self, name: str) -> list[int]:
        with pq.ParquetFile(self.path(name)) as file:
            starts = file.read(["start"], use_threads=False)["start"].to_pylist()
            counts = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
        return [starts[first] for first in accumulate(counts[:-1], initial=0)]

    def _read_haystack_group(self, name: str, group: int) -> list[Row]:
        return [Row(**row) for row in self._read_group(name, group).to_pylist()]

    def _read_places(self, table: str) -> dict[str, tuple[str, int, int]]:
        """The file, row group and row of each id."""
        return {
            row_id: (name, group, row)
            for file, name, group in self._groups(table)
            for row, row_id in enumerate(_column(file, group, "id"))
        }

    def _place(self, kind: str, row_id: str) -> tuple[str, int, int]:
        places = self._places(f"{kind}s")
        if row_id not in places:
            raise HayrickError(f"{self.folder} has no {kind} {row_id!r}: build or download it again")
        return places[row_id]

    def _read_needle(self, needle: str) -> bytes:
        name, group, row = self._place("needle", needle)
        with pq.ParquetFile(self.path(name)) as file:
            return bytes(_column(file, group, "data")[row])

    def _read_context(self, context_id: str) -> Context:
        name, group, row = self._place("context", context_id)
        (stored,) = self._context_group(name, group).slice(row, 1).to_pylist()
        return read_context(stored, Basis.in_manifest(self.manifest).of, self._ledger)

    def _ledger(self, ledger_id: str) -> PlacedLedger:
        """A case holds this method, which can be pickled for a worker. The cache itself cannot."""
        return self._recent_ledger(ledger_id)

    def _read_ledger(self, ledger_id: str) -> PlacedLedger:
        name, group, _ = self._place("ledger", ledger_id)
        return read_ledger(self.path(name), group, ledger_id)

    def _read_group(self, name: str, group: int) -> Any:
        with pq.ParquetFile(self.path(name)) as file:
            return file.read_row_group(group, use_threads=False)


def _column(file: pq.ParquetFile, group: int, name: str) -> list[Any]:
    return list(file.read_row_group(group, [name], use_threads=False)[name].to_pylist())
