"""Lines, tables and raised or lowered text, from the places of a PDF page's characters.

The characters keep the order in which the file draws them, which is nearly always that of reading. The converters
that sort them by place run the lines of two columns together.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from hayrick.sources.plain_text import lowered, raised, struck, table_row

LINE_END_HYPHEN = "\x02"
"""As PDFium marks one."""

# These are shares of a font's size.
_LINE_STEP = 0.62
_WORD_GAP = 0.15
_COLUMN_GAP = 1.0
_ROW_STEP = 4.0
_SCRIPT_SIZES = (0.45, 0.86)
_RAISE, _DROP = 0.2, 0.07
_STRIKE_HEIGHTS = (0.15, 0.5)
_THICKEST_STRIKE = 0.25

_LINES_A_FIELD = 2
_LONGEST_LABEL = 8
"""A first column that is no longer than this holds the bullets or numbers of a list."""


class Glyph(NamedTuple):
    """A character, or a form's value. Places are in points on the page as it is shown, with y upwards."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    follows_space: bool
    is_struck: bool = False


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    def turned(self, rotation: int) -> "Box":
        cos, sin = {0: (1, 0), 90: (0, 1), 180: (-1, 0), 270: (0, -1)}[rotation]
        x1, y1 = self.left * cos + self.bottom * sin, self.bottom * cos - self.left * sin
        x2, y2 = self.right * cos + self.top * sin, self.top * cos - self.right * sin
        return Box(min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2))

    def meets(self, other: "Box") -> bool:
        is_level = self.bottom <= other.top and other.bottom <= self.top
        return is_level and self.left <= other.right and other.left <= self.right

    def holds(self, glyph: Glyph) -> bool:
        middle = (glyph.left + glyph.right) / 2
        return self.bottom <= glyph.baseline + glyph.size / 4 < self.top and self.left <= middle < self.right


class Line(NamedTuple):
    """One that is drawn level or upright."""

    box: Box
    thickness: float = 0
    """For the edge of a filled shape, that shape's height."""


class _Phrase(NamedTuple):
    """The part of a line between two wide gaps."""

    text: str
    left: float
    right: float
    baseline: float
    size: float


Grid = list[list[Box | None]]
"""The cells of a ruled table, by row. None is a place that a merged cell covers."""


def page_text(glyphs: Sequence[Glyph], grids: Sequence[Grid]) -> str:
    """A ruled table stands where its first character is drawn."""
    tables: dict[int, str] = {}
    taken: set[int] = set()
    for grid in sorted(grids, key=lambda grid: _area(_around(grid))):  # an inner table first
        around = _around(grid)
        inside = [at for at, glyph in enumerate(glyphs) if at not in taken and around.holds(glyph)]
        places = {at: place for at in inside if (place := _place(glyphs[at], grid))}
        if all(len(set(axis)) > 1 for axis in zip(*places.values(), strict=True)) and places:
            tables[min(places)] = _ruled_table([(place, glyphs[at]) for at, place in places.items()], grid)
            taken.update(places)
    texts: list[str] = []
    for is_table, run in groupby(range(len(glyphs)), taken.__contains__):
        if is_table:
            texts += [tables[at] for at in run if at in tables]
        else:
            texts += _with_unruled_tables(
                [list(_phrases(line)) for line in _lines([glyphs[at] for at in run])]
            )
    return "\n".join(texts)


def strike_out(glyphs: list[Glyph], lines: Sequence[Line]) -> None:
    """Marks the characters that a line runs through. One that runs far beyond them is part of a drawing."""
    if not (glyphs and lines):
        return
    left, right, baseline, size = np.array([(g.left, g.right, g.baseline, g.size) for g in glyphs]).T
    middle = (left + right) / 2
    low, high = (baseline + share * size for share in _STRIKE_HEIGHTS)
    for line, thickness in lines:
        height = (line.bottom + line.top) / 2
        crossed = (low < height) & (height < high) & (line.left < middle) & (middle < line.right)
        crossed &= thickness < _THICKEST_STRIKE * size
        if crossed.any() and right[crossed].max() - left[crossed].min() > (line.right - line.left) / 2:
            for at in np.flatnonzero(crossed):
                glyphs[at] = glyphs[at]._replace(is_struck=True)


