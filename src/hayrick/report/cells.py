"""The rows and columns of a report's heat maps."""

from dataclasses import dataclass

from hayrick.report.runs import Report, Run
from hayrick.report.wording import depth_labels
from hayrick.scores.cells import Cell, cells_of, scores_by_place, target_depths
from hayrick.scores.verdicts import Verdict
from hayrick.store.answers import AnswerLine

NO_TARGET = "no needle"
_MEASURED_STEP = 10.0  # in percent, for targets whose depth was not asked for
_STEPS_IF_UNEVEN = 20


@dataclass(frozen=True)
class Grid:
    lengths: list[int]
    rows: list[str]
    cells: dict[tuple[int, int], Cell]
    """By column, and row from the top."""


class DepthAxis:
    """Even steps from 0 to 100%, whether or not a case lies at each. Cases with no target have a last row."""

    def __init__(self, report: Report, task: str) -> None:
        cases, self._strict = report.cases(task), report.strict
        wanted = {
            _MEASURED_STEP if case["depth"] is None else case["depth"]
            for case in cases
            if target_depths(case)
        }
        fitting = (
            steps
            for steps in range(2, max(_STEPS_IF_UNEVEN, 2 * len(wanted)) + 1)
            if all(abs(depth * steps / 100 - round(depth * steps / 100)) < 0.001 for depth in wanted)
        )
        self._steps = next(fitting, _STEPS_IF_UNEVEN)
        self.depths = [100 * row / self._steps for row in range(self._steps + 1)] if wanted else []
        self.labels = depth_labels(self.depths) + ([] if all(map(target_depths, cases)) else [NO_TARGET])

    def rows_of(self, case: AnswerLine) -> list[int]:
        """The nearest row to each target."""
        return [round(depth * self._steps / 100) for depth in target_depths(case)] or [len(self.depths)]

    def scores_by_row(self, case: AnswerLine, verdict: Verdict) -> dict[int, float]:
        """Of a scored case."""
        return scores_by_place(case, verdict, self.rows_of(case), strict=self._strict)


def depth_grid(report: Report, run: Run, task: str) -> Grid:
    axis = DepthAxis(report, task)
    cells = cells_of(run.judged(task), axis.rows_of, strict=report.strict)
    return _grid(report.levels(task), axis.labels, cells)


def task_grid(report: Report, run: Run) -> Grid:
    tasks = report.tasks
    cells = cells_of(run.judged(None), lambda case: [tasks.index(case["task"])], strict=report.strict)
    return _grid(report.levels(None), tasks, cells)


def _grid(lengths: list[int], rows: list[str], cells: dict[tuple[int, int], Cell]) -> Grid:
    return Grid(lengths, rows, {(lengths.index(length), row): cell for (length, row), cell in cells.items()})
