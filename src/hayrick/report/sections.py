"""The parts of the page, in order. To add one, write a template and a function, and list it in `SECTIONS`."""

import base64
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import combinations, product
from typing import Any

from matplotlib.figure import Figure

from hayrick.report.capacity import across_sets, capacity_opening
from hayrick.report.cautions import reasons_of, warnings_of
from hayrick.report.cells import depth_grid, lengths_of, task_grid
from hayrick.report.drawing import saved
from hayrick.report.misses import DEPTH_BANDS, by_kind, lost_by_depth, missed_by_depth
from hayrick.report.nll_curves import nll_figure, worth_figure
from hayrick.report.overview import Table, overview, task_entry
from hayrick.report.points import by_length, by_tokens_written, over_lengths
from hayrick.report.power_law import FIRST_POSITION, law_of
from hayrick.report.ranking import Ranking, difference_among, rank
from hayrick.report.runs import Report, Run, SuiteReport
from hayrick.report.verdict import Verdict, verdict
from hayrick.report.wording import capacity_words, chance_text, effective_text, what_it_asks
from hayrick.scores.causes import has_causes
from hayrick.scores.matching import pairs_of, was_run
from hayrick.scores.media_capacity import ledger_sets, media_ratios
from hayrick.scores.media_difference import media_differences
from hayrick.scores.nll_scores import FEWEST_DOCUMENTS
from hayrick.scores.paired import Difference
from hayrick.scores.summary_text import nats_text, tokens_text
from hayrick.scores.verdicts import flat_settings


@dataclass(frozen=True)
class Section:
    template: str
    values: dict[str, Any]
    figures: dict[str, Figure] = field(default_factory=dict)
    """For `--figures`, by file name less the suffix."""
    link: str = ""
    """Its name in the page's list of contents."""


def opening(suite: SuiteReport) -> tuple[Verdict, list[Table], Ranking | None]:
    """Models get a verdict on each set of ledgers, and one on all the other sets, which rests on the ranking."""
    ledgers = suite.along("load").sets
    found = [capacity_opening(label, each, suite.models) for label, each in ledgers.items()]
    verdicts, tables, ranking = [each for each, _ in found], [table for _, table in found], None
    runs = {label: run for label, each in ledgers.items() for run in each.runs if run.capacity(None)}
    if len(suite.models) == 1 and len(runs) == len(ledgers) > 1:
        verdicts = [across_sets(runs)]
    if (others := suite.along("length")).sets:
        ranking = rank(others)
        verdicts.append(verdict(others, ranking))
        tables += overview(others, ranking)
    claim, *reasons = (text for each in verdicts for text in (each.claim, *each.reasons))
    return Verdict(claim, reasons), tables, ranking


def summary(suite: SuiteReport) -> Iterator[Section]:
    found, tables, ranking = opening(suite)
    values = {
        "ranking": ranking,
        "verdict": found,
        "tables": tables,
        "warnings": warnings_of(suite),
    }
    yield Section("summary.html", values)


def curves(suite: SuiteReport) -> Iterator[Section]:
    for axis in ("load", "length"):
        yield from _curves_along(suite, axis)


def _curves_along(suite: SuiteReport, axis: str) -> Iterator[Section]:
    sets, has_lengths = [], axis == "length"
    for label, report in suite.along(axis).sets.items():
        if not report.tasks:
            continue
        pooled: list[str | None] = (
            [None] if has_lengths and report.has_scenes and len(report.tasks) > 1 else []
        )
        charts = [
            {
                "task": task,
                "asks": f"{what_it_asks(report, task)} {chance_text(report, task)}",
                "curves": by_length(report, task),
            }
            for task in (*pooled, *report.tasks)
        ]
        alone, is_contested = suite.only(label), len(suite.sets) > 1 and len(report.runs) > 1
        sets.append(
            {
                "label": label,
                "report": report,
                "claim": verdict(alone, rank(alone)).claim if has_lengths and is_contested else "",
                "charts": charts,
                "pairs": list(_pairs_by_task(report)) if has_lengths else [],
            }
        )
    if sets:
        values = {"sets": sets, "axis": axis, "task_entry": task_entry, "effective_text": effective_text}
        yield Section("lengths.html", values, link=f"By {axis}")


def _pairs_by_task(report: Report) -> Iterator[tuple[str, str, str, Difference | None]]:
    """The intervals allow for the number of rows."""
    rows = list(product(report.tasks, combinations(report.runs, 2)))
    for task, (first, second) in rows:
        cases = zip(second.verdicts(task), first.verdicts(task), strict=True)
        pairs = pairs_of(second.scored, (both for both in cases if all(map(was_run, both))), report.score_key)
        yield task, first.name, second.name, difference_among(pairs, len(rows)) if pairs else None


