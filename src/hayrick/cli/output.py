"""How commands print: tables, the terminal's heat map, and errors."""

import errno
import os
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from hayrick.errors import HayrickError

if TYPE_CHECKING:
    from hayrick.scores.cells import Cell
    from hayrick.scores.scored import Scored

T = TypeVar("T")

_UNSCORED = {"too_long": "L", "error": "E", "missing": "."}
_LEGEND = "# all found   1-9 tenths found   x none found   L too long   E error   . not run"
_BLUE, _ORANGE, _PALE = 32, 208, 180
_MOST_LABELLED_DEPTHS = 17


def print_error(error: Exception) -> None:
    message = str(error)
    if isinstance(error, OSError):
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or message
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            advice = "free some space, or move --out or HAYRICK_CACHE, and run again"
            message = f"the disk is full ({message}): {advice}"
    print(f"hayrick: {message}", file=sys.stderr)


class Results(Generic[T]):
    """Goes through each set's result, and prints the failures among them."""

    def __init__(self, results: Iterable[tuple[str, T | HayrickError]]) -> None:
        self._results = results
        self.status = 0

    def __iter__(self) -> Iterator[tuple[str, T]]:
        for label, result in self._results:
            if isinstance(result, HayrickError):
                print_error(result)
                self.status = 1
            else:
                yield label, result


def command_line(*arguments: object) -> str:
    """A command of this program, as the user can type it."""
    path = Path(sys.argv[0])
    if path.stem != "hayrick" or shutil.which("hayrick") == str(path):
        path = Path("hayrick")
    elif path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    return shlex.join(map(str, [path, *arguments]))


def table(rows: Sequence[Sequence[str]]) -> str:
    """Columns of text: the first to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]) for first, *others in rows
    )


def print_scores(title: str | None, scored: "Scored", *, disagreements: bool = False) -> None:
    from hayrick.scores.summary_text import as_text, disagreement_lines, printable

    if title:
        print(f"== {printable(title)} ==")
    print_heat_maps(scored)
    print(as_text(scored.summary))
    if disagreements:
        print("", *disagreement_lines(scored.summary, scored.cases, scored.predictions), sep="\n")
    print(end="\n" if title else "", flush=True)


def print_media_differences(by_set: Mapping[str, "Scored"]) -> None:
    if len(by_set) < 2:  # scoring one set starts without NumPy
        return
    from hayrick.scores.media_capacity import media_capacity_lines
    from hayrick.scores.media_difference import media_difference_lines, media_differences

    results = list(by_set.values())
    for line in media_difference_lines(media_differences(results)) + media_capacity_lines(results):
        print(line)


def print_heat_maps(scored: "Scored") -> None:
    """For each task, a row for each length and a column for each depth."""
    if scored.summary["headline"] is not None or scored.summary["by_load"]:
        return  # its scores have a table of all the tasks, and a map for each would push that off the screen
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    for task in scored.summary["by_task"]:
        grid = scored.cells(task)
        depths = sorted({depth for _, depth in grid}, key=lambda depth: depth or 0)
        labels = [" all" if depth is None else f"{depth:4.0f}" for depth in depths]
        if len(depths) <= _MOST_LABELLED_DEPTHS:
            axis, padding = "".join(labels), "   "
        else:
            axis, padding = f"{labels[0].strip():<{len(depths) - 4}}{labels[-1]}", ""
        print(f"{task}: {scored.scale.heading} by depth (%)\n{'':>9} {axis}")
        for length in sorted({length for length, _ in grid}):
            marks = "".join(padding + _mark(grid.get((length, depth)), colour) for depth in depths)
            print(f"{scored.scale.label(length):>9} {marks}")
    if scored.summary["by_task"]:
        print(f"{_LEGEND}\n")


def _mark(cell: "Cell | None", colour: bool) -> str:
    if cell is None:
        return " "
    if cell.share is None:
        return _UNSCORED[cell.status]
    if cell.share == 1:
        mark, shade = "#", _BLUE
    elif cell.share == 0:
        mark, shade = "x", _ORANGE
    else:
        mark, shade = str(min(9, max(1, round(cell.share * 10)))), _PALE
    return f"\x1b[1;38;5;{shade}m{mark}\x1b[0m" if colour else mark
