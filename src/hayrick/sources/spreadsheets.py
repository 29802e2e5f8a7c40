"""The cells of an xlsx file, as their number formats show them.

calamine reads the values, but gives neither a cell's format nor its error: 13% comes as 0.125, 00501 as 501 and
#N/A as a blank, which would make wrong answers. So those are looked up in the file.
"""

import datetime
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

from hayrick._util.extras import require_extras
from hayrick.errors import HayrickError
from hayrick.sources.document_files import UnreadableError, open_package
from hayrick.sources.number_formats import BUILT_IN_FORMATS, SystemDate, formatted

MAX_SHEET_CELLS = 10_000_000
"""From A1 to the last row and column with a value. calamine holds every cell between them."""


class Unshown(NamedTuple):
    """A cell whose text cannot be known. That matters only in a column that is read."""

    reason: str


Cell = str | Unshown | SystemDate


def sheets(path: Path) -> dict[str, list[list[Cell]]]:
    """The rows of each visible sheet. A formula gives the result that was saved with it."""
    require_extras("documents")
    from python_calamine import CalamineWorkbook

    try:
        with open_package(path) as archive, path.open("rb") as file:
            book, formats = CalamineWorkbook.from_filelike(file), _number_formats(archive)
            return {
                name: _rows(book, name, archive, part, formats) for name, part in _visible_sheets(archive)
            }
    except UnreadableError as error:
        raise HayrickError(f"{path} {error}") from None
    except (FileNotFoundError, PermissionError):
        raise
    except Exception:  # zip, XML and calamine each have errors of their own
        raise HayrickError(f"{path} is damaged, or is not an xlsx file: save it again") from None


def _elements(archive: ZipFile, part: str, pattern: str) -> list[dict[str, str]]:
    """Their attributes, without the namespaces, since a strict file has other ones."""
    found = ElementTree.fromstring(archive.read(part)).iterfind(pattern, {"": "*"})
    return [{key.rpartition("}")[2]: value for key, value in element.items()} for element in found]


def _visible_sheets(archive: ZipFile) -> Iterator[tuple[str, str]]:
    """The name of each, and its part of the archive."""
    links = {link["Id"]: link for link in _elements(archive, "xl/_rels/workbook.xml.rels", "Relationship")}
    for sheet in _elements(archive, "xl/workbook.xml", "sheets/sheet"):
        if sheet.get("state", "visible") == "visible" and links[sheet["id"]]["Type"].endswith("/worksheet"):
            yield sheet["name"], posixpath.normpath(posixpath.join("/xl", links[sheet["id"]]["Target"]))[1:]


def _number_formats(archive: ZipFile) -> dict[int, str]:
    """By the number of a cell's style."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    own = _elements(archive, "xl/styles.xml", "numFmts/numFmt")
    codes = BUILT_IN_FORMATS | {int(each["numFmtId"]): each["formatCode"] for each in own}
    numbers = [int(style.get("numFmtId", 0)) for style in _elements(archive, "xl/styles.xml", "cellXfs/xf")]
    return {style: codes.get(number, f"[built-in {number}]") for style, number in enumerate(numbers)}


def _filled_cells(archive: ZipFile, part: str) -> Iterator[tuple[int, int, ElementTree.Element]]:
    """Each with its row and column, from 0. One that states no place follows the one before it."""
    row = -1
    with archive.open(part) as file:
        for _, element in ElementTree.iterparse(file):
            if element.tag.endswith("}row"):
                row, column = int(element.get("r", row + 2)) - 1, -1
                for cell in element.iterfind("{*}c"):
                    place = re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", ""))
                    row, column = (int(place[2]) - 1, _column(place[1])) if place else (row, column + 1)
                    if len(cell):
                        yield row, column, cell
                element.clear()


def _column(letters: str) -> int:
    return sum(26**power * (ord(letter) - ord("@")) for power, letter in enumerate(reversed(letters))) - 1


def _rows(book: Any, name: str, archive: ZipFile, part: str, formats: dict[int, str]) -> list[list[Cell]]:
    shown_as: dict[tuple[int, int], str | Unshown] = {}
    height = width = 0
    for row, column, cell in _filled_cells(archive, part):
        height, width = max(height, row + 1), max(width, column + 1)
        if height * width > MAX_SHEET_CELLS:
            raise UnreadableError(
                f"is past the limit of {MAX_SHEET_CELLS:,} cells at row {row + 1} of the sheet {name!r}: "
                "delete any stray value there, or hide the sheet"
            )
        if cell.get("t") == "e":
            shown_as[row, column] = Unshown(f"is the error {cell.findtext('{*}v')}: repair it")
        elif cell.get("t") not in ("s", "inlineStr"):
            shown_as[row, column] = formats.get(int(cell.get("s", 0)), "General")
    sheet = book.get_sheet_by_name(name)
    rows = [
        [_shown(value, shown_as.get((row, column), "General")) for column, value in enumerate(values)]
        for row, values in enumerate(sheet.to_python(skip_empty_area=False))
    ]
    # A cell that is merged downwards belongs to each row beside it that holds anything else.
    filled = [any(row) for row in rows]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in range(top + 1, min(bottom + 1, len(rows))):
            if filled[row] and left < len(rows[row]):
                rows[row][left] = rows[top][left]
    return rows


def _shown(value: Any, number_format: str | Unshown) -> Cell:
    if isinstance(number_format, Unshown):
        return number_format
    if isinstance(value, str):
        return value
    if type(value) is datetime.date:
        value = datetime.datetime.combine(value, datetime.time())
    try:
        return formatted(value, number_format)
    except (ValueError, AttributeError, ArithmeticError):
        return Unshown(f"has the number format {number_format!r}, which is not read: type it as text")
