"""The numbers behind the curves, which the page and the figures both draw."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median

from hayrick._util.strings import plural
from hayrick.media.lengths import ROUND_COUNTS, Scale
from hayrick.report.cells import DepthAxis
from hayrick.report.runs import NEARLY_ALL, Report, Run
from hayrick.report.wording import (
    capacity_text,
    chance_by_load,
    chance_rates,
    in_sentence,
    listed,
    share_text,
    tokens_per_reply,
)
from hayrick.scores.cells import target_scores
from hayrick.scores.tallies import mean_and_interval
from hayrick.scores.verdicts import Verdict
from hayrick.store.answers import AnswerLine
from hayrick_scoring.intervals import Observation, level_of

_Observed = tuple[int, Verdict, float]
"""The number of a point, a case, and its score there."""


@dataclass(frozen=True)
class Point:
    """Its heights run from 0 to 1."""

    share: float
    low: float
    high: float
    is_partial: bool
    text: str


@dataclass(frozen=True)
class Curves:
    """All models' scores along one axis. A place on it runs from 0 to 1."""

    against: str
    x_title: str
    ticks: list[tuple[float, list[str]]]
    """Each with the lines of its label."""
    places: list[float]
    labels: list[str]
    series: list[tuple[Run, list[Point | None]]]
    """A point for each place. None breaks the line, where joining would invent a score."""
    dashed: list[list[tuple[float, float]]] = field(default_factory=list)
    """Lines through places and heights. On a chart of scores, that is chance."""
    note: str = ""
    y_ticks: Sequence[tuple[float, str]] = tuple((n / 4, f"{25 * n}%") for n in range(5))


def by_length(report: Report, task: str | None) -> Curves:
    """Along the set's axis, which may be its loads."""
    scale, key, lengths = report.scale, report.score_key, report.levels(task)
    is_log = report.axis == "load" or lengths[-1] > 3 * median(lengths)
    spaced = [math.log(length) if is_log else length for length in lengths]
    places = [(at - spaced[0]) / (spaced[-1] - spaced[0]) for at in spaced] if len(lengths) > 1 else [0.5]
    cases = Counter(map(level_of, report.cases(task)))
    series = []
    for run in report.runs:
        found = ((lengths.index(level_of(v)), v, v[key]) for v in run.verdicts(task) if key in v)
        series.append((run, _pooled(found, [cases[length] for length in lengths])))
    rates = chance_rates(report, task)
    chance = [(0.0, rates[0]), (1.0, rates[0])] if len(rates) == 1 and rates[0] < 1 else []
    if report.axis == "load" and len(places) > 1:
        chance = list(zip(places, chance_by_load(report, task), strict=True))
    return Curves(
        report.axis,
        scale.axis_title(report.axis.capitalize()) + (", log scale" if is_log else ""),
        [(place, scale.tick_lines(length)) for place, length in zip(places, lengths, strict=True)],
        places,
        [scale.in_words(length) for length in lengths],
        series,
        dashed=[chance] if chance else [],
    )


