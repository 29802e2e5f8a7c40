"""A column of text from a JSON Lines, Parquet or Hub data set."""

import codecs
import glob
import gzip
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any

from hayrick._util.extras import require_extras
from hayrick.errors import HayrickError, suggest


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
    return _column(repo, column, repo, name=subset, revision=revision, split=split or "train")


def file_column(path: Path, column: str) -> Iterator[str]:
    """A cell for each row, empty where the row has none."""
    if not path.stat().st_size:
        return
    files = {"data_files": glob.escape(str(path)), "split": "train"}
    if path.suffix.lower() == ".parquet":
        yield from _column(str(path), column, "parquet", **files)
    elif _has_a_row_a_line(path):
        yield from _line_by_line(path, column)
    else:  # a list, indented objects, or old Mac line ends
        yield from _column(str(path), column, "json", **files)


def needs_datasets(path: Path) -> bool:
    return path.suffix.lower() == ".parquet" or not _has_a_row_a_line(path)


def _has_a_row_a_line(path: Path) -> bool:
    first = next((line.strip() for _, line in _lines(path)), b"")
    return not (first.startswith(b"[") or first == b"{" or b"\r" in first)


def _line_by_line(path: Path, column: str) -> Iterator[str]:
    """Not through `datasets`, which refuses a key that the file's first 10 MB lack."""
    other_names: set[str] = set()
    lacking, is_found = 0, False
    for number, line in _lines(path):
        try:
            row = json.loads(line.decode())
            name = find_column(column, list(row.keys()))
            cell = _text(f"{path}: line {number}", name, row[name]) if name else ""
            cell.encode()  # JSON can spell half a character
        except (ValueError, AttributeError, RecursionError):
            raise HayrickError(
                f"{path}: line {number} is not a JSON object in UTF-8: repair or remove it"
            ) from None
        if (
            name is None and not is_found
        ):  # held back, so that a mistyped column is an error with `documents` too
            other_names.update(row)
            lacking += 1
            continue
        yield from repeat("", lacking)
        lacking, is_found = 0, True
        yield cell
    if lacking:
        raise no_column(str(path), column, sorted(other_names)[:100])


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            for number, marked in enumerate(file, 1):
                line = marked.removeprefix(codecs.BOM_UTF8)
                if line.strip():
                    yield number, line
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise HayrickError(f"cannot read {path} ({error}): check that it is whole") from None


def find_column(column: str, names: Sequence[str]) -> str | None:
    """The name itself, or else one that differs only in letter case or the spaces round it."""
    if column in names:
        return column
    return {name.strip().lower(): name for name in names}.get(column.lower())


def no_column(where: str, column: str, names: Sequence[str]) -> HayrickError:
    return HayrickError(
        f"{where} has no column {column!r}; set `column` in the recipe: {suggest(column, names)}"
    )


def _column(where: str, column: str, dataset: str, **options: Any) -> Iterator[str]:
    require_extras("datasets")
    import datasets

    from hayrick.sources.network import call, is_busy

    def unreadable(error: Exception) -> HayrickError:
        return HayrickError(f"cannot read {where} ({_reason(error)}): check that it is whole")

    def load() -> Any:
        try:
            return datasets.load_dataset(dataset, streaming=True, **options)
        except Exception as error:  # `datasets` waits out a rate limit only once it is reading rows
            if is_busy(error):
                raise
            raise unreadable(error) from None

    datasets.disable_progress_bars()
    datasets.logging.set_verbosity(datasets.logging.CRITICAL)
    try:
        rows = call(f"read {where}", load).with_format("arrow")
        for batch in rows.iter(batch_size=64):
            name = find_column(column, batch.column_names)
            if name is None:
                raise no_column(where, column, batch.column_names)
            for value in batch[name].to_pylist():
                yield _text(where, name, value)
    except HayrickError:
        raise
    except Exception as error:  # each format, codec and transport has errors of its own
        raise unreadable(error) from None


def _text(where: str, name: str, value: object) -> str:
    if not isinstance(value, str | None):
        raise HayrickError(f"{where}: column {name!r} is not text: set `column` in the recipe")
    return value or ""


def _reason(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
