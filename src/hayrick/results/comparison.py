"""A comparison, as JSON and in words. Every difference is the candidate's share right less the baseline's."""

import math
from typing import Any, Literal, TypedDict

from hayrick._util.strings import plural
from hayrick.results.makers import ScoreWarning, Tokens
from hayrick.results.paired import Difference, confidence_text, direction, points_text
from hayrick.results.summary_text import SETTINGS_SHOWN, model_text, printable, setting_text, warning_lines

Verdict = Literal["regression", "inconclusive", "pass"]
_NO_DIFFERENCE = "Neither is shown to be better"
_LAST_LINES = {"regression": "REGRESSION", "inconclusive": "INCONCLUSIVE", "pass": "PASS: no regression"}
_COUNT_NAMES = {
    "wins": "won",
    "losses": "lost",
    "newly_refused": "of those newly refused",
    "newly_answered": "newly answered",
    "missing": "missing from the candidate",
    "error": "failed in the candidate",
    "not_in_baseline": "left out, as the baseline lacks them",
    "failed_in_baseline": "left out, as the baseline failed on them",
    "failed_in_both": "left out, as the baseline failed and the candidate has no answer",
    "answered_by_neither": "left out, as neither answered",
}


class Totals(TypedDict):
    """A `Difference`, whose figures are None if no case could be paired."""

    cases: int
    baseline: float | None
    candidate: float | None
    difference: float | None
    interval: list[float] | None
    confidence: float | None
    p_value: float | None
    few_haystacks: bool


class Outcome(Totals):
    verdict: Verdict
    regression: bool
    sentence: str
    doubts: list[str]
    """What stands in the way of a pass, other than a regression."""
    loss_ruled_out: float | None
    """In a pass, the candidate has lost no more than this share of the cases."""


class LengthDifference(Difference):
    length: int


class Finding(Difference):
    """A part of a set on which the two differ beyond chance."""

    task: str | None
    from_length: int
    to_length: int
    that_length_only: bool


class PairCounts(TypedDict):
    wins: int
    losses: int
    """With every new refusal."""
    newly_refused: int
    newly_answered: int
    missing: int
    """Of the cases that the baseline answered, those for which the candidate has no line."""
    error: int
    not_in_baseline: int
    """Of the cases that the candidate answered, those for which the baseline has no line."""
    failed_in_baseline: int
    failed_in_both: int
    """Errors of the baseline that the candidate did not answer."""
    answered_by_neither: int


class Side(TypedDict):
    model: str | None
    settings: dict[str, Any]
    tokens: "Tokens | None"
    warnings: "list[ScoreWarning]"
    signature: str


class Sides(TypedDict):
    baseline: Side
    candidate: Side | None


class SetComparison(Outcome):
    unit: str
    worse: list[Finding]
    """The one that fits best is first."""
    better: list[Finding]
    refused_lengths: list[int]
    """Where the baseline answered, and the candidate only refused."""
    readable: Difference | None
    """In the share of replies that give an answer, right or wrong. None where the set's rule cannot tell."""
    find_length: bool
    """A run's cases were chosen by `--find-length`, so the two cannot be compared."""
    counts: PairCounts
    by_length: list[LengthDifference]
    by_task: dict[str, Difference]
    models: Sides
    settings_that_differ: dict[str, list[object]]
    """By dotted name: the baseline's value, then the candidate's."""


class Comparison(Outcome):
    sets: dict[str, SetComparison]
    skipped: dict[str, str]
    """The reason, by set."""


def set_sentence(result: SetComparison) -> str:
    clauses = _clauses(result)
    return _sentence(f"The candidate {_joined(clauses)}" if clauses else _NO_DIFFERENCE, result)


def suite_sentence(result: Comparison, sign: int) -> str:
    """`sign` is the direction of all the cases together."""
    sets = result["sets"]
    if len(sets) == 1:
        clauses = _clauses(next(iter(sets.values())))
        return _sentence(f"The candidate {_joined(clauses)}" if clauses else _NO_DIFFERENCE, result)
    parts = [
        f"on {printable(name)} it {_joined(clauses)}"
        for name, each in sets.items()
        if (clauses := _clauses(each))
    ]
    if sign < 0:
        verdict = "The candidate is worse"
    elif result["regression"]:
        verdict = "The candidate does not pass"
    elif sign > 0:
        verdict = "The candidate is better"
    else:
        verdict = "The candidate is better in part" if parts else _NO_DIFFERENCE
    return _sentence(f"{verdict}: {'; '.join(parts)}" if parts else verdict, result)


