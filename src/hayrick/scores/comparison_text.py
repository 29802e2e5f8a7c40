"""A comparison's tables, and all else that `hayrick compare` prints."""

from typing import Final

from hayrick._util.strings import plural
from hayrick.scores.compare_logprobs import MOST_NATS
from hayrick.scores.comparison import (
    Breakdown,
    CapacityComparison,
    CapacityRow,
    Comparison,
    PairCounts,
    SetComparison,
    Side,
)
from hayrick.scores.comparison_sentences import nats_text, ratio_text
from hayrick.scores.paired import Difference, confidence_text, points_text
from hayrick.scores.summary import Capacity
from hayrick.scores.summary_text import (
    SETTINGS_SHOWN,
    aligned,
    model_text,
    printable,
    setting_text,
    warning_lines,
)
from hayrick_scoring.capacity import BOUNDS, budget_text

_ROLES: Final = ("baseline", "candidate")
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


def comparison_lines(comparison: Comparison) -> list[str]:
    lines = []
    for name, result in comparison["sets"].items():
        lines += [
            printable(name),
            *_model_lines(result),
            *(_capacity_lines(result["capacity"]) if result["capacity"] else _table_lines(result)),
            _counts(result["counts"]),
        ]
        if len(comparison["sets"]) > 1:
            lines.append(result["sentence"])
        lines.append("")
    lines += [f"skipped {printable(name)}: {reason}" for name, reason in comparison["skipped"].items()]
    return [*lines, comparison["sentence"], _LAST_LINES[comparison["verdict"]]]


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


def _rows(parts: Breakdown, unit: str) -> dict[str, Difference]:
    rows: dict[str, Difference] = {f"{row['length']:,} {unit}": row for row in parts["by_length"]}
    if len(parts["by_task"]) > 1:
        rows |= {printable(task): row for task, row in parts["by_task"].items()}
    return rows | {"depths {}-{}%".format(*row["depths"]): row for row in parts["by_depth"]}


def _table_lines(result: SetComparison) -> list[str]:
    rows, logprob = _rows(result, result["unit"]), result["logprob"]
    if not rows:
        return []
    in_nats = _rows(logprob, result["unit"]) if logprob else {}
    heading = f"{'':<20}{'cases':>7}{'baseline':>10}{'candidate':>11}  difference in points [interval]"
    lines = [heading + ("  log-probability, in nats" if logprob else "")]
    for label, row in rows.items():
        shares = f"{row['cases']:>7,}{row['baseline']:>10.1%}{row['candidate']:>11.1%}"
        star = " *" if row["few_haystacks"] else ""
        line = f"{label:<20}{shares}  {points_text(row['difference'], row['interval'])}{star}"
        lines.append(f"{line:<{len(heading)}}  {nats_text(in_nats[label])}" if label in in_nats else line)
    confidence = confidence_text(result["confidence"] or 0)
    if logprob:
        confidence = f"{confidence_text(logprob['confidence'])} in nats and {confidence} in points"
    lines.append(
        f"the interval over all cases is at {confidence}, and these are wider, since each row is a further test"
    )
    if logprob and (reach := logprob["within_reach"]):
        lines.append(
            f"on the {plural(reach['cases'], 'case')} that either run got right: {nats_text(reach)} nats"
        )
    if logprob and logprob["capped"]:
        lines.append(
            f"a case's change counts for at most {MOST_NATS:g} nats, and {logprob['capped']:,} had more"
        )
    if result["counts"]["newly_refused"] or result["counts"]["newly_answered"]:
        lines.append("a case that was too long for one run counts as its guess")
    if any(row["few_haystacks"] for row in rows.values()):
        lines.append("* these cases lie on few haystacks, so the result holds for those haystacks only")
    return lines


def _capacity_lines(capacity: CapacityComparison) -> list[str]:
    rows: dict[str, CapacityRow] = {printable(task): row for task, row in capacity["by_task"].items()}
    if len(rows) > 1:
        rows["all tasks"] = capacity
    table = [["capacity, in statements", "baseline [95%]", "candidate [95%]", "ratio [interval]"]]
    for label, row in rows.items():
        figures = [_capacity_text(row[role], capacity["lowest_load"]) for role in _ROLES]
        table.append([label, *figures, ratio_text(row["ratio"]) if row["ratio"] else "none"])
    lines = aligned(table, str.ljust)
    if capacity["ratio"] and len(rows) > 1:
        lines.append(
            f"the ratio's interval over all tasks is at {confidence_text(capacity['ratio']['confidence'])}, "
            "and a task's is wider, since each is a further test"
        )
    for role in _ROLES:
        limits = {figure["limited_by"] for row in rows.values() if (figure := row[role])}
        lines += [f'the {role} has "at least" where {BOUNDS[name]}' for name in BOUNDS if name in limits]
    lines += [f"{role}'s {budget_text(budget)}" for role, budget in capacity["budgets"].items()]
    return [*lines, "a load above the end of a climb counts as guesses, and is in none of these counts"]


def _capacity_text(capacity: Capacity | None, lowest: int) -> str:
    if capacity is None:
        return "none"
    if capacity["limited_by"] == "floor":
        return f"under {lowest:,}"
    text = "{statements:,} [{interval[0]:,}, {interval[1]:,}]".format_map(capacity)
    return f"at least {text}" if capacity["limited_by"] else text


def _counts(counts: PairCounts) -> str:
    shown = {name: count for name, count in counts.items() if count or name in ("wins", "losses")}
    return "cases: " + ", ".join(f"{count:,} {_COUNT_NAMES[name]}" for name, count in shown.items())
