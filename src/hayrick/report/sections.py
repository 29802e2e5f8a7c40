"""The parts of the page, in order. To add one, write a template and a function, and list it in `SECTIONS`."""

import base64
from collections.abc import Callable, Iterator
from itertools import combinations, product
from typing import Any, NamedTuple

from hayrick.report.capacity import across_sets, capacity_opening
from hayrick.report.cautions import warnings_of
from hayrick.report.drawing import saved
from hayrick.report.misses import DEPTH_BANDS, by_kind, lost_by_depth, missed_by_depth
from hayrick.report.nll_curves import laws_of, nll_figures
from hayrick.report.overview import Table, overview
from hayrick.report.points import by_tokens_written
from hayrick.report.power_law import FIRST_POSITION
from hayrick.report.ranking import Ranking, difference_among, rank
from hayrick.report.runs import Report, Run, SuiteReport
from hayrick.report.verdict import verdict
from hayrick.scores.causes import has_causes
from hayrick.scores.matching import pairs_of, was_run
from hayrick.scores.media_capacity import ledger_sets, media_ratios
from hayrick.scores.media_difference import media_differences
from hayrick.scores.nll_scores import FEWEST_DOCUMENTS
from hayrick.scores.paired import Difference


class Section(NamedTuple):
    template: str
    values: dict[str, Any]
    link: str = ""
    """Its name in the page's list of contents."""


def opening(suite: SuiteReport) -> tuple[list[str], list[Table], Ranking | None]:
    """Models get a verdict on each set of ledgers, and one on all the other sets, which rests on the ranking."""
    ledgers = suite.along("load").sets
    found = [capacity_opening(label, each, suite.models) for label, each in ledgers.items()]
    paragraphs = [text for texts, _ in found for text in texts]
    tables, ranking = [table for _, table in found], None
    runs = {label: run for label, each in ledgers.items() for run in each.runs if run.capacity(None)}
    if len(suite.models) == 1 and len(runs) == len(ledgers) > 1:
        paragraphs = across_sets(runs)
    if (others := suite.along("length")).sets:
        ranking = rank(others)
        paragraphs += verdict(others, ranking)
        tables += overview(others, ranking)
    return paragraphs, tables, ranking


def summary(suite: SuiteReport) -> Iterator[Section]:
    paragraphs, tables, ranking = opening(suite)
    values = {"verdict": paragraphs, "tables": tables, "ranking": ranking, "warnings": warnings_of(suite)}
    yield Section("summary.html", values)


def curves(suite: SuiteReport) -> Iterator[Section]:
    if ledgers := suite.along("load").sets:
        sets: list[Any] = [(label, report, "", []) for label, report in ledgers.items()]
        yield Section("lengths.html", {"sets": sets, "axis": "load"}, link="By load")
    if others := suite.along("length").with_questions:
        sets = [
            (label, each, _own_claim(suite, label), list(_pairs_by_task(each)))
            for label, each in others.items()
        ]
        yield Section("lengths.html", {"sets": sets, "axis": "length"}, link="By length")


def _own_claim(suite: SuiteReport, label: str) -> str:
    """Which model is better on one set of several."""
    alone = suite.only(label)
    return verdict(alone, rank(alone))[0] if len(suite.sets) > 1 and len(alone.models) > 1 else ""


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
        yield Section("media.html", {"differences": found, "capacities": capacities}, link="By medium")


def heat_maps(suite: SuiteReport) -> Iterator[Section]:
    sets = [(number, label, each) for number, (label, each) in enumerate(suite.sets.items()) if each.tasks]
    if sets:
        yield Section("heat_maps.html", {"sets": sets}, link="Heat maps")
        yield Section("cases.html", {"sets": sets}, link="Single cases")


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
        if not report.cases("nll"):
            continue
        laws = laws_of(report)
        images = {
            name: "data:image/svg+xml;base64," + base64.b64encode(saved(figure, "svg")).decode()
            for name, figure in nll_figures(report, laws).items()
        }
        values = {"label": label, "report": report, "laws": laws, "images": images}
        values |= {"first": FIRST_POSITION, "fewest": FEWEST_DOCUMENTS}
        yield Section("nll.html", values, link=f"NLL on {label}" if len(suite.sets) > 1 else "NLL")


def provenance(suite: SuiteReport) -> Iterator[Section]:
    yield Section("provenance.html", {}, link="What was run")


def terms(suite: SuiteReport) -> Iterator[Section]:
    summaries = [report.runs[0].summary for report in suite.sets.values()]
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
