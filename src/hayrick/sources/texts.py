"""Which of a source's files give its text, and what to say of files that are not plain text."""

import logging
import mimetypes
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

from hayrick._util.strings import format_bytes
from hayrick.errors import HayrickError
from hayrick.recipe import Recipe
from hayrick.sources.extraction import FORMATS, is_extracted
from hayrick.sources.listing import DOCUMENT_SUFFIXES, TABLE_SUFFIXES, SourceKind, is_table
from hayrick.sources.question_files import holds_questions

MAX_SOURCE_BYTES = 8 * 10**9

_CSV_SUFFIXES = (".csv", ".tsv", ".tab", ".psv")
_MARKUP_SUFFIXES = (".html", ".htm", ".xhtml", ".mhtml", ".rtf")
_MARKUP_START = re.compile(rb"(\xef\xbb\xbf)?\s*(<!doctype html|<html[\s>]|\{\\rtf)", re.IGNORECASE)

_HAS_NUL = "it has a NUL character, which text may not"
_EXTRACT = "set `extract = true` in the recipe, which reads .pdf, .docx, .html and .epub files"
_CONVERT = f"{_EXTRACT}, or convert it to plain text, as with `pdftotext` or `pandoc`"
# Known by their first bytes, since a PDF may be valid UTF-8, and any bytes are valid Latin-1.
_BINARY_FORMATS = {
    rb"%PDF-\d": f"a PDF, not text: {_CONVERT}",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": (
        f"an office document or an e-book, not text: {_CONVERT}, or save a sheet as CSV and set `column`"
    ),
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "compressed: unpack it first",
}

log = logging.getLogger(__name__)


def too_large() -> HayrickError:
    return HayrickError(
        f"the source is past the limit of {format_bytes(MAX_SOURCE_BYTES)} of text: give a part of it, "
        "or take its first files or rows with `documents`"
    )


def _check_sizes(sizes: Mapping[Path, int], recipe: Recipe) -> None:
    paths = chosen_files(list(sizes), recipe)
    if documents := recipe.options["documents"]:
        # Only reading a table tells how much of it that many rows are.
        paths = list(takewhile(lambda path: not has_rows(path, recipe), paths[:documents]))
    if recipe.options["extract"]:  # most of a document's bytes may be pictures
        paths = [path for path in paths if not is_document(path)]
    if sum(sizes[path] for path in paths) > MAX_SOURCE_BYTES:
        raise too_large()


TEXTS = SourceKind(
    "text",
    (".txt", ".text", ".md", ".markdown", *TABLE_SUFFIXES),
    hub_datasets=True,
    check_sizes=_check_sizes,
    advice_on_documents=f"convert them to plain text, or {_EXTRACT}",
    extracted_suffixes=(*FORMATS, ".csv", ".tsv"),
)


def is_csv(path: Path) -> bool:
    return path.suffix.lower() in _CSV_SUFFIXES


def is_document(path: Path) -> bool:
    return is_extracted(path) or path.suffix.lower() in DOCUMENT_SUFFIXES


def has_rows(path: Path, recipe: Recipe) -> bool:
    """Whether a column of it is read, and not the whole file."""
    return is_table(path) or (is_csv(path) and bool(recipe.options["column"]))


def extras_to_read(paths: list[Path], recipe: Recipe) -> list[str]:
    chosen = chosen_files(paths, recipe)
    return ["documents"] if recipe.options["extract"] and any(map(is_extracted, chosen)) else []


def chosen_files(paths: list[Path], recipe: Recipe) -> list[Path]:
    """Keeps a data set's README out of its haystack, and the user's questions out of theirs."""
    if recipe.options["extract"] or recipe.has_questions:
        paths = [path for path in paths if not (_is_litter(path) or _has_answers(path, recipe))]
    if recipe.options["extract"]:
        return paths
    tabular = [path for path in paths if is_table(path)]
    plain = [path for path in paths if not is_table(path)]
    if tabular and plain and not (recipe.options["column"] or recipe.include):
        raise HayrickError(
            f"the source holds both tables ({tabular[0]}) and text files ({plain[0]}): "
            "set `column` to read the tables, or choose files with `include`"
        )
    return tabular if tabular and not recipe.include else paths


