"""The verdict and the table in Markdown, for a model card or a pull request."""

from hayrick._util.markdown import bullets, fenced, paragraphs, plain, table
from hayrick.report.cautions import warnings_of
from hayrick.report.overview import Entry, Table, overview
from hayrick.report.ranking import rank
from hayrick.report.runs import SuiteReport
from hayrick.report.verdict import verdict

_KEY = "The range beside a score is its 95% interval. Coverage is the share of the cases that were scored."
_HEADLINE = " A headline of 100% is perfect, and one of 0% is guessing."


def markdown(suite: SuiteReport) -> str:
    ranking = rank(suite)
    found, tables = verdict(suite, ranking), overview(suite, ranking)
    runs = [run for report in suite.sets.values() for run in report.runs]
    signatures = [f"{' '.join(run.name.split())}: {run.scored.summary['signature']}" for run in runs]
    text = paragraphs(
        "<!-- Hayrick report -->",
        f"**{plain(found.claim)}**",
        *map(plain, found.reasons),
        *map(_table, tables),
        _KEY + (_HEADLINE if any(each.has_headline for each in tables) else ""),
        bullets(f"**Warning:** {plain(warning)}" for warning in warnings_of(suite)),
        fenced("text", "\n".join(signatures)),
    )
    return text + "\n"


def _table(found: Table) -> str:
    not_run = [""] * (len(found.headings) - 1) + ["not run"]
    rows = [[plain(row.model), *(list(map(_entry, row.entries)) or not_run)] for row in found.rows]
    return table([plain(heading) for heading in (found.set_name, *found.headings)], rows)


def _entry(entry: Entry) -> str:
    return plain(f"{entry.value} ({entry.note})" if entry.note else entry.value)
