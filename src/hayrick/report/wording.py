"""Numbers, names and tasks as a report writes them."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from hayrick._util.strings import encodable
from hayrick.media.lengths import Scale
from hayrick.report.runs import Report, Run
from hayrick.scores.effective_length import (
    CANNOT_TELL,
    NEAR_CHANCE,
    NO_BASE,
    UNDER_THRESHOLD,
    EffectiveLength,
)
from hayrick.scores.paired import end_text
from hayrick.scores.verdicts import Verdict
from hayrick.store.answers import AnswerLine
from hayrick.tasks import all_scene_tasks, all_tasks
from hayrick.tasks.ledger_tasks import LEDGER_TASKS
from hayrick_scoring.capacity import budget_of
from hayrick_scoring.exact import NONE
from hayrick_scoring.intervals import grouped

STATUS_NAMES = {"too_long": "too long", "error": "in error", "missing": "not run", "not_needed": "not needed"}
_QUESTION_CHARACTERS = 160


def percent(share: float, digits: int = 1) -> str:
    """Never rounds a miss away to 100%, nor a hit to 0%."""
    step = 10.0 ** -(digits + 2)
    if 1 - step < share < 1:
        return f">{1 - step:.{digits}%}"
    return f"<{step:.{digits}%}" if 0 < share < step else f"{share:z.{digits}%}"


def interval_text(ends: Sequence[float]) -> str:
    """In percent or in points, without the sign."""
    return f"{end_text(ends[0])} to {end_text(ends[1])}"


def share_text(share: float, interval: Sequence[float], label: str = "") -> str:
    return f"{percent(share)} ({label}{interval_text(interval)})"


def p_text(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else f"{p_value:.2g}"


def unscored_text(statuses: Counter[str]) -> list[str]:
    return [f"{statuses[status]:,} {name}" for status, name in STATUS_NAMES.items() if statuses[status]]


def length_text(scale: Scale, length: int) -> str:
    return scale.with_unit(scale.label(length))


def effective_text(effective: EffectiveLength, scale: Scale) -> tuple[str, str]:
    """The length, and then its interval or the reason that there is none."""
    if effective["length"] is None or effective["interval"] is None:
        reason = effective["reason"] or ""
        in_brief = {
            NO_BASE: "base not scored",
            NEAR_CHANCE: "base too near chance",
            CANNOT_TELL: "too uncertain",
            UNDER_THRESHOLD: "too low at every length",
        }
        return "none", in_brief.get(reason, reason)
    low, high = (scale.label(end) if end else None for end in effective["interval"])
    if high is None:
        span = f"{low} or more" if low else "any length"
    else:
        span = f"{low} to {high}" if low else f"under {high}"
    if skipped := len(effective["lengths_not_run"]):
        span += f"; shorter lengths not run: {skipped}"
    bound = "at least " if effective["at_least"] else ""
    return bound + length_text(scale, effective["length"]), f"95%: {span}"


def capacity_words(run: Run, task: str | None) -> tuple[str, str]:
    """In statements, and then its interval, if it has one."""
    if not (capacity := run.capacity(task)):
        tasks = [task] if task else run.scored.cases[0]["cases_per_load"]
        status = "not finished" if all(map(run.has_run, tasks)) else "not run"
        return status, ""
    if capacity["limited_by"] == "floor":
        return f"under {run.scored.cases[0]['loads'][0]:,}", ""
    low, high = capacity["interval"]
    if capacity["limited_by"]:
        return f"at least {capacity['statements']:,}", f"{low:,} or more"
    return f"{capacity['statements']:,}", f"{low:,} to {high:,}"


def capacity_text(run: Run, task: str | None, label: str = "") -> str:
    value, interval = capacity_words(run, task)
    return f"{value} statements" + (f" ({label}{interval})" if interval else "")


def tokens_per_reply(verdicts: Sequence[Verdict]) -> float | None:
    """None unless there are replies, and each has a count."""
    budget = budget_of(verdicts)
    return None if budget["tokens_written"] is None else budget["tokens_written"] / budget["replies"]


def depth_labels(depths: Sequence[float]) -> list[str]:
    """With as few decimals as keep them apart."""
    for digits in range(5):
        labels = [f"{round(depth, digits):g}%" for depth in depths]
        if len(set(labels)) == len(labels):
            break
    return labels


def in_sentence(name: str) -> str:
    """A name that runs from right to left is isolated, or it would reorder the numbers beside it."""
    if any(unicodedata.bidirectional(c) in ("R", "AL", "RLO", "RLE", "RLI") for c in name):
        return f"\N{FIRST STRONG ISOLATE}{name}\N{POP DIRECTIONAL ISOLATE}"
    return name


def shortened(text: str, limit: int) -> str:
    return encodable(text if len(text) <= limit else text[:limit] + "…")


def listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]


def what_it_asks(report: Report, task: str | None) -> str:
    """A task that does not say is shown by one of its questions."""
    if task is None:
        return f"The share right over the {len(report.tasks)} tasks."
    if report.axis == "load" and task in LEDGER_TASKS:
        return LEDGER_TASKS[task].asks
    known = all_scene_tasks().get(task) or all_tasks().get(task)
    if known and known.asks:
        return known.asks
    question = report.cases(task)[0]["question"]
    return f"For example: “{shortened(question, _QUESTION_CHARACTERS)}”"


def chance_by_load(report: Report, task: str | None) -> list[float]:
    by_load = grouped(report.runs[0].verdicts(task), "load")
    return [fmean(verdict["chance"] for verdict in group) for _, group in by_load]


def chance_rates(report: Report, task: str | None, loads: Sequence[int] | None = None) -> list[float]:
    """Lowest first: the grids of one task may differ. Empty if the set does not say.

    On ledgers, `loads` keeps only the rates of those loads.
    """
    cases, manifest = report.cases(task), report.manifest
    if report.axis == "load":
        by_load = zip(report.levels(task), chance_by_load(report, task), strict=True)
        return sorted(rate for load, rate in by_load if loads is None or load in loads)
    if all(case.get("chance") for case in cases):  # a user's own questions have 0, for an unknown rate
        return [fmean(case["chance"] for case in cases)]
    lengths = {case["length"] for case in cases}
    if not manifest.get("chance"):
        return []
    grids = zip(manifest["recipe"]["grid"], manifest["chance"], strict=True)
    rates = {rate for grid, rate in grids if grid["task"] == task and lengths & set(grid["lengths"])}
    return sorted(rate for rate in rates if rate is not None)


def chance_text(report: Report, task: str | None) -> str:
    rates = chance_rates(report, task)
    if not rates:
        return "The set gives no chance rate."
    if all(map(expects_no_answer, report.cases(task))):
        return "Always declining scores 100%, so read it beside the other tasks."
    return f"Chance:\N{NO-BREAK SPACE}{range_text(rates)}."


def range_text(shares: Sequence[float]) -> str:
    """The first and the last, or one of them if they read the same."""
    return " to ".join(dict.fromkeys(map(percent, [*shares[:1], *shares[-1:]])))


def expects_no_answer(case: AnswerLine) -> bool:
    return case["rule"] == "declines" or case["answers"] == [NONE]