def comparison_lines(comparison: Comparison) -> list[str]:
    lines = []
    for name, result in comparison["sets"].items():
        lines += [
            printable(name),
            *_model_lines(result),
            *_table_lines(result),
            _counts(result["counts"]),
        ]
        if len(comparison["sets"]) > 1:
            lines.append(result["sentence"])
        lines.append("")
    lines += [f"skipped {printable(name)}: {reason}" for name, reason in comparison["skipped"].items()]
    return [*lines, comparison["sentence"], _LAST_LINES[comparison["verdict"]]]


def _clauses(result: SetComparison) -> list[str]:
    counts, unit, clauses = result["counts"], result["unit"], []
    if result["find_length"]:
        return []
    if lacking := counts["missing"] + counts["error"]:
        clauses.append(f"lacks {plural(lacking, 'case')} that the baseline has, so it cannot pass")
    if result["worse"]:
        clauses.append(f"is worse {_where(result['worse'][0], unit)}")
    if refused := result["refused_lengths"]:
        span = f"{refused[0]:,}" if len(refused) == 1 else f"{refused[0]:,} to {refused[-1]:,}"
        clauses.append(f"newly refuses {span} {unit}")
    if (readable := result["readable"]) and direction(readable) < 0:
        shares = f"{1 - readable['candidate']:.1%} against {1 - readable['baseline']:.1%}"
        clauses.append(f"gives more unreadable replies ({shares})")
    if result["better"]:
        clauses.append(f"is better {_where(result['better'][0], unit)}")
    return clauses


def _where(finding: Finding, unit: str) -> str:
    task = f" on {printable(finding['task'])}" if finding["task"] else ""
    start, end = finding["from_length"], finding["to_length"]
    reach = f"at {end:,}" if start == end else f"from {start:,} to {end:,}"
    return f"by {100 * abs(finding['difference']):.1f} points{task} {reach} {unit}"


def _joined(clauses: list[str]) -> str:
    return ", and ".join(clauses)


def _sentence(verdict: str, outcome: Outcome) -> str:
    if outcome["difference"] is not None and outcome["interval"] is not None:
        points = points_text(outcome["difference"], outcome["interval"])
        verdict += f"; over {plural(outcome['cases'], 'paired case')} the difference is {points} points"
    if outcome["verdict"] == "inconclusive":
        cause = f"The comparison is inconclusive: {'; '.join(outcome['doubts'])}."
        return f"{cause} {verdict}." if outcome["cases"] else cause
    if (loss := outcome["loss_ruled_out"]) is None:
        return f"{verdict}."
    size = f"A loss of more than {math.ceil(1000 * loss) / 10:.1f} points" if loss else "Any overall loss"
    return f"{verdict}. {size} is ruled out."


def _model_lines(result: SetComparison) -> list[str]:
    models = result["models"]
    lines = [*_side_lines("baseline", models["baseline"]), *_side_lines("candidate", models["candidate"])]
    differing = list(result["settings_that_differ"].items())
    for name, values in differing[:SETTINGS_SHOWN]:
        before, after = ("not set" if value is None else setting_text(value) for value in values)
        lines.append(f"differs:   {printable(name)} was {before}, and is {after}")
    return lines


def _side_lines(role: str, side: Side | None) -> list[str]:
    label = f"{role}:".ljust(11)
    if side is None:
        return [f"{label}no predictions"]
    details = [printable(side["signature"]), *warning_lines(side["warnings"])]
    return [label + model_text(side["model"], side["settings"]), *(" " * 11 + line for line in details)]


def _table_lines(result: SetComparison) -> list[str]:
    rows: dict[str, Difference] = {f"{row['length']:,} {result['unit']}": row for row in result["by_length"]}
    if not rows:
        return []
    if len(result["by_task"]) > 1:
        rows |= {printable(task): row for task, row in result["by_task"].items()}
    lines = [f"{'':<20}{'cases':>7}{'baseline':>10}{'candidate':>11}  difference in points [interval]"]
    for label, row in rows.items():
        shares = f"{row['cases']:>7,}{row['baseline']:>10.1%}{row['candidate']:>11.1%}"
        star = " *" if row["few_haystacks"] else ""
        lines.append(f"{label:<20}{shares}  {points_text(row['difference'], row['interval'])}{star}")
    lines.append(
        f"the interval over all cases is at {confidence_text(result['confidence'] or 0)}, and these are wider, "
        "since each row is a further test"
    )
    if result["counts"]["newly_refused"] or result["counts"]["newly_answered"]:
        lines.append("a case that was too long for one run counts as its guess")
    if any(row["few_haystacks"] for row in rows.values()):
        lines.append("* these cases lie on few haystacks, so the result holds for those haystacks only")
    return lines


def _counts(counts: PairCounts) -> str:
    shown = {name: count for name, count in counts.items() if count or name in ("wins", "losses")}
    return "cases: " + ", ".join(f"{count:,} {_COUNT_NAMES[name]}" for name, count in shown.items())
