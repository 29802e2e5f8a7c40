"""A report as files: one HTML page or its verdict and table in Markdown, and any figures."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from hayrick._util.files import atomic
from hayrick._util.markdown import bullets, fenced, paragraphs, plain, table
from hayrick._util.strings import plural
from hayrick.errors import HayrickError
from hayrick.report import layout, wording
from hayrick.report.cautions import warnings_of
from hayrick.report.details import packed_details, shortened
from hayrick.report.drawing import saved, style
from hayrick.report.figures import figures
from hayrick.report.overview import Entry, Table
from hayrick.report.runs import SuiteReport
from hayrick.report.sections import SECTIONS, opening
from hayrick.sources.own_output import own_paths

MOST_BYTES = 9_500_000
_FRAME_BYTES = 50_000  # more than the style, the script and the dialog take
_KEY = "The range beside a score is its 95% interval. Coverage is the share of the cases that were scored."
_CAPACITY = (
    "A capacity is the number of statements at which half the answers are right, allowing for guessing. "
    "The range beside it is its 95% interval."
)
_HEADLINE = " A headline of 100% is perfect, and one of 0% is guessing."


@dataclass(frozen=True)
class Outputs:
    page: Path
    figures: Path | None = None
    """A folder for each figure as a file."""
    figure_format: str = "png"
    strict: bool = False


def check_outputs(outputs: Outputs, inputs: Iterable[Path]) -> None:
    out, folder = outputs.page, outputs.figures
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise HayrickError(f"--out {out} is one of the inputs: choose another name")
    if out.suffix.lower() not in _WRITERS or out.is_dir():
        raise HayrickError(f"--out {out} is not an .html or .md file: give one such as report.html")
    if out in own_paths(out.parent):
        raise HayrickError(f"--out {out} is part of a set, which never changes: choose another name")
    if folder and (folder.is_file() or folder.resolve().is_relative_to(out.resolve())):
        raise HayrickError(f"--figures {folder} is a file: give a folder")


def write_report(suite: SuiteReport, outputs: Outputs) -> list[Path]:
    """Gives the files written. All are drawn first, so that a failure to draw replaces none."""
    files = {}
    with style():
        if outputs.figures:
            for name, figure in figures(suite):
                files[outputs.figures / f"{name}.{outputs.figure_format}"] = saved(
                    figure, outputs.figure_format
                )
        text = _WRITERS[outputs.page.suffix.lower()](suite)
    files[outputs.page] = text.encode("utf-8", "backslashreplace")
    for path, data in files.items():
        with atomic(path) as temporary:
            temporary.write_bytes(data)
    return list(files)


def page(suite: SuiteReport) -> str:
    templates = _templates()
    sections = [section for make in SECTIONS for section in make(suite)]
    links = {f"part-{number}": section.link for number, section in enumerate(sections) if section.link}
    parts = [
        templates.get_template(section.template).render(section.values, suite=suite, links=links)
        for section in sections
    ]
    room = MOST_BYTES - _FRAME_BYTES - sum(len(part.encode("utf-8", "backslashreplace")) for part in parts)
    details = packed_details(suite, room)
    return templates.get_template("page.html").render(suite=suite, parts=parts, details=details)


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("hayrick.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        number="{:,}".format,
        plural=plural,
        shortened=shortened,
        percent=wording.percent,
        interval=wording.interval_text,
        p_value=wording.p_text,
        points=lambda share: f"{100 * share:+z.1f}",
        place=lambda share: f"{100 * share:.4g}%",
    )
    templates.globals.update(layout=layout)
    return templates


def markdown(suite: SuiteReport) -> str:
    found, tables, ranking = opening(suite)
    runs = [run for report in suite.sets.values() for run in report.runs]
    signatures = [f"{' '.join(run.name.split())}: {run.scored.summary['signature']}" for run in runs]
    text = paragraphs(
        "<!-- Hayrick report -->",
        f"**{plain(found.claim)}**",
        *map(plain, found.reasons),
        *map(_table, tables),
        _CAPACITY if suite.along("load").sets else "",
        _KEY + (_HEADLINE if any(each.has_headline for each in tables) else "") if ranking else "",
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


_WRITERS = {".html": page, ".md": markdown}
