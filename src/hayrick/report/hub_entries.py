"""One model's results as a file for `.eval_results/` in its repository on the Hub."""

import logging

import yaml
from huggingface_hub import EvalResultEntry, eval_result_entries_to_yaml

from hayrick._util.strings import plural
from hayrick.errors import HayrickError
from hayrick.report.runs import Run, SuiteReport
from hayrick.report.wording import capacity_words, interval_text
from hayrick.scores.leaderboards import Leaderboard, leaderboards
from hayrick_scoring.capacity import budget_of, budget_text

log = logging.getLogger(__name__)


class _NotWholeError(Exception):
    """A leaderboard shows a bare number, so a bound or a partial score would pass for a result."""


def hub_entries(suite: SuiteReport) -> str:
    """An entry for each leaderboard on which the model has a whole result."""
    if len(suite.models) > 1:
        raise HayrickError("a .yaml file goes in one model's repository: give one model's predictions")
    entries, left_out = [], []
    for label, report in suite.sets.items():
        (run,), manifest = report.runs, report.manifest
        if "release" not in manifest:
            raise HayrickError(
                f"an entry names a data set on the Hub, and {label} did not come from there: "
                "give a published copy, as OWNER/NAME, with the same predictions. "
                "If there is none, `hayrick publish` makes one"
            )
        for board in leaderboards(manifest):
            try:
                value, meaning = _FIGURES[board.figure](run, board)
            except _NotWholeError as reason:
                left_out.append(f"{board.id}: {reason}")
                continue
            notes = _notes(run, meaning)
            entries.append(EvalResultEntry(manifest["release"]["repo"], board.id, value, notes=notes))
    if not entries:
        reasons = "; ".join(left_out) or f"{suite.title} has no leaderboard"
        raise HayrickError(f"no whole result to enter ({reasons}): finish the run, or use --out FILE.md")
    for text in left_out:
        log.warning("no entry for %s", text)
    return str(yaml.safe_dump(eval_result_entries_to_yaml(entries), sort_keys=False, allow_unicode=True))


def _notes(run: Run, meaning: str) -> str:
    summary = run.summary
    notes = [meaning]
    if "scenes" in run.scored.manifest:
        notes.append(budget_text(budget_of(run.verdicts(None))))
    if summary["warnings"]:
        notes.append(f"scored with {plural(len(summary['warnings']), 'warning')}")
    return "; ".join([*notes, summary["signature"]])


def _capacity(run: Run, board: Leaderboard) -> tuple[float, str]:
    capacity = run.capacity(None)
    if not capacity or run.summary["coverage"]["partial"]:
        raise _NotWholeError("some task's climb is not finished")
    value, interval = capacity_words(run, None)
    if capacity["limited_by"]:
        raise _NotWholeError(f"a capacity of {value} statements is only a bound")
    return capacity["statements"], f"capacity in statements (95% interval {interval})"


def _headline(run: Run, board: Leaderboard) -> tuple[float, str]:
    if board.part not in run.headlines:
        raise _NotWholeError("some of the tier's cases were not run, or ended in an error")
    return _in_percent(f"headline up to {board.part}", *run.headlines[board.part])


def _score(run: Run, board: Leaderboard) -> tuple[float, str]:
    tally = run.summary["by_task"].get(board.part)
    if run.summary["coverage"]["partial"] or not tally or tally["score"] is None or not tally["interval"]:
        raise _NotWholeError("some of the set's cases were not scored")
    return _in_percent("score", tally["score"], tally["interval"])


def _in_percent(name: str, share: float, interval: list[float]) -> tuple[float, str]:
    return round(100 * share, 2), f"{name} in percent (95% interval {interval_text(interval)})"


_FIGURES = {"capacity": _capacity, "headline": _headline, "score": _score}
