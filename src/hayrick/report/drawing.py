"""What all matplotlib figures share: their style, labels, title and caption, and how they are saved."""

import colorsys
import io
import textwrap
import unicodedata
import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from functools import cache
from typing import Any

import matplotlib.style
from matplotlib import colormaps, font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.text import Text

from hayrick.media.lengths import Scale
from hayrick.report.runs import Run
from hayrick.report.wording import unscored_text

COLOURS = colormaps["viridis"]  # its lightness rises steadily, so it survives colour blindness and grey print
_LEFT = 0.85  # inches to the left of the axes
_FONT = "DejaVu Sans"
_UNUSABLE_FONT = (OSError, RuntimeError)  # it is gone, or has only bitmaps
_STYLE = {
    "font.size": 9,
    "text.parse_math": False,
    "svg.hashsalt": "hayrick",  # or ids are random
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "hatch.linewidth": 0.7,
}
# Okabe and Ito's colour-blind safe colours, less their faint yellow, and then three of Paul Tol's.
_COLOURS = "#0072b2 #d55e00 #009e73 #cc79a7 #e69f00 #56b4e9 #000000 #882255 #999933 #332288".split()  # noqa: SIM905
_HUE_STEP = 0.382  # the golden angle, so that no further colour repeats
_MARKERS = "os^DvPX*"
_NO_DATES: dict[str, Any] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def style() -> AbstractContextManager[None]:
    """Draw and save inside this, so that the user's own matplotlibrc changes nothing."""
    context: AbstractContextManager[None] = matplotlib.style.context(["default", _STYLE])
    return context


def look(number: int) -> tuple[str, str]:
    """A model's colour and marker, the same in every figure."""
    further = to_hex(colorsys.hsv_to_rgb(number * _HUE_STEP % 1, 0.6, 0.65))
    return _COLOURS[number] if number < len(_COLOURS) else further, _MARKERS[number % len(_MARKERS)]


def saved(figure: Figure, file_format: str) -> bytes:
    data = io.BytesIO()
    with warnings.catch_warnings():
        if file_format == "svg":  # its text stays text, for the viewer's fonts to draw
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        else:
            for text in figure.findobj(Text):
                _fit_to_fonts(text)
        figure.savefig(data, format=file_format, dpi=200, metadata=_NO_DATES[file_format])
    return data.getvalue()


def drawable(text: str) -> str:
    """With escapes for control characters, which no font draws and SVG cannot hold."""
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in text)


def _fit_to_fonts(text: Text) -> None:
    """What no installed font has is escaped: as empty boxes, two names could look the same."""
    written = text.get_text()
    if not written.isascii():
        families = {c: _FONT if c.isascii() else _family_with(c) for c in written}
        text.set_fontfamily(list(dict.fromkeys([_FONT, *filter(None, families.values())])))
        text.set_text("".join(c if families[c] else ascii(c)[1:-1] for c in written))


@cache
def _family_with(character: str) -> str | None:
    for name, path in _installed_fonts().items():
        with suppress(*_UNUSABLE_FONT):
            if font_manager.get_font(path).get_char_index(ord(character)):
                return name
    return None


@cache
def _installed_fonts() -> dict[str, str]:
    """Each family's regular face, the usual family first. matplotlib's own list lacks what was installed since."""
    manager = font_manager.fontManager
    for path in sorted(set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}):
        with suppress(*_UNUSABLE_FONT):
            manager.addfont(path)
    regular = [font for font in manager.ttflist if font.style == "normal" and font.weight in (400, 500)]
    regular.sort(key=lambda font: (font.name != _FONT, font.name, font.fname))
    # A last resort has a box for every character.
    return {font.name: font.fname for font in regular if "LastResort" not in font.name.replace(" ", "")}


def provenance(run: Run, task: str | None) -> list[str]:
    """Two lines of a caption: how much of the set the run covers, and its signature."""
    statuses = Counter(verdict["status"] for verdict in run.verdicts(task))
    set_cases = run.summary["coverage"]["set_cases"]
    cases = "cases" if len(run.scored.cases) == set_cases else f"selected cases (the set has {set_cases:,})"
    counts = [f"{run.count_scored(task):,} of {statuses.total():,} {cases} scored", *unscored_text(statuses)]
    if task == "nll" and statuses["truncated"]:
        counts.append(f"{statuses['truncated']:,} stopped at the window")
    return [f"{run.name}: {', '.join(counts)}", run.summary["signature"]]


def framed(
    title: str, caption: Sequence[str], *, size: tuple[float, float], right: float, below: float
) -> tuple[Figure, Axes]:
    """Axes of an exact size in inches, with room `below` for their labels, and then the caption."""
    width = _LEFT + size[0] + right
    heading = textwrap.wrap(drawable(title), int((width - _LEFT) * 10.5))
    notes = [line for note in caption for line in textwrap.wrap(drawable(note), int((width - _LEFT) * 17.5))]
    bottom = 0.1 + 0.125 * len(notes) + below
    height = bottom + size[1] + 0.2 + 0.19 * len(heading)
    figure = Figure(figsize=(width, height))
    axes = figure.add_axes((_LEFT / width, bottom / height, size[0] / width, size[1] / height))
    axes.set_title("\n".join(heading), loc="left", fontsize=10.5)
    figure.text(_LEFT / width, 0.08 / height, "\n".join(notes), fontsize=6.5, color="0.25", va="bottom")
    return figure, axes


def line_chart(title: str, caption: Sequence[str], *, height: float, below: float) -> tuple[Figure, Axes]:
    """`below` is the room for its legend."""
    figure, axes = framed(title, caption, size=(6.3, height), right=0.45, below=0.65 + below)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8)
    return figure, axes


def legend_below(axes: Axes, handles: Sequence[Artist], gap: float = 0.46, **options: Any) -> None:
    """`gap` is in inches."""
    corner = (0, -gap * axes.figure.dpi / axes.bbox.height)
    labels = [str(handle.get_label()) for handle in handles]  # or one that starts with _ may be dropped
    options |= {"frameon": False, "fontsize": 8, "borderaxespad": 0}
    axes.legend(handles, labels, loc="upper left", bbox_to_anchor=corner, **options)


def fitting_labels(places: Sequence[float], widths: Sequence[float]) -> list[int]:
    """The numbers of as many labels as have room, working back from the last."""
    kept: list[int] = []
    for n in reversed(range(len(places))):
        if not kept or places[kept[-1]] - places[n] >= (widths[n] + widths[kept[-1]]) / 2:
            kept.append(n)
    return kept


def label_x(axes: Axes, places: Sequence[float], labels: Sequence[str]) -> None:
    """The limits must be set already."""
    inches = [axes.transData.transform((place, 0))[0] / axes.figure.dpi for place in places]
    kept = fitting_labels(inches, [0.07 * max(map(len, label.split("\n"))) + 0.06 for label in labels])
    axes.set_xticks([places[n] for n in kept], [labels[n] for n in kept], fontsize=8)
    axes.set_xticks(places, [""] * len(places), minor=True)


def extra_tick_inches(scale: Scale) -> float:
    """The room that ticks of more than one line need."""
    return 0.13 * (len(scale.tick_lines(1)) - 1)