def insert_value(glyphs: list[Glyph], value: str, box: Box) -> None:
    """Puts a form's value beside the nearest text on its line, or else under the nearest text above."""
    left, right = box.left + 1, box.right - 1
    size = max(1.0, min(10.0, box.top - box.bottom))

    def distance(at: int) -> float:
        return max(glyphs[at].left - right, left - glyphs[at].right, 0)

    level = [at for at, glyph in enumerate(glyphs) if box.bottom - 2 <= glyph.baseline <= box.top - size / 2]
    above = [at for at, glyph in enumerate(glyphs) if glyph.baseline > box.top - size / 2]
    at, baseline = len(glyphs), box.top - size
    if level:
        at = min(level, key=distance)
        baseline, size = glyphs[at].baseline, glyphs[at].size
        if glyphs[at].left < left:
            at += 1
        else:
            glyphs[at] = glyphs[at]._replace(follows_space=True)
    elif above:
        at = min(above, key=lambda at: distance(at) + glyphs[at].baseline)
        line = glyphs[at].baseline
        while at < len(glyphs) and abs(glyphs[at].baseline - line) < size / 2:
            at += 1
    glyphs.insert(at, Glyph(value, left, right, baseline, size, True))


def in_form_order(glyphs: list[Glyph], fields: int) -> list[Glyph]:
    """A page that is mostly a form is read from the top, since its labels may be drawn in any order."""
    lines = list(_lines(glyphs))
    if len(lines) <= _LINES_A_FIELD * fields:
        lines.sort(key=lambda line: -line[0].baseline)
    return [glyph for line in lines for glyph in line]


def without_hyphenation(text: str) -> str:
    """A hyphen at a line's end goes only if the document has the word elsewhere, and always without one."""
    words = set(re.findall(r"\w+(?:-\w+)*", text.lower()))

    def joined(match: re.Match[str]) -> str:
        start, end = match[1], match[2]
        is_one_word = (start + end).lower() in words and f"{start}-{end}".lower() not in words
        return start if is_one_word and (start + end).isalpha() else f"{start}-"

    text = re.sub(rf"\b(\w+){LINE_END_HYPHEN}\s?(?=(\w+))", joined, text)
    return text.replace(LINE_END_HYPHEN, "-")


def _lines(glyphs: Sequence[Glyph]) -> Iterator[list[Glyph]]:
    line: list[Glyph] = []
    baseline = size = 0.0
    for glyph in glyphs:
        if line and abs(glyph.baseline - baseline) > _LINE_STEP * max(size, glyph.size):
            yield line
            line = []
        if not line or not _SCRIPT_SIZES[0] < glyph.size / size < _SCRIPT_SIZES[1]:
            baseline, size = glyph.baseline, glyph.size
        line.append(glyph)
    if line:
        yield line


def _phrases(line: list[Glyph]) -> Iterator[_Phrase]:
    start, left, right = 0, line[0].left, line[0].right
    for at, glyph in enumerate(line):
        if glyph.left - right > _COLUMN_GAP * max(glyph.size, line[at - 1].size):
            yield _Phrase(_text(line[start:at]), left, right, line[start].baseline, line[start].size)
            start, left = at, glyph.left
        left, right = min(left, glyph.left), max(right, glyph.right)
    yield _Phrase(_text(line[start:]), left, right, line[start].baseline, line[start].size)


