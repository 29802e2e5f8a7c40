"""A user's questions, from a CSV, TSV, xlsx or JSON Lines file."""

import io
import json
import logging
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from hayrick.errors import HayrickError, located
from hayrick.recipe import OwnQuestion
from hayrick.sources.document_files import marked_encoding
from hayrick.sources.number_formats import SystemDate
from hayrick.sources.rows import csv_rows, json_rows, too_many_cells
from hayrick.sources.spreadsheets import Cell, Unshown, sheets

MAX_QUESTIONS = 2_000
MAX_CELL_CHARACTERS = 2_000

_REQUIRED = ("needle", "question", "answer")
_SEPARATORS = {"aliases": r"[|;；｜\r\n]", "decoys": r"[|｜\r\n]"}
"""Of the entries of one cell. A decoy is a sentence, which may hold a semicolon."""
_COLUMNS = {name: name for name in (*_REQUIRED, *_SEPARATORS)}
_COLUMNS |= {f"{name}s": name for name in _REQUIRED} | {"alias": "aliases", "decoy": "decoys"}
_HEADER_SEARCH_ROWS = 50
_ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d\d")
_NO_HEADER = "no row names the columns needle, question and answer: add that header above the questions"

Rows = Iterable[tuple[int, Mapping[str, Any]]]
"""Each with its number as the user sees it: a sheet's row, or a line of JSON."""

log = logging.getLogger(__name__)


def read_questions(path: Path, encoding: str = "utf-8") -> tuple[OwnQuestion, ...]:
    """`encoding` is for a text file with no byte-order mark."""
    suffix = path.suffix.lower()
    if not path.is_file():
        raise HayrickError(f"{path} is not a file of questions: check the path")
    if suffix in (".xls", ".ods", ".numbers"):
        raise HayrickError(f"{path}: save the questions as xlsx or CSV")
    book = sheets(path) if suffix in (".xlsx", ".xlsm") else None
    with located(path):
        if book is not None:
            return questions_of(_book_rows(book))
        text = _text(path, encoding)
        is_json = suffix in (".jsonl", ".ndjson", ".json") or text.lstrip().startswith("{")
        return questions_of(_json_rows(text) if is_json else _csv_rows(text))


def holds_questions(path: Path) -> bool:
    """Whether a text file starts as a file of questions does, so that it would give the answers away."""
    with path.open("rb") as file:
        head = file.read(1 << 14).replace(b"\0", b"").decode("ascii", "ignore")
    return any(_is_header(re.split(r'[,;\t|"]', line)) for line in head.splitlines()[:_HEADER_SEARCH_ROWS])


def questions_of(rows: Rows) -> tuple[OwnQuestion, ...]:
    found: dict[tuple[str, str], OwnQuestion] = {}
    for number, cells in rows:
        with located(f"row {number}"):
            question = _question(number, cells)
            earlier = found.setdefault((question.needle, question.question), question)
            if earlier is not question:
                raise HayrickError(f"it has the needle and question of row {earlier.row}: keep one")
    if not 0 < len(found) <= MAX_QUESTIONS:
        raise HayrickError(f"it has {len(found):,} questions: give from 1 to the limit of {MAX_QUESTIONS:,}")
    return tuple(found.values())


def _question(number: int, cells: Mapping[str, Any]) -> OwnQuestion:
    def text(column: str, cell: object) -> str:
        if isinstance(cell, SystemDate):
            cell = _spelled(cell, str(cells.get("needle")), number)
        return _clean(column, cell)

    def entries(column: str) -> tuple[str, ...]:
        cell: Any = cells.get(column)
        if type(cell) not in (list, tuple):
            cell = re.split(_SEPARATORS[column], cell) if isinstance(cell, str) else [cell]
        return tuple(dict.fromkeys(filter(None, (text(column, entry) for entry in cell))))

    needle, question, answer = required = [text(column, cells.get(column)) for column in _REQUIRED]
    for column, value in zip(_REQUIRED, required, strict=True):
        if not value:
            raise HayrickError(f"it has no {column}: give one, or remove the row")
    aliases = tuple(alias for alias in entries("aliases") if alias != answer)
    for name in (answer, *aliases):
        if not any(character.isalnum() for character in name):
            raise HayrickError(f"the answer or alias {name!r} has no letter or digit: write it in words")
        if _ROUNDED_NUMBER.fullmatch(name) and name not in needle:
            raise HayrickError(f"a spreadsheet made {name} of a number: format the column as text")
    if needle in (decoys := entries("decoys")):
        raise HayrickError("a decoy is the same as the needle: change it")
    return OwnQuestion(number, needle, question, answer, aliases, decoys)