def budget(suite: SuiteReport) -> Iterator[Section]:
    sets = []
    for label, report in suite.along("load").sets.items():
        charts = [
            (task, found) for task in (None, *report.tasks) if (found := by_tokens_written(report, task))
        ]
        if charts:
            sets.append((label, report, charts))
    if sets:
        yield Section("budget.html", {"sets": sets}, link="By tokens written")


def media(suite: SuiteReport) -> Iterator[Section]:
    found, capacities = [], []
    for model in suite.models:
        own = [run.scored for report in suite.sets.values() if (run := report.run_of(model))]
        found += [(model, difference) for difference in media_differences(own)]
        if len(sets := ledger_sets(own)) > 1:
            capacities.append((model, [Run(model, scored) for scored in sets], media_ratios(sets)))
    if found or capacities:
        values = {"differences": found, "capacities": capacities, "capacity_words": capacity_words}
        yield Section("media.html", values, link="By medium")


def heat_maps(suite: SuiteReport) -> Iterator[Section]:
    sets = []
    for number, (label, report) in enumerate(suite.sets.items()):
        has_loads = report.axis == "load"  # a question on a ledger has no one depth
        by_task = (
            [(run, task_grid(report, run)) for run in report.runs]
            if len(report.tasks) > 1 or has_loads
            else []
        )
        tasks = [
            {
                "task": task,
                "asks": what_it_asks(report, task),
                "grids": [(run, depth_grid(report, run, task)) for run in report.runs],
                "curves": over_lengths(report, task),
            }
            for task in ([] if has_loads else report.tasks)
        ]
        if report.tasks:
            sets.append(
                {"number": number, "label": label, "report": report, "by_task": by_task, "tasks": tasks}
            )
    if sets:
        yield Section("heat_maps.html", {"sets": sets}, link="Heat maps")
        yield Section("cases.html", {"sets": sets, "lengths_of": lengths_of}, link="Single cases")


def causes(suite: SuiteReport) -> Iterator[Section]:
    sets = []
    for label, report in suite.sets.items():
        if not has_causes(report.runs[0].scored.cases[0]):
            continue
        runs = [
            (run, by_kind(run.scored.cases, found), lost_by_depth(found), missed_by_depth(run.scored))
            for run, found in zip(report.runs, report.misses.by_run, strict=True)
            if any(verdict.get("strict", 1) < 1 for verdict in run.scored.verdicts)
        ]
        if runs:
            sets.append((label, report.misses.obstacle, runs))
    if sets:
        yield Section("causes.html", {"sets": sets, "bands": DEPTH_BANDS}, link="Causes")


def losses(suite: SuiteReport) -> Iterator[Section]:
    for label, report in suite.sets.items():
        for section in nll(report):
            values = section.values | {"report": report, "label": label}
            yield Section("losses.html", values, link=f"NLL on {label}" if len(suite.sets) > 1 else "NLL")


def nll(report: Report) -> Iterator[Section]:
    if not report.runs[0].verdicts("nll"):
        return
    summaries = [run.scored.summary for run in report.runs]
    laws = [law_of(run.verdicts("nll"), run.scored.summary["context_worth"]) for run in report.runs]
    figures = {}
    if any(scores["cumulative_nll"] for scores in summaries):
        figures["nll-by-position"] = nll_figure(report, laws)
    if any(scores["context_worth"] for scores in summaries):
        figures["nll-by-context"] = worth_figure(report)
    values = {
        "laws": laws,
        "first": FIRST_POSITION,
        "fewest": FEWEST_DOCUMENTS,
        "nats_text": nats_text,
        "images": {name: image(figure) for name, figure in figures.items()},
    }
    yield Section("nll.html", values, figures)


def provenance(suite: SuiteReport) -> Iterator[Section]:
    values = {
        "reasons_of": reasons_of,
        "flat_settings": flat_settings,
        "tokens_text": tokens_text,
    }
    yield Section("provenance.html", values, link="What was run")


def terms(suite: SuiteReport) -> Iterator[Section]:
    summaries = [report.runs[0].scored.summary for report in suite.sets.values()]
    if tallies := [tally for each in summaries for tally in each["by_task"].values()]:
        lengths = [found for tally in tallies if (found := tally["effective_length"])]
        values = {
            "threshold": lengths[0]["threshold"] if lengths else None,
            "has_capacity": any(each["by_load"] for each in summaries),
            "has_headline": any(each["headline"] for each in summaries),
        }
        yield Section("terms.html", values, link="Terms")


SECTIONS: list[Callable[[SuiteReport], Iterator[Section]]] = [
    summary,
    curves,
    budget,
    media,
    heat_maps,
    causes,
    losses,
    provenance,
    terms,
]


def image(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(saved(figure, "svg")).decode()
