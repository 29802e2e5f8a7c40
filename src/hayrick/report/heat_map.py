"""One model's scores, by length and depth, as a figure for a file."""

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from hayrick.report.cells import depth_grid
from hayrick.report.drawing import coverage, extra_tick_inches, framed, label_x
from hayrick.report.runs import Report, Run
from hayrick.report.wording import STATUS_NAMES, percent
from hayrick.results.scored import Cell

COLOURS = colormaps["viridis"]  # its lightness rises steadily, so it survives colour blindness and grey print
UNSCORED = {"too_long": ("#dddddd", "////"), "error": ("#f6c9b0", "xxxx"), "missing": ("#f7f7f7", "....")}
_HATCH_COLOUR = "#555555"


def heat_map(report: Report, run: Run, task: str) -> Figure:
    grid = depth_grid(report, run, task)
    lengths, depths, placed = grid.lengths, grid.rows, grid.cells
    width, height = min(max(5.8, 0.16 * len(lengths)), 14), min(max(1.4, 0.22 * len(depths)), 5)
    figure, axes = framed(
        f"{run.name}: {report.metric(task)} on {report.set_name}, task {task}",
        [coverage(run, task), run.scored.summary["signature"]],
        size=(width, height),
        right=0.95,
        below=0.9 + extra_tick_inches(report.scale),
    )
    axes.set(
        xlim=(0, len(lengths)),
        ylim=(len(depths), 0),
        xlabel=report.scale.axis_title("Length"),
        ylabel="Depth",
    )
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
    axes.legend(
        handles=_key(placed, has_gaps=len(placed) < len(lengths) * len(depths)),
        loc="upper left",
        bbox_to_anchor=(0, -(0.48 + extra_tick_inches(report.scale)) / height),
        ncols=7,
        frameon=False,
        fontsize=8,
        handleheight=1.3,
        handlelength=1.6,
        handletextpad=0.4,
        columnspacing=1,
        borderaxespad=0,
    )
    return figure


def _fill(axes: Axes, placed: dict[tuple[int, int], Cell]) -> None:
    def square(x: int, y: int) -> list[tuple[int, int]]:
        return [(x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1)]

    shares = {at: float(share) for at, cell in placed.items() if (share := cell.share) is not None}
    colours = [COLOURS(share) for share in shares.values()]
    axes.add_collection(PolyCollection([square(*at) for at in shares], facecolors=colours, linewidths=0))
    for status, (colour, hatch) in UNSCORED.items():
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
    for status, (colour, hatch) in UNSCORED.items():
        key.append(Patch(fc=colour, ec=_HATCH_COLOUR, hatch=hatch, lw=0.4, label=STATUS_NAMES[status]))
    if any(cell.scores and cell.unscored.total() for cell in placed.values()):
        corner = [(-1, 1), (1, 1), (1, -1), (-1, 1)]
        key.append(
            Line2D([], [], marker=corner, ls="", mfc="white", mec="black", ms=7, label="partly scored")
        )
    if has_gaps:
        key.append(Patch(fc="white", ec=_HATCH_COLOUR, lw=0.4, label="no case"))
    return key