def _spelled(date: SystemDate, needle: str, number: int) -> str:
    for spelling in date.spellings:
        if re.search(rf"(?<!\d){re.escape(spelling)}(?!\d)", needle):
            return spelling
    log.warning(
        "warning: row %d of the questions: the file does not say how its date is spelled, so it is read as %s. "
        "Type it as text, or give other spellings as aliases",
        number,
        date.spellings[0],
    )
    return date.spellings[0]


def _clean(column: str, cell: object) -> str:
    """One line, in one Unicode form, however it was typed or pasted."""
    if isinstance(cell, Unshown):
        raise HayrickError(f"the cell of {column!r} {cell.reason}")
    if isinstance(cell, bool):
        cell = json.dumps(cell)
    if not isinstance(cell, str | None):
        advice = ", and put other right answers in 'aliases'" if column == "answer" else ""
        raise HayrickError(f"{column!r} is not text: write it in quotes{advice}")
    text = " ".join(unicodedata.normalize("NFC", re.sub("[\xad\u200b\ufeff]", "", cell or "")).split())
    if odd := re.search("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffd]", text):
        raise HayrickError(f"{column!r} has the broken character {odd[0]!a}: type it again")
    if len(text) > MAX_CELL_CHARACTERS:
        raise HayrickError(f"{column!r} is past the limit of {MAX_CELL_CHARACTERS:,} characters: shorten it")
    return text


def _text(path: Path, stated: str) -> str:
    data = path.read_bytes()
    encoding = marked_encoding(data) or stated
    try:
        text = data.decode(encoding)
        if "\0" not in text:  # UTF-16 with no mark may be valid UTF-8
            return text
        offset = data.find(b"\0")
    except LookupError:
        raise HayrickError(f'unknown encoding {stated!r}: name one such as "cp1252" or "utf-16"') from None
    except UnicodeDecodeError as error:
        offset = error.start
    line = data.count(b"\n", 0, offset) + 1
    raise HayrickError(
        f"line {line} is not {encoding.upper()}, so the file was saved in another encoding. State it, as with "
        'encoding = "cp1252" beside `file` in the recipe, or `hayrick init --needles-encoding cp1252`. '
        'That is the plain "CSV" of Excel in Western Europe and the Americas'
    )


def _column(name: object) -> str | None:
    return _COLUMNS.get(str(name).replace("\ufeff", "").strip().strip("\"'").lower())


def _is_header(cells: Iterable[object]) -> bool:
    return set(map(_column, cells)) >= set(_REQUIRED)


def _named(cells: Iterable[tuple[object, Any]]) -> dict[str, Any]:
    """Other columns are the user's own notes."""
    named: dict[str, Any] = {}
    for name, cell in cells:
        if column := _column(name):
            if column in named:
                raise HayrickError(f"there are two columns {column!r}: rename one")
            named[column] = cell
    return named


def _json_rows(text: str) -> Rows:
    """Numbers keep their spelling, and NaN is a blank."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda name: None, strict=False)
    for line, row in json_rows(re.sub("\r\n?", "\n", text), 1, decoder):
        yield line, _named(row.items())


def _csv_rows(text: str) -> Rows:
    lines = io.StringIO(text, newline="").readlines()
    for above, line in enumerate(lines[:_HEADER_SEARCH_ROWS]):
        for separator in ",;\t|":
            if _is_header(line.split(separator)):
                rows = dict(csv_rows(lines[above:], separator, above + 1, is_padded=True))
                # A header may end in empty cells, under which a stray separator would go unseen.
                width = max(at for at, name in enumerate(rows[above + 1], 1) if name.strip())
                for number, row in rows.items():
                    if "".join(row[width:]).strip():
                        raise too_many_cells(number, separator)
                return _sheet_rows(list(rows.values()), above)
    raise HayrickError(_NO_HEADER)


def _book_rows(book: Mapping[str, list[list[Cell]]]) -> Rows:
    headers = {
        name: above
        for name, rows in book.items()
        for above, row in reversed(list(enumerate(rows[:_HEADER_SEARCH_ROWS])))
        if _is_header(row)
    }
    if len(headers) > 1:
        raise HayrickError(f"the sheets {' and '.join(map(repr, headers))} have questions: keep one")
    if not headers:
        raise HayrickError(_NO_HEADER)
    ((name, above),) = headers.items()
    return _sheet_rows(book[name][above:], above)


def _sheet_rows(rows: Sequence[Sequence[Cell]], above: int) -> Rows:
    """The first row is the header. Sheets that were joined end to end repeat it."""
    header, *body = rows
    for number, row in enumerate(body, above + 2):
        cells = _named(zip(header, row, strict=False))
        if any(str(cell).strip() for cell in cells.values()) and not _is_header(row):
            yield number, cells
