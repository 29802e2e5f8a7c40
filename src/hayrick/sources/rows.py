"""The rows of CSV and JSON text, for columns of a source and for questions alike."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from hayrick.errors import HayrickError

_LONGEST_CELL = 2**31 - 1
_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]\ufeff]*")


def csv_reader(lines: Iterable[str], separator: str, **dialect: bool) -> Any:
    csv.field_size_limit(_LONGEST_CELL)  # a cell may be a whole book, and a reader has no limit of its own
    return csv.reader(lines, delimiter=separator, **dialect)  # type: ignore[arg-type]


def csv_rows(
    lines: Iterable[str], separator: str, first_number: int, *, is_padded: bool
) -> Iterator[tuple[int, list[str]]]:
    """The header and then each row, numbered as a spreadsheet shows them.

    With `is_padded`, spaces after a separator are no part of a cell.
    """
    number, width = first_number, 0
    try:
        for row in csv_reader(lines, separator, strict=True, skipinitialspace=is_padded):
            if number == first_number:
                width = len(row)
            elif "".join(row[width:]).strip():
                raise too_many_cells(number, separator)
            yield number, row
            number += 1
    except csv.Error:
        raise HayrickError(
            f"row {number} is cut short or has a stray quote: put quotes round a cell that holds any, "
            "and double those inside"
        ) from None


def too_many_cells(number: int, separator: str) -> HayrickError:
    return HayrickError(
        f"row {number} has more cells than the header: put quotes round any cell that holds {separator!r}"
    )


def json_rows(text: str, first_line: int, decoder: json.JSONDecoder) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its line, whether they follow one another or stand in an array."""
    line, start, end, open_arrays = first_line, 0, 0, 0
    while gap := _BETWEEN_OBJECTS.match(text, end):
        open_arrays += gap[0].count("[") - gap[0].count("]")
        if gap.end() == len(text):
            break
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            row, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise HayrickError(f"line {line} is not a whole JSON object: repair or remove it")
        yield line, row
    if open_arrays:
        raise HayrickError(
            f"line {line} ends a JSON array that is not whole: check that the file is complete"
        )
