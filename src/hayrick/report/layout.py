"""What the page's own charts and heat maps need to be drawn. Their text keeps its size at any width."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.colors import to_hex

from hayrick._util.strings import plural
from hayrick.media.lengths import Scale
from hayrick.report.drawing import COLOURS, fitting_labels, look
from hayrick.report.wording import percent, unscored_text
from hayrick.scores.cells import Cell

# In pixels, the least room that an axis has in each of the three classes of width in page.css.
_AXIS_WIDTHS = {"narrow": 210, "medium": 330, "wide": 620}
_CHARACTER_WIDTH, _LABEL_GAP = 7, 3
_MARKER_PATHS = {
    "o": "M-3.3 0a3.3 3.3 0 1 0 6.6 0a3.3 3.3 0 1 0-6.6 0",
    "s": "M-3-3h6v6h-6z",
    "^": "M0-4l4 7h-8z",
    "D": "M0-4l4 4-4 4-4-4z",
    "v": "M0 4l4-7h-8z",
    "P": "M-1-4h2v3h3v2h-3v3h-2v-3h-3v-2h3z",
    "X": "M-3-4l3 3 3-3 1 1-3 3 3 3-1 1-3-3-3 3-1-1 3-3-3-3z",
    "*": "M0-5l1 4 4 1-4 1-1 4-1-4-4-1 4-1z",
}


class Tick(NamedTuple):
    place: float
    lines: Sequence[str]
    classes: str
    """The widths at which it has room."""


def fitted_ticks(ticks: Sequence[tuple[float, Sequence[str]]]) -> list[Tick]:
    """Those that have room at some width."""
    sizes = [_CHARACTER_WIDTH * max(map(len, lines)) + _LABEL_GAP for _, lines in ticks]
    classes: list[list[str]] = [[] for _ in ticks]
    for name, width in _AXIS_WIDTHS.items():
        for n in fitting_labels([place * width for place, _ in ticks], sizes):
            classes[n].append(name)
    return [Tick(*tick, " ".join(own)) for tick, own in zip(ticks, classes, strict=True) if own]


def overhang(ticks: Sequence[Tick]) -> int:
    """The pixels by which the last label may pass the end of its axis."""
    half = _CHARACTER_WIDTH * max(map(len, ticks[-1].lines)) / 2
    return max(10, round(half - (1 - ticks[-1].place) * _AXIS_WIDTHS["narrow"]))


def column_ticks(scale: Scale, lengths: Sequence[int]) -> list[Tick]:
    return fitted_ticks(
        [((n + 0.5) / len(lengths), scale.tick_lines(each)) for n, each in enumerate(lengths)]
    )


def model_colour(number: int) -> str:
    return look(number)[0]


def model_marker(number: int) -> str:
    return _MARKER_PATHS[look(number)[1]]


def share_colour(share: float) -> str:
    return to_hex(COLOURS(float(share)))


def cell_number(share: float) -> str:
    """In percent. Only a cell without a miss shows 100, and only one without a hit 0."""
    return str(round(100 * share) if share in (0, 1) else min(99, max(1, round(100 * share))))


def cell_text(cell: Cell) -> str:
    scored = [] if cell.share is None else [f"{percent(cell.share)} over {plural(len(cell.scores), 'case')}"]
    return ", ".join(scored + unscored_text(cell.unscored))
