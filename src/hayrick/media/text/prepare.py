"""Joining a source's texts into one clean stream of UTF-8."""

import hashlib
import logging
import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from hayrick._util.cache import cached
from hayrick._util.extras import require_extras
from hayrick._util.hashing import hash_bytes
from hayrick._util.workers import Workers
from hayrick.errors import HayrickError
from hayrick.media.haystack import Chunk, Prepared, write_rows
from hayrick.recipe import Recipe
from hayrick.sources import extraction, gutenberg, tables, texts
from hayrick.sources.document_files import UnreadableError, marked_encoding
from hayrick.sources.listing import is_table
from hayrick.sources.source import Source

SEPARATOR = b"\n\n"
_ROW_BYTES = 1 << 17
_ENTRY_VERSION = 3
_EXTRACTION_VERSION = 4
"""These two are part of the cache's keys. Raise one when a file comes to give other text or facts."""
_ENDS = "ends.bin"

Document = Iterable[str]
Flaws = list[tuple[int, str, bool]]
"""A file's number, what is wrong with it, and whether it was left out for that."""

log = logging.getLogger(__name__)


@dataclass
class _RowCount:
    read: int = 0
    skipped: int = 0
    first_file: int | None = None
    """The first to have a row skipped. It is a number, since the cache does not know files' names."""


def prepare(recipe: Recipe, source: Source, cache: Path, workers: Workers) -> Prepared:
    paths = texts.chosen_files([file.path for file in source.files], recipe)
    if source.files and not paths:
        raise HayrickError(f"the source {source.name} holds only questions or lock files: give the documents")
    require_extras(*texts.extras_to_read(paths, recipe))  # an archive's files are known only here
    extracts = bool(recipe.options["extract"])
    libraries = extraction.library_versions(paths) if extracts else {}

    def make(folder: Path) -> dict[str, Any]:
        content = hashlib.sha256()
        size = 0
        rows = _RowCount()
        ends = array("q")
        flaws: Flaws = []

        def blocks() -> Iterator[bytes]:
            nonlocal size
            documents = _documents(recipe, source, paths, rows, flaws, workers)
            for document in islice(documents, recipe.options["documents"]):
                for block in _trimmed(document):
                    size += len(block)
                    if size > texts.MAX_SOURCE_BYTES:
                        raise texts.too_large()
                    content.update(block)
                    yield block
                ends.append(size)

        facts = write_rows(folder, _rows(blocks()))
        if not size:
            _warn_of_flaws(flaws, paths)
            where = f" in column {_column(recipe)!r}" if rows.read else ""
            raise HayrickError(
                f"the source {paths[0] if len(paths) == 1 else source.name} holds no text{where}"
            )
        (folder / _ENDS).write_bytes(ends.tobytes())
        return facts | {"sha256": content.hexdigest(), "table_rows": asdict(rows), "flaws": flaws}

    reading = [recipe.options[key] for key in ("encoding", "column", "subset", "split", "documents")]
    reading.append(source.is_gutenberg)
    if extracts:
        reading.append([_EXTRACTION_VERSION, libraries, [path.suffix.lower() for path in paths]])
    chosen = set(paths)
    kinds = [(is_table(file.path), texts.is_csv(file.path), file.path in chosen) for file in source.files]
    entry = cached(cache, "text", [_ENTRY_VERSION, source.fingerprint, reading, kinds], make, source.files)
    texts.note_question_files([file.path for file in source.files if file.path not in chosen], recipe)
    texts.warn_of_raw_files(paths, recipe)
    _warn_of_skipped(_RowCount(**entry.facts["table_rows"]), recipe, paths)
    haystack = Prepared([entry], entry.facts["sha256"])
    haystack.libraries = libraries
    if flaws := entry.facts.get("flaws"):
        _warn_of_flaws(flaws, paths)
        unread = sum(left_out for _, _, left_out in flaws)
        haystack.source_notes = {"unread_files": unread, "partly_read_files": len(flaws) - unread}
    haystack.document_ends = array("q", (entry.folder / _ENDS).read_bytes())
    return haystack


def _warn_of_flaws(flaws: Flaws, paths: list[Path]) -> None:
    for number, flaw, left_out in flaws:
        log.warning("warning: %s%s %s", "left out: " if left_out else "", paths[number], flaw)