def _is_litter(path: Path) -> bool:
    """Office's lock files. Other editors' are hidden, or have suffixes that no folder gives."""
    return path.name.startswith("~$")


def _has_answers(path: Path, recipe: Recipe) -> bool:
    if path.suffix.lower() == ".xlsx":
        return any(grid.rows_file == path.name for grid in recipe.grids)
    return not is_document(path) and path.is_file() and holds_questions(path)


def note_question_files(left_out: Sequence[Path], recipe: Recipe) -> None:
    if recipe.options["extract"] or recipe.has_questions:
        for path in left_out:
            if _has_answers(path, recipe):
                log.info("%s is a file of questions, so it is no part of the haystack", path)


def warn_of_raw_files(paths: Sequence[Path], recipe: Recipe) -> None:
    """Say when the haystack may hold more than the prose that was meant."""
    whole = [path for path in paths[: recipe.options["documents"]] if not has_rows(path, recipe)]
    if recipe.options["extract"]:
        whole = [path for path in whole if not (is_csv(path) or is_document(path))]
    if sheets := [path for path in whole if is_csv(path)]:
        log.warning(
            "warning: %s: the haystack is the raw table, with its header and separators. "
            "To take one column, set `column` in the recipe",
            _some(sheets),
        )
    if pages := [path for path in whole if _is_markup(path)]:
        log.warning(
            "warning: %s: the haystack is the raw markup, with any tags, scripts and styles. "
            "For the prose alone, %s",
            _some(pages),
            _CONVERT,
        )
    if paths and recipe.options["column"] and not any(has_rows(path, recipe) for path in paths):
        log.warning(
            "warning: `column` has no effect on %s: only .jsonl, .parquet, .csv and .tsv files are tables, "
            'and a folder gives the last two only with, say, include = ["*.csv"]',
            _some(paths),
        )


@contextmanager
def decoding(path: Path, encoding: str) -> Iterator[None]:
    """Surrounds the reading of a file as text, to say what is wrong with one that is not."""
    head = _head(path)
    for start, complaint in _BINARY_FORMATS.items():
        if re.match(start, head):
            raise HayrickError(f"{path} is {complaint}")
    try:
        yield
    except UnicodeError as error:
        raise _not_text(path, encoding, error) from None


def without_nul(text: str) -> str:
    if "\0" in text:  # as in UTF-16 with no byte-order mark, which is valid UTF-8
        raise UnicodeError(_HAS_NUL)
    return text


def _not_text(path: Path, encoding: str, error: UnicodeError) -> HayrickError:
    media_type = mimetypes.guess_type(path)[0] or ""
    if path.suffix.lower() in DOCUMENT_SUFFIXES:
        return HayrickError(f"{path} is a document, not text: {_CONVERT}")
    if media_type.startswith(("image/", "audio/", "video/")) or _is_data(_head(path)):
        return HayrickError(f"{path} is not a text file: leave it out, or check `modality` and `include`")
    return HayrickError(
        f"{path} is not {encoding.upper()} text: state its encoding in the recipe, such as "
        'encoding = "cp1252", "utf-16" or "shift_jis", or save it as UTF-8'
        + (f" ({_HAS_NUL})" if str(error) == _HAS_NUL else "")
    )


def _is_data(head: bytes) -> bool:
    """No encoding of text, not even UTF-32, has this many zero bytes in a row."""
    return bytes(7) in head


def _is_markup(path: Path) -> bool:
    return path.suffix.lower() in _MARKUP_SUFFIXES or bool(_MARKUP_START.match(_head(path)))


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1024)


def _some(paths: Sequence[Path]) -> str:
    return f"{paths[0]} and {len(paths) - 1:,} more" if len(paths) > 1 else str(paths[0])
