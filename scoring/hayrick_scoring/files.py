"""Reading a file of predictions, as people save them."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Container
from functools import lru_cache
from pathlib import Path
from typing import Any

from hayrick_scoring.records import Record, Rows, ScoringError

ID_NAMES = ("id", "case_id", "custom_id", "sample_id", "case")  # in order of preference
OUTPUT_NAMES = re.compile(
    r"(?:output|prediction|response)s?|pred|completion|reply|generation|generated_text"
    r"|model_(?:output|response|answer)"
)
ROW_NAMES = (*ID_NAMES, "key", "doc_id", "eval")  # the last three are in other tools' files
NEXT_JSON_VALUE = re.compile(r"[^\s,\ufeff]")  # files joined end to end may each have a byte order mark
MAX_INTEGER_DIGITS = 100
DELIMITERS = ",;\t|"
CELL_BOUNDARY = re.compile(rf"[{DELIMITERS}\r\n]")
HEADER_SEARCH_LINES = 50  # a title may stand above the header
MAX_CELL_CHARACTERS = 2**31 - 1  # the most that csv allows on every platform
STRAY_QUOTE = 'a cell starts with a stray quote. Put quotes round the cell, and write "" for each one in it'
ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d\d")  # 4.82E+06, a spreadsheet's 4821937


@lru_cache(maxsize=256)  # every row has the same few names
def column_name(name: str) -> str:
    """The name as this file spells it: "Model Output" is model_output."""
    return re.sub(r"[\s-]+", "_", name.lower().strip().strip("\"'"))


def is_output(name: str) -> bool:
    return bool(OUTPUT_NAMES.fullmatch(column_name(name)))


def read_rows(path: Path, encoding: str | None = None, case_ids: Container[str] = ()) -> Rows:
    """Each row of a JSON, CSV or TSV file, with its file and line."""
    return parse_rows(path, path.suffix.lower(), path.read_bytes(), encoding, case_ids)


def parse_rows(path: Path, suffix: str, data: bytes, encoding: str | None, case_ids: Container[str]) -> Rows:
    try:
        text = data.decode(encoding or json.detect_encoding(data)).lstrip("\ufeff")
    except (UnicodeError, LookupError) as error:
        advice = "save it as uncompressed UTF-8, or give --encoding (say, cp1252)"
        raise ScoringError(f"{path}: {error}: {advice}") from None
    is_json = suffix.startswith(".json") or (suffix not in (".csv", ".tsv") and re.match(r"\s*[\[{]", text))
    return json_rows(path, text) if is_json else sheet_rows(path, text, case_ids)


def without_conflicts(pairs: list[tuple[str, Any]]) -> Record:
    """Refuses a key given two values, of which the json module would silently keep the last."""
    record = dict(pairs)
    for key, value in pairs:
        if record[key] is not value and record[key] != value:  # NaN differs from itself
            raise ValueError(f"{key!r} has two different values")
    return record


def whole_number(digits: str) -> int | str:
    return int(digits) if len(digits) <= MAX_INTEGER_DIGITS else digits  # `int` refuses very long ones


def json_rows(path: Path, text: str) -> Rows:
    """JSON Lines, an array of objects, or an object from id to output."""
    decoder = json.JSONDecoder(object_pairs_hook=without_conflicts, parse_int=whole_number, strict=False)
    in_array = text.lstrip().startswith("[")
    line, counted, end = 1, 0, text.index("[") + 1 if in_array else 0
    while (start := NEXT_JSON_VALUE.search(text, end)) and not (in_array and start[0] == "]"):
        line, counted = line + text.count("\n", counted, start.start()), start.start()
        where = f"{path}: line {line}"
        try:
            record, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            raise ScoringError(f"{where}: not a whole JSON object ({error}): repair or remove it") from None
        if not isinstance(record, dict):
            raise ScoringError(f'{where}: this is not a JSON object such as {{"id": "...", "output": "..."}}')
        if any(column_name(key) in ROW_NAMES or is_output(key) for key in record):
            yield where, record
            continue
        for case_id, value in record.items():
            place = max(counted, text.find(f'"{case_id}"', counted, end))
            line, counted = line + text.count("\n", counted, place), place
            fields = value if isinstance(value, dict) else {"output": value}
            yield f"{path}: line {line}", {**fields, "id": case_id}
    if in_array and (not start or text[start.end() :].strip()):
        raise ScoringError(f"{path}: line {line}: the array is cut short, or something follows it")


def sheet_rows(path: Path, text: str, case_ids: Container[str]) -> Rows:
    """CSV or TSV, under a header that names an id and an output."""
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    lines = io.StringIO(text, newline="").readlines()
    lines_above, delimiter = find_header(path, lines)
    reader = csv.reader(lines[lines_above:], delimiter=delimiter, strict=True, skipinitialspace=True)
    line = lines_above + 1
    try:
        header = next(reader)
        line += 1
        for cells in reader:
            if "".join(cells).strip() and cells != header:  # sheets joined end to end repeat the header
                yield f"{path}: line {line}", sheet_row(header, cells, delimiter, case_ids)
            line = lines_above + reader.line_num + 1  # a quoted cell may span lines
    except csv.Error as error:
        advice = STRAY_QUOTE if "expected" in str(error) else "fix this row"  # csv's words for a bad quote
        raise ScoringError(f"{path}: line {line}: {error}: {advice}") from None


def find_header(path: Path, lines: list[str]) -> tuple[int, str]:
    """How many lines stand above the header, and its delimiter."""
    for index, line in enumerate(lines[:HEADER_SEARCH_LINES]):
        for delimiter in DELIMITERS:
            names = [column_name(name) for name in line.split(delimiter)]
            if any(name in ID_NAMES for name in names) and any(map(is_output, names)):
                return index, delimiter
    raise ScoringError(f"{path}: line 1: found neither JSON nor a header with the columns id and output")


def sheet_row(header: list[str], cells: list[str], delimiter: str, case_ids: Container[str]) -> Record:
    """Refuses a row that was damaged on saving, which would otherwise score as a miss or be lost."""
    last_named = max(index for index, name in enumerate(header) if name)
    if "".join(cells[last_named + 1 :]).strip():
        raise csv.Error(f"more cells than the header has, so put quotes round those that hold {delimiter!r}")
    row: Record = {"output": None}  # a blank cell reads as JSON's null does
    for index, (name, cell) in enumerate(zip(header, cells)):
        if is_output(name) and ROUNDED_NUMBER.fullmatch(cell):
            raise csv.Error(f"a spreadsheet made {cell} of a number, so format the column as text")
        parts = CELL_BOUNDARY.split(cell.lower()) if "\n" in cell or "\r" in cell else []
        if lost := [part for part in parts if part.strip(' "') in case_ids]:  # between two stray quotes
            raise csv.Error(f"the row of {lost[0]} is inside a cell of this one: {STRAY_QUOTE}")
        if cell.strip():
            row[name + " " * index] = cell  # the padding keeps columns of one name apart
    return row
