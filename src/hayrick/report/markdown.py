"""A report in Markdown, for a model card: the verdict, the tables, the warnings and the signatures."""

from collections import Counter

from hayrick._util.markdown import bullets, fenced, paragraphs, plain, table
from hayrick.report.cautions import warnings_of
from hayrick.report.overview import Entry, Table
from hayrick.report.runs import Report, Run, SuiteReport
from hayrick.report.sections import opening
from hayrick.report.wording import (
    STATUS_NAMES,
    capacity_text,
    chance_rates,
    in_sentence,
    percent,
    range_text,
    share_text,
    tokens_per_reply,
    unscored_text,
    what_it_asks,
)
from hayrick.scores.summary_text import settings_text
from hayrick.scores.verdicts import Verdict
from hayrick_scoring.intervals import grouped
from hayrick_scoring.totals import mean_of

_KEY = "The range beside a score is its 95% interval. Coverage is the share of the cases that were scored."
_CAPACITY = (
    "A capacity is the number of statements at which half the answers are right, allowing for guessing. "
    "A range in brackets is its 95% interval."
)
_HEADLINE = " A headline of 100% is perfect, and one of 0% is guessing."
_CELLS = (
    "A task's cell is the share of its scored cases that were right, with no allowance for guessing. "
    "Tokens written are the mean for a reply."
)


def markdown(suite: SuiteReport) -> str:
    (claim, *reasons), tables, ranking = opening(suite)
    runs = [run for report in suite.sets.values() for run in report.runs]
    with_scenes = [report for report in suite.sets.values() if report.has_scenes]
    signatures = [f"{' '.join(run.name.split())}: {run.summary['signature']}" for run in runs]
    text = paragraphs(
        "<!-- Hayrick report -->",
        f"**{plain(claim)}**",
        *map(plain, reasons),
        *map(_table, tables),
        _CAPACITY if suite.along("load").sets else "",
        _KEY + (_HEADLINE if any(each.has_headline for each in tables) else "") if ranking else "",
        *(_breakdown(report, run) for report in with_scenes for run in report.runs),
        _CELLS if with_scenes else "",
        _what_tasks_ask(with_scenes),
        bullets(f"**Warning:** {plain(warning)}" for warning in warnings_of(suite)),
        fenced("text", "\n".join(signatures)),
    )
    return text + "\n"


def _table(found: Table) -> str:
    not_run = [""] * (len(found.headings) - 1) + ["not run"]
    rows = [
        [plain(model), *(map(_entry, row.values()) if row else not_run)] for model, row in found.rows.items()
    ]
    return table([plain(heading) for heading in (found.set_name, *found.headings)], rows)


def _entry(entry: Entry) -> str:
    return plain(f"{entry.value} ({entry.note})" if entry.note else entry.value)


def _breakdown(report: Report, run: Run) -> str:
    """One model's figure across all tasks, and a table with a row for each length or load that it was asked."""
    tasks = report.tasks
    is_pooled = len(tasks) > 1 and report.manifest["scenes"]["chance"].keys() == set(tasks)
    rows, shown_levels = [], []
    for level, verdicts in grouped(run.verdicts(None), report.axis):
        if all(each["status"] in ("missing", "not_needed") for each in verdicts):
            continue
        by_task = [[each for each in verdicts if each["task"] == task] for task in tasks]
        cells = [_cell(report, own) for own in by_task]
        if is_pooled:  # a mean over only some tasks would not compare with the other rows
            has_each = all(mean_of(own, report.score_key) is not None for own in by_task)
            cells.append(_cell(report, verdicts) if has_each else "")
        label = f"{level:,}" if report.axis == "load" else report.scale.label(level)
        rows.append([label, *cells, _tokens_written(verdicts)])
        shown_levels.append(level)
    chances = [range_text(chance_rates(report, task, shown_levels)) for task in tasks]
    rows.append(["Guessing", *chances, *[""] * is_pooled, ""])
    first = "Load (statements)" if report.axis == "load" else report.scale.axis_title("Length")
    headings = [first, *tasks, *["All tasks"] * is_pooled, "Tokens written"]
    return paragraphs(
        f"**{plain(in_sentence(run.name))} on {plain(report.set_name)}:** {plain(_across_tasks(report, run))}.",
        table(list(map(plain, headings)), (list(map(plain, row)) for row in rows)),
        _settings(run),
    )


def _settings(run: Run) -> str:
    shown = settings_text(run.summary["settings"])
    return plain(f"Settings: {shown}.") if shown else ""


def _what_tasks_ask(reports: list[Report]) -> str:
    asked = {task: what_it_asks(report, task) for report in reports for task in report.tasks}
    return bullets(f"**{plain(task)}:** {plain(text)}" for task, text in asked.items())


def _across_tasks(report: Report, run: Run) -> str:
    """The capacity, or the headline of the longest tier that was finished."""
    if run.capacity(None):
        return f"across all tasks, a capacity of {capacity_text(run, None)}"
    if run.headlines:
        tier, figure = list(run.headlines.items())[-1]
        return f"across all tasks, a headline of {share_text(*figure)} up to {tier}"
    needed = "the lowest load" if report.axis == "load" else "a tier"
    return f"no figure across all tasks, which needs every case of {needed}"


def _cell(report: Report, verdicts: list[Verdict]) -> str:
    statuses = Counter(each["status"] for each in verdicts)
    unscored = "; ".join(unscored_text(statuses))
    if (share := mean_of(verdicts, report.score_key)) is None:
        return STATUS_NAMES[verdicts[0]["status"]] if len(statuses) == 1 else unscored
    return percent(share) + (f" (of {len(verdicts):,} cases, {unscored})" if unscored else "")


def _tokens_written(verdicts: list[Verdict]) -> str:
    if (mean := tokens_per_reply(verdicts)) is not None:
        return f"{mean:,.0f}"
    return "not counted" if any("score" in each for each in verdicts) else ""
