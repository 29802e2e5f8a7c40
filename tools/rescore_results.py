"""Rescore the predictions in results/ into the tables of the two READMEs, and the README's picture."""

import json
import re
import sys
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hayrick._util.markdown import bullets, paragraphs, plain, table
from hayrick._util.workers import Workers
from hayrick.errors import HayrickError
from hayrick.report.drawing import drawable, look, saved, style
from hayrick.report.runs import Report, Run, named_files
from hayrick.report.wording import capacity_words, chance_by_load, listed, tokens_per_reply
from hayrick.scores.scored import Options
from hayrick.selection import Selection
from hayrick.sets.find import find_sets
from hayrick.sets.predictions import score_runs

ROOT = Path(__file__).resolve().parents[1]
SET = "capacity/text"
PREDICTIONS = "results/capacity-text"
PICTURE = "docs/images/capacity.png"
NO_RUNS = "No model has been added yet."


def rescore(root: Path) -> Report:
    files = named_files([str(path) for path in sorted((root / PREDICTIONS).glob("*.jsonl.gz"))])
    if not files:
        return Report([])
    scores = score_runs(find_sets(SET, {}), list(files.values()), Selection(), Options(), Workers())
    by_model = {
        name: scored for name, by_set in zip(files, scores, strict=True) for scored in by_set.values()
    }
    return Report([Run(name, scored, number) for number, (name, scored) in enumerate(by_model.items())])


def tasks_run(report: Report, run: Run) -> list[str]:
    return [task for task in report.tasks if run.has_run(task)]


def capacity_cell(run: Run, task: str | None) -> str:
    capacity = run.capacity(task)
    value, interval = capacity_words(run, task)
    return f"{value} ({interval})" if capacity and not capacity["limited_by"] else value


def capacity_table(report: Report) -> str:
    """In order of name, since a figure on one task does not rank against a figure on all."""
    tasks, rows = report.tasks, []
    for run in report.runs:
        cells = [capacity_cell(run, task) for task in (None, *tasks)]
        written = tokens_per_reply(run.scored.verdicts)
        mean = "not counted" if written is None else f"{written:,.0f}"
        rows.append([plain(run.name), *cells, mean])
    return table(["Model", "All tasks", *(f"`{task}`" for task in tasks), "Tokens in a reply"], rows)


def how_each_ran(report: Report) -> str:
    rows, warnings = [], []
    for run in report.runs:
        summary = run.scored.summary
        stated = {key: value for key, value in sorted(summary["settings"].items()) if value not in (None, {})}
        highest = max(each["load"] for each in run.scored.verdicts if each["status"] != "missing")
        cells = [
            summary["model"] or run.name,
            ", ".join(f"{key} {json.dumps(value)}" for key, value in stated.items()),
            ", ".join(tasks_run(report, run)),
            f"{highest:,}",
            f"{summary['counts']['scored']:,}",
            f"{summary['counts']['truncated']:,}",
        ]
        rows.append(list(map(plain, cells)))
        warnings += [plain(f"{run.name}: {warning['message']}") for warning in summary["warnings"]]
    headings = ["Model", "Settings", "Tasks", "Highest load", "Replies", "Cut off at the limit"]
    return paragraphs(table(headings, rows), bullets(warnings))


def with_block(path: Path, text: str, name: str, block: str) -> str:
    start, end = f"<!-- {name}: written by make results -->", f"<!-- end of {name} -->"
    between = re.compile(f"{re.escape(start)}.*?{re.escape(end)}", re.DOTALL)
    changed, count = between.subn(lambda _: paragraphs(start, block, end), text)
    if count != 1:
        raise HayrickError(f"{path} must have the lines {start} and {end}, once")
    return changed


def pages(root: Path, report: Report) -> dict[Path, str]:
    """What each README should hold."""
    capacities = illustrated = runs = NO_RUNS
    if report.runs:
        capacities, runs = capacity_table(report), how_each_ran(report)
        illustrated = paragraphs(
            capacities, f"![Each model's score on each task, against the load]({PICTURE})"
        )
    blocks = {
        "README.md": {"capacities": illustrated},
        "results/README.md": {"capacities": capacities, "runs": runs},
    }
    texts = {}
    for name, own in blocks.items():
        path = root / name
        texts[path] = path.read_text(encoding="utf-8")
        for marker, block in own.items():
            texts[path] = with_block(path, texts[path], marker, block)
    return texts


def picture(report: Report) -> Figure:
    tasks = report.tasks
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    panels = figure.subplots(1, len(tasks), sharex=True, sharey=True)
    for axes, task in zip(panels, tasks, strict=True):
        draw_task(axes, report, task)
    panels[0].set_ylabel("Answers that are right")
    key = []
    for run in report.runs:
        asked, (colour, marker) = tasks_run(report, run), look(run.number)
        label = run.name if asked == tasks else f"{run.name} (run only on {listed(asked)})"
        key.append(Line2D([], [], color=colour, marker=marker, ms=4, label=drawable(label)))
    key.append(Line2D([], [], color="0.45", lw=0.8, ls="--", label="guessing"))
    figure.legend(handles=key, loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(f"Score against load on {report.set_name}, with 95% intervals")
    return figure


def draw_task(axes: Axes, report: Report, task: str) -> None:
    """Only the loads at which every case was scored."""
    for run in report.runs:
        tallies = run.scored.summary["by_task"][task]["by_load"]
        whole = [tally for tally in tallies if tally["scored"] == tally["cases"]]
        colour, marker = look(run.number)
        # A small sideways shift keeps equal scores from hiding each other.
        shift = 1.25 ** ((run.number - (len(report.runs) - 1) / 2) / len(report.runs))
        places = [tally["load"] * shift for tally in whole]
        axes.plot(places, [tally["score"] for tally in whole], color=colour, marker=marker, ms=4, lw=1.2)
        for place, tally in zip(places, whole, strict=True):
            axes.plot([place, place], tally["interval"], color=colour, lw=1, alpha=0.5)
    verdicts = [each for run in report.runs for each in run.scored.verdicts]
    loads = sorted({each["load"] for each in verdicts if each["status"] != "missing"})
    chance = dict(zip(sorted({each["load"] for each in verdicts}), chance_by_load(report, task), strict=True))
    axes.plot(loads, [chance[load] for load in loads], color="0.45", lw=0.8, ls="--", zorder=1)
    axes.set(title=task, xlabel="Load (statements)", xscale="log", ylim=(-0.04, 1.04), axisbelow=True)
    ticks = loads[:: 1 + len(loads) // 6]
    axes.set_xticks(ticks, [f"{load:,}" for load in ticks], fontsize=8)
    axes.set_yticks([n / 4 for n in range(5)], [f"{25 * n}%" for n in range(5)], fontsize=8)
    axes.minorticks_off()
    axes.grid(axis="y", color="0.92")
    axes.spines[["top", "right"]].set_visible(False)


def main() -> None:
    report = rescore(ROOT)
    files = {path: text.encode() for path, text in pages(ROOT, report).items()}
    if report.runs:
        with style():
            files[ROOT / PICTURE] = saved(picture(report), "png")
    for path, data in files.items():
        path.write_bytes(data)
        print(path.relative_to(ROOT))


if __name__ == "__main__":
    try:
        main()
    except HayrickError as error:
        sys.exit(f"error: {error}")
