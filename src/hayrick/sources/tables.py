"""Text from a table: a CSV, JSON Lines or Parquet file, or a Hub data set."""

import gzip
import json
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

from hayrick._util.extras import require_extras
from hayrick.errors import HayrickError, located, suggest
from hayrick.sources.rows import csv_reader, csv_rows, json_rows
from hayrick.sources.texts import without_nul

# The first stands for none: in a file of one column, a comma is part of the text.
_SEPARATORS = ("\x1f", ",", "\t", ";", "|")
_HEAD_LINES = 50
_BATCH_ROWS = 64


def pin_dataset(repo: str, revision: str | None) -> str:
    """The commit that a branch or tag names now."""
    if revision and re.fullmatch("[0-9a-f]{40}", revision):
        return revision
    from huggingface_hub import HfApi

    from hayrick.sources.network import call

    advice = "check its name, `revision` and your access to it (`hf auth login` or HF_TOKEN)"
    ask = partial(HfApi().dataset_info, repo, revision=revision, timeout=60)
    return str(call(f"reach the Hub data set {repo!r}", ask, tries=3, if_refused=advice).sha)


def hub_column(repo: str, revision: str, subset: str | None, split: str | None, column: str) -> Iterator[str]:
    require_extras("datasets")
    import datasets

    from hayrick.sources.network import call, is_busy

    def load() -> Any:
        try:
            return datasets.load_dataset(
                repo, subset, split=split or "train", revision=revision, streaming=True
            )
        except Exception as error:  # `datasets` waits out a rate limit only once it is reading rows
            if is_busy(error):
                raise
            raise _unreadable(repo, error) from None

    try:
        rows = call(f"read {repo}", load).with_format("arrow")
        yield from _arrow_cells(repo, column, rows.iter(batch_size=_BATCH_ROWS))
    except HayrickError:
        raise
    except Exception as error:  # each format, codec and transport has errors of its own
        raise _unreadable(repo, error) from None


def file_column(path: Path, column: str) -> Iterator[str]:
    """Of a Parquet or JSON Lines file: a cell for each row, empty where the row has none."""
    if path.stat().st_size:
        yield from (_parquet_column if path.suffix.lower() == ".parquet" else _json_column)(path, column)


def _parquet_column(path: Path, column: str) -> Iterator[str]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as table:
            name = _column_name(str(path), column, table.schema_arrow.names)
            yield from _arrow_cells(str(path), name, table.iter_batches(_BATCH_ROWS, columns=[name]))
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise _unreadable(path, error) from None


def _arrow_cells(where: str, column: str, batches: Iterable[Any]) -> Iterator[str]:
    for batch in batches:
        name = _column_name(where, column, batch.column_names)
        yield from (_text(where, name, value) for value in batch[name].to_pylist())


def _json_column(path: Path, column: str) -> Iterator[str]:
    """Not through `datasets`, which refuses a key that the file's first 10 MB lack."""
    other_names: set[str] = set()
    lacking, is_found = 0, False
    for number, row in _json_objects(path):
        name = _find_column(column, list(row))
        # These rows are held back, so that a mistyped column is an error with `documents` too.
        if name is None and not is_found:
            other_names.update(row)
            lacking += 1
            continue
        cell = _text(f"{path}: line {number}", name, row[name]) if name else ""
        try:
            cell.encode()
        except UnicodeError:  # a wrong byte, or half a character that JSON spelled out
            raise HayrickError(f"{path}: line {number} is not text in UTF-8: repair or remove it") from None
        yield from repeat("", lacking)
        lacking, is_found = 0, True
        yield cell
    if lacking:
        raise _no_column(str(path), column, sorted(other_names)[:100])


