"""The table that opens a report: for each set, the models by headline, effective length and coverage."""

from collections import Counter
from dataclasses import dataclass, replace

from hayrick._util.strings import plural
from hayrick.report.ranking import Ranking
from hayrick.report.runs import Report, Run, SuiteReport
from hayrick.report.wording import effective_text, interval_text, length_text, percent, unscored_text

_Column = tuple[str, list["Entry"]]


@dataclass(frozen=True)
class Entry:
    value: str
    note: str = ""
    """Its 95% interval, or what qualifies it."""
    is_muted: bool = False
    """It is no score, or none to set against the others of its column."""


@dataclass(frozen=True)
class Row:
    model: str
    number: int
    entries: list[Entry]
    """Empty if the model did not run the set."""


@dataclass(frozen=True)
class Table:
    set_name: str
    headings: list[str]
    rows: list[Row]
    has_headline: bool


def overview(suite: SuiteReport, ranking: Ranking) -> list[Table]:
    """The scores by which the models are ranked are always in the first table."""
    tables = []
    for label, report in sorted(suite.sets.items(), key=lambda item: not item[1].tasks):  # losses come last
        headlines = _headlines(report)
        columns = [*headlines] or [_task_column(report, task) for task in report.tasks]
        if report.tasks:
            columns.append(("Effective length", [_effective(report, run) for run in report.runs]))
        if report.runs[0].verdicts("nll"):
            columns.append(("Bits per byte", [_bits(run) for run in report.runs]))
        columns.append(("Coverage", [_coverage(run) for run in report.runs]))
        entries = {run.name: [column[n] for _, column in columns] for n, run in enumerate(report.runs)}
        rows = [Row(model, suite.models.index(model), entries.get(model, [])) for model in ranking.order]
        tables.append(Table(label, [heading for heading, _ in columns], rows, bool(headlines)))
    return _with_ranking(tables, ranking)


def _with_ranking(tables: list[Table], ranking: Ranking) -> list[Table]:
    if len(ranking.ranked) < 2:
        return tables
    heading = f"On the {plural(ranking.shared, 'shared case')}"
    entries = {model: Entry(percent(share), ranking.measure) for model, share in ranking.scores.items()}
    first, unranked = tables[0], Entry("none", "not ranked", is_muted=True)
    if ranking.sets != [first.set_name]:
        rows = [replace(row, entries=[entries.get(row.model, unranked)]) for row in first.rows]
        return [Table("Overall", [heading], rows, has_headline=False), *tables]
    if ranking.tier:
        return tables
    shown = [row.entries[0].value for row in first.rows if row.model in entries]
    if len(first.headings) == 3 and shown == [entry.value for entry in entries.values()]:  # its one score
        return tables
    rows = [
        replace(row, entries=[entries.get(row.model, unranked), *row.entries] if row.entries else [])
        for row in first.rows
    ]
    return [replace(first, headings=[heading, *first.headings], rows=rows), *tables[1:]]


def _headlines(report: Report) -> list[_Column]:
    """The tiers that any model finished."""
    columns = []
    for tier in report.runs[0].scored.summary["headline"] or {}:
        entries = [_headline(run, tier) for run in report.runs]
        if not all(entry.is_muted for entry in entries):
            columns.append((f"Headline to {tier}", entries))
    return columns


def _headline(run: Run, tier: str) -> Entry:
    figures, tiers = run.scored.summary["headline"], run.scored.summary["tiers"]
    assert figures and tiers
    figure, counts = figures[tier], tiers[tier]
    if figure["score"] is None or figure["interval"] is None:
        lacking = counts["cases"] - counts["scored"] - counts["too_long"]
        return Entry("none", f"lacks {plural(lacking, 'case')}", is_muted=True)
    return Entry(percent(figure["score"]), interval_text(figure["interval"]))


def _task_column(report: Report, task: str) -> _Column:
    heading = report.metric(task).capitalize() if task == "needle" else task + " (strict)" * report.strict
    return heading, [task_entry(report, run, task) for run in report.runs]


def task_entry(report: Report, run: Run, task: str) -> Entry:
    tally = run.scored.summary["by_task"][task]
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
    summary = run.scored.summary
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
    bits = run.scored.summary["bits_per_byte"]
    if bits is None:
        return Entry("unknown", is_muted=True)
    if any(verdict["status"] != "ok" for verdict in run.verdicts("nll")):
        return Entry("partial", f"{bits:.4f} on part of the text", is_muted=True)
    return Entry(f"{bits:.4f}", "lower is better")


def _coverage(run: Run) -> Entry:
    scored, total = (run.scored.summary["coverage"][key] for key in ("scored", "set_cases"))
    statuses, reach = Counter(verdict["status"] for verdict in run.scored.verdicts), ""
    left_out = total - len(run.scored.cases)
    if (tier := run.whole_tier) and tier[1] < total:
        reach, total, left_out, statuses["missing"] = f" to {tier[0]}", tier[1], 0, 0
    notes = [f"{scored:,} of {total:,}", *unscored_text(statuses)]
    if left_out:
        notes.append(f"{left_out:,} not selected")
    return Entry(percent(scored / total, 0) + reach, "; ".join(notes))
