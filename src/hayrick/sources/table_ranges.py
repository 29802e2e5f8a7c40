"""Downloading a large Parquet file one row group at a time, with HTTP ranges.

The Hub states a hash only for the whole file. So the ranges cover every byte once: each is locked, or checked
against a frozen hash, as it arrives, and together they are checked against the Hub's hash once all are here.

`HfFileSystem` reads ranges too, but it keeps none, so each longer build would download them all again. It also
accepted a changed byte, and gave up on a connection that dropped every 250 kB.
"""

import hashlib
import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from hayrick._util.cache import cached
from hayrick._util.hashing import HashedFile
from hayrick._util.workers import Progress
from hayrick.errors import HayrickError
from hayrick.sources.items import Excerpt, RowGroup
from hayrick.sources.remote import RangesIgnoredError, RemoteFile

SMALLEST_TABLE_BYTES = 64_000_000
"""A smaller table is downloaded whole."""

_MAGIC = b"PAR1"
_TRAILER_BYTES = 8  # the footer's length, then the magic
_SHARE_WORTH_CHECKING = 0.2


class _Layout(NamedTuple):
    groups: list[range]
    unpacked_sizes: list[int]
    footer: range


@dataclass(frozen=True)
class RemoteTable:
    name: str
    """Its path in the repository."""
    remote: RemoteFile
    frozen: Mapping[str, str]

    @property
    def size(self) -> int:
        assert self.remote.size
        return self.remote.size

    def row_groups(self, cache: Path, progress: Progress) -> Iterator[RowGroup] | None:
        """Each is downloaded when it is asked for. None for a table that has to be read whole."""
        layout = self._layout(cache, progress)
        return self._row_groups(layout, cache, progress) if layout else None

    def is_begun(self, cache: Path) -> bool:
        return self._trailer.is_cached(cache)

    def complete(self, cache: Path, progress: Progress) -> dict[str, str]:
        """Download the rest and check the whole. Gives each range's hash, under its name in a frozen list."""
        if not (layout := self._layout(cache, progress)):
            return {}
        spans = [*layout.groups, layout.footer]
        files = [self._range(span).fetch(cache, progress) for span in spans]
        self._check_whole(layout, files, cache)
        return {self._key(span): file.sha256 for span, file in zip(spans, files, strict=True)}

    def _row_groups(self, layout: _Layout, cache: Path, progress: Progress) -> Iterator[RowGroup]:
        footer, files = self._range(layout.footer).fetch(cache, progress), []
        for number, span in enumerate(layout.groups):
            files.append(self._range(span).fetch(cache, progress))
            if span == layout.groups[-1]:
                self._check_whole(layout, [*files, footer], cache)
            excerpt = Excerpt(self.remote.url, self.size, span.start, footer, self.complete)
            yield RowGroup(files[-1], number, layout.unpacked_sizes[number], excerpt)

    def _key(self, span: range) -> str:
        return f"{self.name} bytes {span.start}-{span.stop - 1}"

    def _range(self, span: range) -> RemoteFile:
        return replace(self.remote, sha256=self.frozen.get(self._key(span)), span=span)

    @property
    def _trailer(self) -> RemoteFile:
        return self._range(range(self.size - _TRAILER_BYTES, self.size))

    def _layout(self, cache: Path, progress: Progress) -> _Layout | None:
        """None for anything unusual: reading the whole file then says if it is damaged."""
        if self.size < SMALLEST_TABLE_BYTES or not self.remote.sha256 or self.remote.is_cached(cache):
            return None
        try:
            trailer = self._trailer.fetch(cache, progress).read_bytes()
        except RangesIgnoredError:
            return None
        footer = range(self.size - _TRAILER_BYTES - int.from_bytes(trailer[:4], "little"), self.size)
        if not trailer.endswith(_MAGIC) or footer.start <= len(_MAGIC):
            return None
        try:
            metadata = pq.read_metadata(io.BytesIO(self._range(footer).fetch(cache, progress).read_bytes()))
        except (pa.ArrowInvalid, OSError):
            return None
        groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
        extents = list(map(_extent, groups))
        cuts = [0, *(extent.start for extent in extents[1:]), footer.start]
        spans = [range(start, stop) for start, stop in pairwise(cuts)]
        if not groups or not all(
            span.start <= extent.start < extent.stop <= span.stop
            for span, extent in zip(spans, extents, strict=True)
        ):
            return None
        return _Layout(spans, [group.total_byte_size for group in groups], footer)

    def _check_whole(self, layout: _Layout, files: Sequence[HashedFile], cache: Path) -> None:
        def hash_together(folder: Path) -> dict[str, Any]:
            digest = hashlib.sha256()
            for file in files:
                with file.path.open("rb") as content:
                    while block := content.read(1 << 20):
                        digest.update(block)
            return {"sha256": digest.hexdigest()}

        key = [file.sha256 for file in files]
        if cached(cache, "joined-ranges", key, hash_together, files).facts["sha256"] != self.remote.sha256:
            for span in (*layout.groups, layout.footer):
                self._range(span).forget(cache)
            self._trailer.forget(cache)
            raise HayrickError(
                f"{self.remote.url} does not match the SHA-256 that the Hub states, so a part of it arrived damaged: "
                "run this again, and delete any shorter set that was built from it"
            )


def _extent(group: Any) -> range:
    """The bytes of a row group's columns."""
    columns = [group.column(number) for number in range(group.num_columns)]
    starts = [column.dictionary_page_offset or column.data_page_offset for column in columns]
    stops = [start + column.total_compressed_size for start, column in zip(starts, columns, strict=True)]
    return range(min(starts, default=0), max(stops, default=0))


def check_last_table(taken: Sequence[object], cache: Path, progress: Progress) -> None:
    """If the rest of the last table adds little to the download, fetch it, so that the Hub's hash covers all."""
    groups = [item for item in taken if isinstance(item, RowGroup)]
    if groups and (excerpt := groups[-1].excerpt):
        downloaded = sum(path.stat().st_size for path in {group.file.path for group in groups})
        rest = excerpt.table_size - excerpt.start - groups[-1].file.path.stat().st_size
        if rest <= _SHARE_WORTH_CHECKING * downloaded:
            excerpt.complete_table(cache, progress)