def by_tokens_written(report: Report, task: str | None) -> Curves | None:
    """Each run's capacity against its mean reply, since a total would also grow with the loads climbed."""
    runs, capacities, means, left_out = [], [], [], []
    for run in report.runs:
        if (capacity := run.capacity(task)) and (mean := tokens_per_reply(run.verdicts(task))):
            runs.append(run)
            capacities.append(capacity)
            means.append(mean)
        else:
            left_out.append(in_sentence(run.name))
    if not runs:
        return None
    place_of, x_ticks = _log_axis(means, ROUND_COUNTS)
    ends = [end for capacity in capacities for end in capacity["interval"]]
    height_of, y_ticks = _log_axis(ends, [2**power for power in range(40)])
    series, by_model = [], defaultdict(list)
    for run, capacity, mean in zip(runs, capacities, means, strict=True):
        height, low, high = map(height_of, (capacity["statements"], *capacity["interval"]))
        point = Point(height, low, high, bool(capacity["limited_by"]), capacity_text(run, task))
        series.append((run, [point if other is run else None for other in runs]))
        by_model[run.summary["model"]].append((place_of(mean), height))
    return Curves(
        "tokens written",
        "Mean tokens written in a reply, log scale",
        [(place, [label]) for place, label in x_ticks],
        list(map(place_of, means)),
        [f"{mean:,.0f} tokens a reply" for mean in means],
        series,
        dashed=[sorted(line) for model, line in by_model.items() if model and len(line) > 1],
        note=f"Left out, with no capacity or no count of tokens: {listed(left_out)}." if left_out else "",
        y_ticks=y_ticks[:: 1 + len(y_ticks) // 8],
    )


def _log_axis(
    values: Sequence[float], steps: Sequence[int]
) -> tuple[Callable[[float], float], list[tuple[float, str]]]:
    """The place of a value, and the ticks, on an axis between the steps that lie outside all the values."""
    first = max((step for step in steps if step < min(values)), default=steps[0])
    last = min((step for step in steps if step > max(*values, first)), default=steps[-1])

    def place_of(value: float) -> float:
        return math.log(min(last, max(first, value)) / first) / math.log(last / first)

    return place_of, [(place_of(step), f"{step:,}") for step in steps if first <= step <= last]


def over_lengths(report: Report, task: str) -> list[Curves]:
    """Against depth and position. A task with no targets has neither."""
    found = (by_depth(report, task), by_position(report, task))
    return [curves for curves in found if any(any(points) for _, points in curves.series)]


def by_depth(report: Report, task: str) -> Curves:
    """At the depths of the heat map's rows."""
    axis = DepthAxis(report, task)
    used = {row for case in report.cases(task) for row in axis.rows_of(case)}
    rows = [row for row in range(len(axis.depths)) if row in used]

    def observe(case: AnswerLine, verdict: Verdict) -> Iterable[_Observed]:
        marks = axis.scores_by_row(case, verdict)
        return [(rows.index(row), verdict, mark) for row, mark in marks.items() if row < len(axis.depths)]

    series, left_out = _comparable_series(report, task, observe, len(rows))
    return Curves(
        "depth",
        "Depth",
        [(depth / 100, [f"{depth}%"]) for depth in range(0, 101, 25)],
        [axis.depths[row] / 100 for row in rows],
        [f"depth {axis.labels[row]}" for row in rows],
        series,
        note=f"Each point pools all the lengths scored.{left_out}",
    )


def by_position(report: Report, task: str) -> Curves:
    """In bins, each from its edge up to the next."""
    scale = report.scale
    edges = position_edges(report.levels(task), scale)
    inner_edges, bins = [edge * scale.positions_per_unit for edge in edges[1:-1]], len(edges) - 1

    def observe(case: AnswerLine, verdict: Verdict) -> Iterable[_Observed]:
        marks = zip(verdict["hits"], target_scores(case, verdict, strict=report.strict), strict=True)
        return [(bisect_right(inner_edges, hit.position), verdict, mark) for hit, mark in marks]

    series, left_out = _comparable_series(report, task, observe, bins)
    return Curves(
        "position",
        scale.axis_title("Position from the start"),
        [(number / bins, scale.tick_lines(edge)) for number, edge in enumerate(edges)],
        [(number + 0.5) / bins for number in range(bins)],
        [f"{edges[number]:,} to {scale.in_words(edges[number + 1])}" for number in range(bins)],
        series,
        note=f"Each point pools the needles in one span. Only long cases reach late positions.{left_out}",
    )


def position_edges(lengths: list[int], scale: Scale) -> list[int]:
    """Round numbers from 0 to the longest length: evenly spaced, unless the lengths span a wide range."""
    shortest, longest, steps = min(lengths), max(lengths), scale.round_lengths()
    if longest >= 32 * shortest:
        return [0, *(step for step in steps if shortest <= step < longest), longest]
    return [*range(0, longest, next(step for step in steps if step * 12 >= longest)), longest]


def _comparable_series(
    report: Report, task: str, observe: Callable[[AnswerLine, Verdict], Iterable[_Observed]], count: int
) -> tuple[list[tuple[Run, list[Point | None]]], str]:
    """And a note of the runs left out: pooled over its short cases alone, a partial run would look best."""
    series, left_out = [], []
    for run in report.runs:
        if report.scored_fewer(run, task):
            left_out.append(in_sentence(run.name))
        else:
            found = (each for pair in run.judged(task) if "score" in pair[1] for each in observe(*pair))
            series.append((run, _pooled(found, [0] * count)))
    return series, f" Left out, as fewer cases were scored: {listed(left_out)}." if left_out else ""


def _pooled(found: Iterable[_Observed], expected_cases: Sequence[int]) -> list[Point | None]:
    groups = defaultdict(list)
    for number, verdict, value in found:
        groups[number].append(Observation(verdict, value))
    points: list[Point | None] = [None] * len(expected_cases)
    for number, group in groups.items():
        share, interval = mean_and_interval(group)
        assert share is not None and interval
        cases = len({each.verdict["id"] for each in group})
        text = f"{share_text(share, interval)} over {plural(cases, 'case')}"
        is_partial = cases < NEARLY_ALL * expected_cases[number]
        points[number] = Point(share, interval[0], interval[1], is_partial, text)
    return points
