"""The figures that `--figures` writes: each model's heat maps, and all models' curves."""

import math
import re
from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation

from hayrick.report.cells import depth_grid
from hayrick.report.drawing import (
    COLOURS,
    drawable,
    extra_tick_inches,
    framed,
    label_x,
    legend_below,
    line_chart,
    look,
    provenance,
)
from hayrick.report.nll_curves import laws_of, nll_figures
from hayrick.report.points import Curves, Point, by_length, by_tokens_written, over_lengths
from hayrick.report.runs import Report, Run, SuiteReport
from hayrick.report.wording import STATUS_NAMES, percent
from hayrick.scores.cells import Cell

_KEY = "Bars are 95% intervals. Cases that were not scored are left out, and a hollow point lacks some."
_CAPACITY_KEY = (
    "Bars are 95% intervals. A hollow point is a bound. A dashed line joins the runs of one model."
)
_NOTHING = Point(math.nan, math.nan, math.nan, False, "")
_UNSCORED = {"too_long": ("#dddddd", "////"), "error": ("#f6c9b0", "xxxx"), "missing": ("#f7f7f7", "....")}
_HATCH_COLOUR = "#555555"
_KEY_SPACING = {"handleheight": 1.3, "handlelength": 1.6, "handletextpad": 0.4, "columnspacing": 1}


def figures(suite: SuiteReport) -> Iterator[tuple[str, Figure]]:
    """Each with its file's name, less the suffix. With several sets, that starts with the set's."""
    prefixes = [_file_name(label) for label in suite.sets]
    for number, (prefix, report) in enumerate(zip(prefixes, suite.sets.values(), strict=True), 1):
        if prefixes.count(prefix) > 1:
            prefix += f"-{number}"
        for name, figure in _of_ledgers(report) if report.axis == "load" else _of_set(report):
            yield (f"{prefix}-{name}" if len(prefixes) > 1 else name), figure


def _of_set(report: Report) -> Iterator[tuple[str, Figure]]:
    for task in report.tasks:
        prefix = _file_name(f"{task}-strict" if report.strict else task)
        for run in report.runs:
            name = f"{prefix}-heat-map-{run.number + 1}-{_file_name(run.name)}".rstrip("-")
            yield name, heat_map(report, run, task)
        for curves in (by_length(report, task), *over_lengths(report, task)):
            yield f"{prefix}-by-{curves.against}", curves_figure(report, task, curves)
    yield from nll_figures(report, laws_of(report)).items()


def _of_ledgers(report: Report) -> Iterator[tuple[str, Figure]]:
    for task in report.tasks:
        yield f"{_file_name(task)}-by-load", curves_figure(report, task, by_length(report, task))
    if curves := by_tokens_written(report, None):
        yield "capacity-by-tokens-written", curves_figure(report, None, curves)


def _file_name(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:60].strip("-")


def curves_figure(report: Report, task: str | None, curves: Curves) -> Figure:
    """With no task, the curves are of capacity."""
    metric, runs = report.metric(task).capitalize(), [run for run, _ in curves.series]
    caption = [_KEY, "The dashed line is chance." if curves.dashed else "", curves.note]
    if task is None:
        metric, caption = "Capacity (statements)", [_CAPACITY_KEY, curves.note]
    caption += [line for run in runs for line in provenance(run, task)]
    title = f"{metric} against {curves.against} on {report.set_name}" + (f", task {task}" if task else "")
    tick_room = extra_tick_inches(report.scale)
    figure, axes = line_chart(title, caption, height=2.3, below=tick_room + 0.18 * len(runs))
    axes.set(xlabel=curves.x_title, ylabel=metric, xlim=(-0.04, 1.04), ylim=(-0.04, 1.04))
    axes.set_yticks([height for height, _ in curves.y_ticks], [label for _, label in curves.y_ticks])
    axes.grid(axis="y", color="0.92")
    label_x(axes, [place for place, _ in curves.ticks], ["\n".join(lines) for _, lines in curves.ticks])
    legend_below(axes, [_plot(axes, curves, index) for index in range(len(runs))], 0.46 + tick_room)
    for line in curves.dashed:
        axes.plot(*zip(*line, strict=True), color="0.45", lw=0.8, ls="--", zorder=1)
    return figure


def _plot(axes: Axes, curves: Curves, index: int) -> Line2D:
    (run, found), count, places = curves.series[index], len(curves.series), curves.places
    points = [point or _NOTHING for point in found]
    colour, marker = look(run.number)
    # A small sideways shift keeps equal scores from hiding each other.
    inches = (index - (count - 1) / 2) * min(0.04, 0.16 / count)
    shifted = axes.transData + ScaledTranslation(inches, 0, axes.figure.dpi_scale_trans)
    shares = [point.share for point in points]
    (line,) = axes.plot(places, shares, color=colour, marker=marker, ms=4, lw=1.2, transform=shifted)
    line.set_label(drawable(run.name))
    ends = [end for point in points for end in (point.low, point.high, math.nan)]
    axes.plot([x for x in places for _ in range(3)], ends, color=colour, lw=1, alpha=0.5, transform=shifted)
    hollow = [point.share if point.is_partial else math.nan for point in points]
    axes.plot(places, hollow, marker, color=colour, mfc="white", ms=4, transform=shifted)
    return line


