"""A report as files: an HTML page, Markdown or entries for the Hub, and any figures."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from hayrick._util.files import atomic
from hayrick._util.strings import plural
from hayrick.errors import HayrickError
from hayrick.report import cells, layout, points, wording
from hayrick.report.cautions import reasons_of
from hayrick.report.details import packed_details
from hayrick.report.drawing import saved, style
from hayrick.report.figures import figures
from hayrick.report.hub_entries import hub_entries
from hayrick.report.markdown import markdown
from hayrick.report.overview import task_entry
from hayrick.report.runs import SuiteReport
from hayrick.report.sections import SECTIONS
from hayrick.scores.summary_text import nats_text, tokens_text
from hayrick.scores.verdicts import flat_settings
from hayrick.sources.own_output import own_paths

MOST_BYTES = 9_500_000
_FRAME_BYTES = 50_000  # more than the style, the script and the dialog take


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
        raise HayrickError(f"--out {out} is not an .html, .md or .yaml file: give one such as report.html")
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
                path = outputs.figures / f"{name}.{outputs.figure_format}"
                files[path] = saved(figure, outputs.figure_format)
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
        shortened=wording.shortened,
        percent=wording.percent,
        interval=wording.interval_text,
        p_value=wording.p_text,
        points=lambda share: f"{100 * share:+z.1f}",
        place=lambda share: f"{100 * share:.4g}%",
    )
    templates.globals.update(cells=cells, layout=layout, points=points, wording=wording)
    for function in (flat_settings, nats_text, reasons_of, task_entry, tokens_text):
        templates.globals[function.__name__] = function
    return templates


_WRITERS = {".html": page, ".md": markdown, ".yaml": hub_entries}
