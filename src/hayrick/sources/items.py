"""What a source of films or recordings is taken in: whole media files, and row groups of Parquet tables."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hayrick._util.hashing import HashedFile
from hayrick._util.workers import Progress
from hayrick.errors import HayrickError


class FilmCredit(NamedTuple):
    identifier: str
    title: str
    date: str | None
    url: str


@contextmanager
def advice_to_skip(credit: FilmCredit | None) -> Iterator[None]:
    """A film that fails stops the build. Passing over it would give each user another set."""
    try:
        yield
    except HayrickError as error:
        if credit is None:
            raise
        raise HayrickError(
            f"film {credit.identifier!r}: {error}. If this lasts, add it to `skip = [...]` in a copy of the recipe: "
            "the cases that reach it or a later film then change, and get other ids"
        ) from None


class MediaFile(NamedTuple):
    file: HashedFile
    credit: FilmCredit | None = None
    """For a film of a catalogue, which has no revision that fixes its bytes."""


class Table(NamedTuple):
    """A whole Parquet file."""

    file: HashedFile


class Excerpt(NamedTuple):
    """What it takes to read a row group that was downloaded without the rest of its table."""

    url: str
    table_size: int
    start: int
    footer: HashedFile
    complete_table: Callable[[Path, Progress], object]


@dataclass(frozen=True)
class RowGroup:
    file: HashedFile
    """The table, or with `excerpt` only this group's bytes."""
    number: int
    size: int
    """In bytes, unpacked."""
    excerpt: Excerpt | None = None

    @property
    def table_name(self) -> str:
        return self.excerpt.url if self.excerpt else str(self.file.path)

    @property
    def files(self) -> list[HashedFile]:
        return [self.file, self.excerpt.footer] if self.excerpt else [self.file]

    @property
    def cache_key(self) -> list[object]:
        """Of the bytes that are read, so that an excerpt never stands in for a table that was checked whole."""
        return [*(file.sha256 for file in self.files), self.number]