def heat_map(report: Report, run: Run, task: str) -> Figure:
    grid = depth_grid(report, run, task)
    lengths, depths, placed = grid.lengths, grid.rows, grid.cells
    width, height = min(max(5.8, 0.16 * len(lengths)), 14), min(max(1.4, 0.22 * len(depths)), 5)
    figure, axes = framed(
        f"{run.name}: {report.metric(task)} on {report.set_name}, task {task}",
        provenance(run, task),
        size=(width, height),
        right=0.95,
        below=0.9 + extra_tick_inches(report.scale),
    )
    axes.set(xlim=(0, len(lengths)), xlabel=report.scale.axis_title("Length"))
    axes.set(ylim=(len(depths), 0), ylabel="Depth")
    ticks = ["\n".join(report.scale.tick_lines(length)) for length in lengths]
    label_x(axes, [n + 0.5 for n in range(len(lengths))], ticks)
    step = 1 + len(depths) // 36
    axes.set_yticks([n + 0.5 for n in range(0, len(depths), step)], depths[::step], fontsize=8)
    _fill(axes, placed)
    axes.vlines(range(1, len(lengths)), 0, len(depths), color="white", linewidth=0.6)
    axes.hlines(range(1, len(depths)), 0, len(lengths), color="white", linewidth=0.6)
    _mark(axes, placed, width / len(lengths), height / len(depths))

    bar_axes = axes.inset_axes((1 + 0.12 / width, 0, 0.12 / width, 1))
    bar = figure.colorbar(ScalarMappable(Normalize(0, 1), COLOURS), cax=bar_axes)
    bar.set_ticks([0, 0.5, 1], labels=["0%", "50%", "100%"], fontsize=8)
    bar.set_label(report.metric(task).capitalize(), labelpad=0)
    key = _key(placed, has_gaps=len(placed) < len(lengths) * len(depths))
    legend_below(axes, key, 0.48 + extra_tick_inches(report.scale), ncols=len(key), **_KEY_SPACING)
    return figure


def _fill(axes: Axes, placed: dict[tuple[int, int], Cell]) -> None:
    def square(x: int, y: int) -> list[tuple[int, int]]:
        return [(x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1)]

    shares = {at: float(share) for at, cell in placed.items() if (share := cell.share) is not None}
    colours = [COLOURS(share) for share in shares.values()]
    axes.add_collection(PolyCollection([square(*at) for at in shares], facecolors=colours, linewidths=0))
    for status, (colour, hatch) in _UNSCORED.items():
        squares = [square(*at) for at, cell in placed.items() if at not in shares and cell.status == status]
        axes.add_collection(
            PolyCollection(squares, facecolors=colour, edgecolors=_HATCH_COLOUR, hatch=hatch, linewidths=0)
        )


def _mark(axes: Axes, placed: dict[tuple[int, int], Cell], width: float, height: float) -> None:
    """A cut corner on partly scored cells, and the number where colour alone would not tell it."""
    side = min(0.11, 0.6 * width, 0.6 * height)
    corners = []
    for (x, y), cell in placed.items():
        if (share := cell.share) is None:
            continue
        if cell.unscored.total():
            corners.append([(x + 1 - side / width, y), (x + 1, y), (x + 1, y + side / height)])
        if 0 < share < 1 and width >= 0.36 and height >= 0.15:
            ink = "black" if share > 0.5 else "white"
            axes.text(x + 0.5, y + 0.53, percent(share, 0), ha="center", va="center", fontsize=6.5, color=ink)
    axes.add_collection(
        PolyCollection(corners, facecolors="white", edgecolors="black", linewidths=0.6, zorder=3)
    )


def _key(placed: dict[tuple[int, int], Cell], *, has_gaps: bool) -> list[Patch | Line2D]:
    key: list[Patch | Line2D] = [
        Patch(facecolor=COLOURS(1.0), label="right"),
        Patch(facecolor=COLOURS(0.0), label="miss"),
    ]
    for status, (colour, hatch) in _UNSCORED.items():
        key.append(Patch(fc=colour, ec=_HATCH_COLOUR, hatch=hatch, lw=0.4, label=STATUS_NAMES[status]))
    if any(cell.scores and cell.unscored.total() for cell in placed.values()):
        corner = [(-1, 1), (1, 1), (1, -1), (-1, 1)]
        key.append(
            Line2D([], [], marker=corner, ls="", mfc="white", mec="black", ms=7, label="partly scored")
        )
    if has_gaps:
        key.append(Patch(fc="white", ec=_HATCH_COLOUR, lw=0.4, label="no case"))
    return key
