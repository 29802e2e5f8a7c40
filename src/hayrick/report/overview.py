"""The table that opens a report: for each set, the models by headline, effective length and coverage."""

from collections import Counter
from dataclasses import dataclass, replace

from hayrick._util.strings import plural
from hayrick.report.ranking import Ranking
from hayrick.report.runs import Report, Run, SuiteReport
from hayrick.report.wording import effective_text, interval_text, length_text, percent, unscored_text


@dataclass(frozen=True)
class Entry:
    value: str
    note: str = ""
    """Its 95% interval, or what qualifies it."""
    is_muted: bool = False
    """It is no score, or none to set against the others of its column."""


@dataclass(frozen=True)
class Table:
    set_name: str
    rows: dict[str, dict[str, Entry]]
    """By model and heading. A model that did not run the set has an empty row."""
    has_headline: bool = False

    @property
    def headings(self) -> list[str]:
        return next(list(row) for row in self.rows.values() if row)


def overview(suite: SuiteReport, ranking: Ranking) -> list[Table]:
    """The scores by which the models are ranked are always in the first table."""
    tables = []
    for label, report in sorted(suite.sets.items(), key=lambda item: not item[1].tasks):  # losses come last
        tiers = [tier for tier in report.tiers if any(tier in run.headlines for run in report.runs)]
        rows = {run.name: _row(report, run, tiers) for run in report.runs}
        tables.append(Table(label, {model: rows.get(model, {}) for model in ranking.order}, bool(tiers)))
    return _with_ranking(tables, ranking) if len(ranking.ranked) > 1 else tables


def _with_ranking(tables: list[Table], ranking: Ranking) -> list[Table]:
    heading, (first, *others) = f"On the {plural(ranking.shared, 'shared case')}", tables
    scores = {model: Entry(percent(share), ranking.measure) for model, share in ranking.scores.items()}
    entries = scores | dict.fromkeys(ranking.unranked, Entry("none", "not ranked", is_muted=True))
    if ranking.sets != [first.set_name]:
        return [Table("Overall", {model: {heading: entry} for model, entry in entries.items()}), *tables]
    has_one_score = len(first.headings) == 3  # beside the effective length and the coverage
    repeats_it = all(first.rows[model][first.headings[0]].value == scores[model].value for model in scores)
    if ranking.tier or (has_one_score and repeats_it):
        return tables
    rows = {model: {heading: entries[model], **row} if row else {} for model, row in first.rows.items()}
    return [replace(first, rows=rows), *others]


def _row(report: Report, run: Run, tiers: list[str]) -> dict[str, Entry]:
    """With a headline for each of `tiers`, or else a score for each task."""
    row = {f"Headline to {tier}": _headline(run, tier) for tier in tiers}
    if not tiers:
        row = {_task_heading(report, task): task_entry(report, run, task) for task in report.tasks}
    if report.tasks:
        row["Effective length"] = _effective(report, run)
    if report.cases("nll"):
        row["Bits per byte"] = _bits(run)
    return row | {"Coverage": _coverage(run)}


def _headline(run: Run, tier: str) -> Entry:
    if tier in run.headlines:
        share, interval = run.headlines[tier]
        return Entry(percent(share), interval_text(interval))
    counts = (run.summary["tiers"] or {})[tier]
    lacking = counts["cases"] - counts["scored"] - counts["too_long"]
    return Entry("none", f"lacks {plural(lacking, 'case')}", is_muted=True)


def _task_heading(report: Report, task: str) -> str:
    return report.metric(task).capitalize() if task == "needle" else task + " (strict)" * report.strict


def task_entry(report: Report, run: Run, task: str) -> Entry:
    tally = run.summary["by_task"][task]
    share = tally["strict_score"] if report.strict else tally["score"]
    interval = tally["strict_interval"] if report.strict else tally["interval"]
    if share is None or interval is None or tally["strict_score"] is None:
        return Entry("none", "no case scored", is_muted=True)
    strictly = f"; strict {percent(tally['strict_score'])}" if tally["strict_score"] != share else ""
    if report.scored_fewer(run, task):
        note = f"{percent(share)} on {tally['scored']:,} of {tally['cases']:,}{strictly}"
        return Entry("partial", note, is_muted=True)
    return Entry(percent(share), interval_text(interval) + strictly)


def _effective(report: Report, run: Run) -> Entry:
    summary = run.summary
    found = [each for tally in summary["by_task"].values() if (each := tally["effective_length"])]
    if summary["headline"] and summary["effective_length"]:
        found = [summary["effective_length"]]
    if len(found) == 1:
        return Entry(*effective_text(found[0], report.scale), is_muted=not found[0]["length"])
    lengths = sorted(each["length"] or 0 for each in found)
    if not lengths[-1]:
        return Entry("none", "on any task", is_muted=True)
    worst = report.scale.label(lengths[0]) if lengths[0] else "none"
    return Entry(f"{length_text(report.scale, lengths[-1])} at best", f"worst task: {worst}")


def _bits(run: Run) -> Entry:
    bits = run.summary["bits_per_byte"]
    if bits is None:
        return Entry("unknown", is_muted=True)
    if any(verdict["status"] != "ok" for verdict in run.verdicts("nll")):
        return Entry("partial", f"{bits:.4f} on part of the text", is_muted=True)
    return Entry(f"{bits:.4f}", "lower is better")


def _coverage(run: Run) -> Entry:
    scored, total = (run.summary["coverage"][key] for key in ("scored", "set_cases"))
    statuses, reach = Counter(verdict["status"] for verdict in run.scored.verdicts), ""
    left_out = total - len(run.scored.cases)
    if (tier := run.whole_tier) and tier[1] < total:
        reach, total, left_out, statuses["missing"] = f" to {tier[0]}", tier[1], 0, 0
    notes = [f"{scored:,} of {total:,}", *unscored_text(statuses)]
    if left_out:
        notes.append(f"{left_out:,} not selected")
    return Entry(percent(scored / total, 0) + reach, "; ".join(notes))