def _text(glyphs: list[Glyph]) -> str:
    base = max(glyphs[:4], key=lambda glyph: glyph.size)  # a note may start with its raised number

    def shift(glyph: Glyph) -> Callable[[str], str]:
        nonlocal base
        if _SCRIPT_SIZES[0] < glyph.size / base.size < _SCRIPT_SIZES[1]:
            rise = (glyph.baseline - base.baseline) / base.size
            if rise > _RAISE or rise < -_DROP:
                return raised if rise > 0 else lowered
        base = glyph
        return str

    spaced = [glyphs[0]]
    for before, glyph in pairwise(glyphs):
        is_apart = glyph.baseline != before.baseline and glyph.left - before.right > _WORD_GAP * before.size
        spaced.append(glyph._replace(text=f" {glyph.text}") if glyph.follows_space or is_apart else glyph)
    texts = []
    for is_struck, stretch in groupby(spaced, lambda glyph: glyph.is_struck):
        text = "".join(write("".join(glyph.text for glyph in run)) for write, run in groupby(stretch, shift))
        texts.append(struck(text) if is_struck else text)
    return "".join(texts)


def _around(grid: Grid) -> Box:
    lefts, bottoms, rights, tops = zip(*(cell for row in grid for cell in row if cell), strict=True)
    return Box(min(lefts), min(bottoms), max(rights), max(tops))


def _area(box: Box) -> float:
    return (box.right - box.left) * (box.top - box.bottom)


def _place(glyph: Glyph, grid: Grid) -> tuple[int, int] | None:
    for row, cells in enumerate(grid):
        for column, cell in enumerate(cells):
            if cell and cell.holds(glyph):
                return row, column
    return None


def _ruled_table(placed: list[tuple[tuple[int, int], Glyph]], grid: Grid) -> str:
    """Where only the columns are ruled, a row ends when the drawing goes back to a cell that it had left."""
    rows: dict[int, list[dict[int, str]]] = defaultdict(lambda: [{}])
    for (row, column), run in groupby(placed, lambda each: each[0]):
        lines = _lines([glyph for _, glyph in run])
        text = " ".join(phrase.text for line in lines for phrase in _phrases(line))
        if column <= max(rows[row][-1], default=-1) and any(column in texts for texts in rows[row]):
            rows[row].append({})
        rows[row][-1][column] = text
    columns = [at for at in range(len(grid[0])) if any(at in texts for row in rows.values() for texts in row)]
    return "\n".join(
        table_row(texts.get(column, "") for column in columns) for row in sorted(rows) for texts in rows[row]
    )


def _with_unruled_tables(lines: list[list[_Phrase]]) -> Iterator[str]:
    start = 0
    while start < len(lines):
        end, columns = _aligned(lines, start)
        rows = [
            ["".join(each.text for each in line if _overlaps(each, column)) for column in columns]
            for line in lines[start:end]
        ]
        if len(rows) > 1 and (len(columns) > 2 or any(len(row[0]) > _LONGEST_LABEL for row in rows)):
            yield from map(table_row, rows)
        else:
            yield from (" ".join(phrase.text for phrase in line) for line in lines[start:end])
        start = end


def _aligned(lines: list[list[_Phrase]], start: int) -> tuple[int, list[tuple[float, float]]]:
    """Where the lines from `start` stop keeping to common columns, and the edges of those."""
    columns = [(phrase.left, phrase.right) for phrase in lines[start]]
    found = start + 1, columns
    for at in range(start + 1, len(lines) if len(columns) > 1 else 0):
        line = lines[at]
        step = lines[at - 1][0].baseline - line[0].baseline
        met = [[column for column in columns if _overlaps(phrase, column)] for phrase in line]
        used = [column for each in met for column in each]
        if not 0 < step < _ROW_STEP * line[0].size or max(map(len, met)) > 1 or len(set(used)) < len(used):
            break
        widened = [
            (
                min([phrase.left, *(left for left, _ in each)]),
                max([phrase.right, *(right for _, right in each)]),
            )
            for phrase, each in zip(line, met, strict=True)
        ]
        columns = sorted([*(column for column in columns if column not in used), *widened])
        if len(line) > 1:
            found = at + 1, columns
    return found


def _overlaps(phrase: _Phrase, column: tuple[float, float]) -> bool:
    return phrase.left <= column[1] and column[0] <= phrase.right
