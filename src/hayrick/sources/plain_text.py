"""How tables, lists, notes, equations and raised or lowered text are written as plain text.

anydoc parses docx and XHTML. Its own Markdown is not used, since that escapes the text and adds links' addresses.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby, zip_longest
from typing import Any, Literal

import anydoc

from hayrick.sources.document_files import UnreadableError

CHECK_BOXES = {False: "☐", True: "☒"}

_SIGNS = "0123456789+-−–=()"
_RAISED = dict(zip(_SIGNS + "n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾ⁿ", strict=True))
_LOWERED = dict(zip(_SIGNS, "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎", strict=True))
# Ordinals' endings, and marks, mean the same on the line.
_SAME_WHEN_RAISED = re.compile(r"st|nd|rd|th|er|re|ème|\[.*\]|\W*")
_ROMAN_DIGITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")


def raised(text: str) -> str:
    return text if _SAME_WHEN_RAISED.fullmatch(text.strip()) else _shifted(text, _RAISED, "^")


def lowered(text: str) -> str:
    return _shifted(text, _LOWERED, "_") if text.strip() else text


def _shifted(text: str, forms: dict[str, str], mark: str) -> str:
    core = text.strip()
    has_forms = set(core) <= forms.keys()
    return text.replace(core, "".join(map(forms.__getitem__, core)) if has_forms else f"{mark}({core})")


def struck(text: str) -> str:
    core = text.strip()
    return text.replace(core, f"~~{core}~~") if core else text


def table_row(cells: Iterable[str]) -> str:
    """The outer bars show a blank first or last cell."""
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


def package_text(package: bytes, kind: Literal["docx", "epub"], shown: str, flaws: set[str]) -> str:
    """`shown` is text that must come out, in any order. anydoc says nothing of markup that it skips."""
    try:
        document = anydoc.to_document(package, kind)
    except anydoc.ResourceLimitError as error:
        raise UnreadableError(f"is past a limit of its reader ({error}): split or simplify it") from None
    text = _Writer().document(document)
    if any(character.isalnum() for character in Counter(shown) - Counter(text)):
        flaws.add("has text in markup that is not read: save it as PDF")
    return text


class _Writer:
    def __init__(self) -> None:
        self._note_numbers: dict[str, int] = {}

    def document(self, document: Any) -> str:
        """A note that nothing refers to, as when its sentence was deleted, is not shown."""
        body = self._blocks(document.blocks)
        notes = {note.id: note for note in document.notes}
        texts = [
            f"[{number}] {self._blocks(notes[name].blocks).strip()}"
            for name, number in list(self._note_numbers.items())
            if name in notes
        ]
        return "\n\n".join([body, *texts])

    def _blocks(self, blocks: Iterable[Any], between: str = "\n\n") -> str:
        return between.join(text for text in map(self._block, blocks) if text.strip())

    def _block(self, block: Any) -> str:
        match block.kind:
            case "heading" | "paragraph":
                return re.sub(" *\n *", "\n", self._inlines(block.content)).strip()
            case "list":
                return "\n".join(self._items(block.list))
            case "table":
                return self._table(block.table)
            case "block_quote":
                return self._blocks(block.blocks)
            case "math":
                return f"${block.text}$"
        return str(block.text or "")

    def _items(self, listing: Any) -> Iterator[str]:
        for number, item in enumerate(listing.items, listing.start):
            label = item.marker_label or _label(listing.marker, number)
            text = self._blocks(item.blocks, "\n")
            if text or listing.marker != "bullet":  # a number may stand alone, as in a table's first column
                yield f"{label} {text}".rstrip().replace("\n", "\n  ")

    def _table(self, table: Any) -> str:
        grid = table.grid
        cells: list[list[list[Any]]] = [
            [slot.cell.blocks if slot.cell else [] for slot in row] for row in grid
        ]
        blocks = [block for row in cells for cell in row for block in cell]
        if all(len(row) < 2 for row in cells):  # only a frame
            return self._blocks(blocks)
        rows = [[self._blocks(cell) for cell in row] for row in cells]
        for texts, slots in zip(rows, grid, strict=True):
            for column, slot in enumerate(slots):
                if slot.origin_col == column:  # a cell that is merged downwards belongs to each of its rows
                    texts[column] = rows[slot.origin_row][column]
        if any(block.kind == "table" for block in blocks):  # the inner table keeps its rows
            return "\n\n".join(text for row in rows for text in row if text)
        columns = [column for column in zip_longest(*rows, fillvalue="") if any(column)]
        return "\n".join(table_row(row) for row in zip(*columns, strict=True) if any(row))

    def _inlines(self, inlines: Iterable[Any]) -> str:
        texts = []
        for is_struck, run in groupby(inlines, lambda inline: bool(inline.style and inline.style.strike)):
            text = "".join(map(self._inline, run))
            texts.append(struck(text) if is_struck else text)
        return "".join(texts)

    def _inline(self, inline: Any) -> str:
        match inline.kind:
            case "link":
                return self._inlines(inline.content)
            case "note_ref":
                return f"[{self._note_numbers.setdefault(inline.note_id, len(self._note_numbers) + 1)}]"
            case "line_break":
                return "\n"
            case "math":
                return f"${inline.text}$"
            case "checkbox":
                return CHECK_BOXES[inline.checked]
        return str(inline.text or "")


def _label(marker: str, number: int) -> str:
    if marker == "bullet":
        return "•"
    label = str(number)
    if marker.endswith("alpha") and number > 0:
        rounds, letter = divmod(number - 1, 26)
        label = chr(ord("a") + letter) * (rounds + 1) if rounds < 30 else label
    elif marker.endswith("roman") and 0 < number < 4000:
        places = zip(f"{number:04}", ("m  ", "cdm", "xlc", "ivx"), strict=True)
        label = "".join(
            _ROMAN_DIGITS[int(digit)].translate(str.maketrans("ivx", letters)) for digit, letters in places
        )
    return f"{label.upper() if marker.startswith('upper') else label}."