def _warn_of_skipped(rows: _RowCount, recipe: Recipe, paths: list[Path]) -> None:
    if rows.skipped:
        where = recipe.source if rows.first_file is None else paths[rows.first_file]
        log.warning(
            f"warning: skipped {rows.skipped:,} of {rows.read:,} rows, which have no text in column "
            f"{_column(recipe)!r} (the first is in {where})"
        )


def _column(recipe: Recipe) -> str:
    return recipe.options["column"] or "text"


def _documents(
    recipe: Recipe, source: Source, paths: list[Path], rows: _RowCount, flaws: Flaws, workers: Workers
) -> Iterator[Document]:
    column, encoding = _column(recipe), recipe.options["encoding"]
    wants_rows = recipe.options["column"] or all(map(is_table, paths))
    if source.dataset:
        cells = tables.hub_column(*source.dataset, recipe.options["subset"], recipe.options["split"], column)
        yield from _counted(cells, rows, None)
    for number, path in enumerate(workers.track("read text", paths)):
        if recipe.options["extract"] and not (texts.has_rows(path, recipe) and wants_rows):
            try:
                document, flaw = _extracted(path, encoding)
            except UnreadableError as error:
                flaws.append((number, str(error), True))
                continue
            if flaw:
                flaws.append((number, flaw, False))
            yield document
        elif is_table(path):
            yield from _counted(tables.file_column(path, column), rows, number)
        elif texts.has_rows(path, recipe):
            with texts.decoding(path, encoding):
                yield from _counted(tables.csv_column(path, column, encoding), rows, number)
        elif source.is_gutenberg:
            yield [gutenberg.book_text("".join(_file(path, encoding)), path)]
        else:
            yield _file(path, encoding)


def _extracted(path: Path, encoding: str) -> tuple[Document, str | None]:
    """The text, and what it lacks. Raises before giving any, so that no file is half in the haystack."""
    if extraction.is_extracted(path):
        text, flaw = extraction.extract(path, encoding)
        return [text], flaw
    if texts.is_document(path):
        raise UnreadableError("is of a kind that is not read: save it as PDF, docx, CSV or text")
    if is_table(path):
        raise UnreadableError("is a table among documents: to read a column of it, set `column`")
    with path.open("rb") as file:
        encoding = marked_encoding(file.read(4)) or encoding

    def blocks() -> Iterator[str]:
        with texts.decoding(path, encoding):
            yield from tables.csv_text(path, encoding) if texts.is_csv(path) else _file(path, encoding)

    try:
        has_text = sum(bool(block.strip("\ufeff \t\n")) for block in blocks())
    except HayrickError as error:
        raise UnreadableError(str(error).removeprefix(f"{path} ")) from None
    if not has_text:
        raise UnreadableError("is empty")
    return blocks(), None


def _counted(cells: Iterable[str], rows: _RowCount, file_number: int | None) -> Iterator[Document]:
    for cell in cells:
        rows.read += 1
        if not cell.removeprefix("\ufeff").strip():
            if not rows.skipped:
                rows.first_file = file_number
            rows.skipped += 1
        yield [re.sub("\r\n?", "\n", cell)]


def _file(path: Path, encoding: str) -> Document:
    with texts.decoding(path, encoding), path.open(encoding=encoding) as file:
        while block := file.read(_ROW_BYTES):
            yield texts.without_nul(block)


def _trimmed(document: Document) -> Iterator[bytes]:
    """A text without its byte-order mark or the blank lines at its ends, then one blank line."""
    held: list[str] = []
    started = False
    for number, block in enumerate(document):
        block = block if number else block.removeprefix("\ufeff")
        if body := block.rstrip():
            text = "".join(held) + body
            if not started:
                text = text[text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1 :]
            yield text.encode()
            held, started = [], True
        held.append(block[len(body) :])
    if started:
        yield SEPARATOR


def _rows(blocks: Iterable[bytes]) -> Iterator[Chunk]:
    waiting = bytearray()

    def take(size: int) -> Chunk:
        row = bytes(waiting[:size])
        del waiting[:size]
        return Chunk(row, size, hash_bytes(row))

    for block in blocks:
        waiting += block
        while len(waiting) > _ROW_BYTES:
            yield take(next(end for end in range(_ROW_BYTES, 0, -1) if waiting[end] & 0xC0 != 0x80))
    if waiting:
        yield take(len(waiting))
