"""The cells of the heat maps: one model's cases, by length and by depth or task."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from hayrick.report.runs import Report, Run
from hayrick.report.wording import depth_labels
from hayrick.results.scored import Cell, target_scores
from hayrick.results.verdicts import Verdict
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

    def __init__(self, cases: Sequence[AnswerLine]) -> None:
        wanted = {
            _MEASURED_STEP if case["depth"] is None else case["depth"] for case in cases if _depths(case)
        }
        fitting = (
            steps
            for steps in range(2, max(_STEPS_IF_UNEVEN, 2 * len(wanted)) + 1)
            if all(abs(depth * steps / 100 - round(depth * steps / 100)) < 0.001 for depth in wanted)
        )
        self._steps = next(fitting, _STEPS_IF_UNEVEN)
        self.depths = [100 * row / self._steps for row in range(self._steps + 1)] if wanted else []
        self.labels = depth_labels(self.depths) + ([] if all(map(_depths, cases)) else [NO_TARGET])

    def rows_of(self, case: AnswerLine) -> list[int]:
        """The nearest row to each target."""
        return [round(depth * self._steps / 100) for depth in _depths(case)] or [len(self.depths)]

    def scores_by_row(self, report: Report, case: AnswerLine, verdict: Verdict) -> dict[int, float]:
        """Of a scored case."""
        rows = self.rows_of(case)
        if len(rows) == 1:
            return {rows[0]: verdict[report.score_key]}
        found = defaultdict(list)
        for row, mark in zip(rows, target_scores(case, verdict, strict=report.strict), strict=True):
            found[row].append(mark)
        return {row: fmean(marks) for row, marks in found.items()}


def depth_axis(report: Report, task: str) -> DepthAxis:
    return DepthAxis([case for case, _ in report.runs[0].judged(task)])


def lengths_of(report: Report, task: str | None) -> list[int]:
    return sorted({verdict["length"] for verdict in report.runs[0].verdicts(task)})


def depth_grid(report: Report, run: Run, task: str) -> Grid:
    axis, lengths = depth_axis(report, task), lengths_of(report, task)
    cells: dict[tuple[int, int], Cell] = defaultdict(Cell)
    for case, verdict in run.judged(task):
        column = lengths.index(case["length"])
        if "score" in verdict:
            for row, mark in axis.scores_by_row(report, case, verdict).items():
                cells[column, row].scores.append(mark)
        else:
            for row in set(axis.rows_of(case)):
                cells[column, row].unscored[verdict["status"]] += 1
    return Grid(lengths, axis.labels, dict(cells))


def task_grid(report: Report, run: Run) -> Grid:
    tasks, lengths = report.tasks, lengths_of(report, None)
    cells: dict[tuple[int, int], Cell] = defaultdict(Cell)
    for verdict in run.verdicts(None):
        cell = cells[lengths.index(verdict["length"]), tasks.index(verdict["task"])]
        if "score" in verdict:
            cell.scores.append(verdict[report.score_key])
        else:
            cell.unscored[verdict["status"]] += 1
    return Grid(lengths, tasks, dict(cells))


def _depths(case: AnswerLine) -> list[float]:
    if case["depth"] is not None:
        return [case["depth"]]
    return [needle["depth"] for needle in case["needles"] if needle["role"] == "target"]