def _json_objects(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    decoder, opener = json.JSONDecoder(), gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape") as file, located(path):
            lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
            for count, (number, line) in enumerate(lines):
                # An array, or indented objects, cannot be read a line at a time.
                if count == 0 and (line.lstrip().startswith("[") or line.strip() == "{"):
                    line += file.read()
                yield from json_rows(line, number, decoder)
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise _unreadable(path, error) from None


def csv_column(path: Path, column: str, encoding: str) -> Iterator[str]:
    """A cell for each row, empty where the row has none. Raises UnicodeError in the wrong encoding."""
    with path.open(encoding=encoding, newline="") as file:
        lines = map(without_nul, file)
        for before, line in enumerate(lines):
            header = line.removeprefix("\ufeff")
            # Excel may put empty rows, or a line that names the separator, above the header.
            if header.strip("".join(_SEPARATORS) + " \r\n") and not header.lower().startswith("sep="):
                yield from _cells(path, column, header, lines, before)
                break


def csv_text(path: Path, encoding: str) -> Iterator[str]:
    """A line for each row, with bars between its cells. Raises UnicodeError in the wrong encoding."""
    with path.open(encoding=encoding, newline="") as file:
        lines = (without_nul(line).removeprefix("\ufeff") for line in file)
        head = [line for line in islice(lines, _HEAD_LINES) if not line.lower().startswith("sep=")]

        def evenness(separator: str) -> tuple[int, int]:
            """The right separator gives most rows the same number of cells."""
            widths = Counter(len(row) for row in csv_reader(head, separator) if len(row) > 1)
            return max(((rows, width) for width, rows in widths.items()), default=(0, 0))

        separator = max(_SEPARATORS, key=evenness)
        if len(next(csv_reader(head, separator), [])) < 2 and 2 * evenness(separator)[0] <= len(head):
            separator = _SEPARATORS[0]
        for row in csv_reader(chain(head, lines), separator):
            if line := " | ".join(" ".join(cell.split()) for cell in row).rstrip(" |"):
                yield line + "\n"


def _cells(path: Path, column: str, header: str, lines: Iterator[str], lines_before: int) -> Iterator[str]:
    separator = _separator(path, column, header)
    # Spaces after a separator are part of a cell, unless the header has them too.
    later_names = next(csv_reader([header], separator))[1:]
    is_padded = bool(later_names) and all(name.startswith(" ") for name in later_names)
    rows = csv_rows(chain([header], lines), separator, lines_before + 1, is_padded=is_padded)
    with located(path):
        _, names = next(rows)
        name = _column_name("it", column, names)
        if names.count(name) > 1:
            raise HayrickError(f"it has several columns named {name!r}: rename all but one")
        index = names.index(name)
        yield from (row[index] if index < len(row) else "" for _, row in rows if row)


def _separator(path: Path, column: str, header: str) -> str:
    """The one that shows the column in the header, and of those the one that gives the most columns."""
    names = {each: next(csv_reader([header], each, skipinitialspace=True)) for each in _SEPARATORS}
    fitting = [each for each in _SEPARATORS if _find_column(column, names[each]) is not None]
    if not fitting:
        error = _no_column(str(path), column, [name for name in max(names.values(), key=len) if name])
        raise HayrickError(f"{error} (the header must be the first row: remove any title above it)")
    return max(fitting, key=lambda each: len(names[each]))


def _find_column(column: str, names: Sequence[str]) -> str | None:
    """The name itself, or else one that differs only in letter case or the spaces round it."""
    if column in names:
        return column
    return {name.strip().lower(): name for name in names}.get(column.lower())


def _no_column(where: str, column: str, names: Sequence[str]) -> HayrickError:
    return HayrickError(
        f"{where} has no column {column!r}; set `column` in the recipe: {suggest(column, names)}"
    )


def _column_name(where: str, column: str, names: Sequence[str]) -> str:
    name = _find_column(column, names)
    if name is None:
        raise _no_column(where, column, names)
    return name


def _text(where: str, name: str, value: object) -> str:
    if not isinstance(value, str | None):
        raise HayrickError(f"{where}: column {name!r} is not text: set `column` in the recipe")
    return value or ""


def _unreadable(where: str | Path, error: Exception) -> HayrickError:
    reason = str(error).strip().partition("\n")[0] or type(error).__name__
    return HayrickError(f"cannot read {where} ({reason}): check that it is whole")
