"""A comparison's conclusion, in words."""

import math
from collections.abc import Iterator
from typing import Literal

from hayrick._util.strings import plural
from hayrick.scores.capacity_ratio import CapacityRatio
from hayrick.scores.comparison import CapacityComparison, Finding, Outcome, SetComparison
from hayrick.scores.paired import Difference, direction, points_text, rounded_end
from hayrick.scores.summary_text import printable

_NO_DIFFERENCE = "Neither is shown to be better"


def set_sentence(result: SetComparison) -> str:
    clauses, logprob = _clauses(result), result["logprob"]
    if not clauses and logprob and direction(logprob):
        return _sentence(f"The change is within the tolerance of {logprob['tolerance']:g} nats", result)
    return _sentence(f"The candidate {_joined(clauses)}" if clauses else _NO_DIFFERENCE, result)


def suite_sentence(result: Outcome, sets: dict[str, SetComparison], sign: int) -> str:
    """`sign` is the direction of all the cases together."""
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
    sentences = [_sentence(f"{verdict}: {'; '.join(parts)}" if parts else verdict, result)]
    for name, each in sets.items():
        if result["verdict"] == "pass" and (each["capacity"] or each["logprob"]):
            sentences.append(f"On {printable(name)}: {_ruled_out(each)}")
    return " ".join(sentences)


def nats_text(found: Difference) -> str:
    low, high = (rounded_end(end, 2, "+") for end in found["interval"])
    return f"{found['difference']:+z.2f} [{low}, {high}]"


def ratio_text(found: CapacityRatio) -> str:
    low, high = ratio_ends(found)
    return f"{_times(found['ratio'])} [{low}, {high}]{_loads_text(found)}"


def ratio_ends(found: CapacityRatio) -> list[str]:
    """An end is never rounded to 1, which would hide the side that it lies on."""
    return [f"{end:.4f}" if abs(end - 1) < 0.005 else _times(end) for end in found["interval"]]


def _loads_text(found: CapacityRatio) -> str:
    return f" on loads up to {found['to_load']:,}" if found["to_load"] else ""


def _times(ratio: float) -> str:
    return f"{ratio:,.2f}" if ratio >= 0.1 else f"{ratio:.2g}"


def _clauses(result: SetComparison) -> list[str]:
    counts, unit, clauses = result["counts"], result["unit"], []
    if result["find_length"]:
        return []
    if lacking := counts["missing"] + counts["error"]:
        clauses.append(f"lacks {plural(lacking, 'case')} that the baseline has, so it cannot pass")
    if worse := _change(result, "worse"):
        clauses.append(f"is worse {worse}")
    if refused := result["refused_lengths"]:
        span = f"{refused[0]:,}" if len(refused) == 1 else f"{refused[0]:,} to {refused[-1]:,}"
        clauses.append(f"newly refuses {span} {unit}")
    if (readable := result["readable"]) and direction(readable) < 0:
        shares = f"{1 - readable['candidate']:.1%} against {1 - readable['baseline']:.1%}"
        clauses.append(f"gives more unreadable replies ({shares})")
    if better := _change(result, "better"):
        clauses.append(f"is better {better}")
    return clauses


def _change(result: SetComparison, way: Literal["worse", "better"]) -> str | None:
    if (capacity := result["capacity"]) and capacity[way]:
        first = capacity[way][0]
        where = f"on {printable(first['task'])}" if first["task"] else "over all tasks"
        return f"{where}, with {_times(first['ratio'])} times the capacity{_loads_text(first)}"
    if (logprob := result["logprob"]) and logprob[way]:
        finding = logprob[way][0]
        reach = logprob["within_reach"]
        cases = " on what either run got right," if reach and reach[way] else ""
        return f"by {abs(finding['difference']):.2f} nats{cases}{_where(finding, result, way)}"
    if result[way]:
        finding = result[way][0]
        return f"by {100 * abs(finding['difference']):.1f} points{_where(finding, result, way)}"
    return None


def _where(finding: Finding, result: SetComparison, way: str) -> str:
    task = f" on {printable(finding['task'])}" if finding["task"] else ""
    start, end = finding["from_length"], finding["to_length"]
    reach = f"at {end:,}" if start == end else f"from {start:,} to {end:,}"
    depths = ", where no depth stands out" if result["by_depth"] and way == "worse" else ""
    if finding["depths"]:
        depths = ", at depths " + " and ".join(f"{low}-{high}%" for low, high in finding["depths"])
    return f"{task} {reach} {result['unit']}{depths}"


def _joined(clauses: list[str]) -> str:
    return ", and ".join(clauses)


def _sentence(verdict: str, outcome: Outcome) -> str:
    figures = "".join(f"; {each}" for each in _figures(outcome))
    if outcome["verdict"] == "inconclusive":
        cause = f"The comparison is inconclusive: {'; '.join(outcome['doubts'])}."
        return f"{cause} {verdict}{figures}." if figures else cause
    return f"{verdict}{figures}. {_ruled_out(outcome)}".rstrip()


def _figures(outcome: Outcome) -> Iterator[str]:
    if (capacity := outcome["capacity"]) and capacity["ratio"]:
        yield f"the ratio of the capacities is {ratio_text(capacity['ratio'])}"
    if outcome["difference"] is not None and outcome["interval"] is not None:
        change = f"{points_text(outcome['difference'], outcome['interval'])} points"
        if outcome["logprob"]:
            change = f"{nats_text(outcome['logprob'])} nats, and {change}"
        yield f"over {plural(outcome['cases'], 'paired case')} the difference is {change}"


def _ruled_out(outcome: Outcome) -> str:
    """Sizes are rounded up, so that they stay true."""
    logprob, capacity = outcome["logprob"], outcome["capacity"]
    if capacity and (loss := capacity["loss_ruled_out"]) is not None:
        size, caveats = f"{math.ceil(100 * loss)}% of the capacity", "".join(_blind_spots(capacity))
    elif logprob and (loss := logprob["loss_ruled_out"]) is not None:
        size, caveats = f"{math.ceil(100 * loss) / 100:.2f} nats", ""
    elif (loss := outcome["loss_ruled_out"]) is not None:
        size, caveats = f"{math.ceil(1000 * loss) / 10:.1f} points", ""
    else:
        return ""
    subject = f"A loss of more than {size}" if loss else "Any overall loss"
    return f"{subject} is ruled out{caveats}."


def _blind_spots(capacity: CapacityComparison) -> Iterator[str]:
    if top := capacity["holds_to_load"]:
        yield f" on loads up to {top:,}, but a loss at higher loads may not show"
    baselines = {task: row["baseline"] for task, row in capacity["by_task"].items()}
    if at_floor := [task for task, figure in baselines.items() if figure and figure["limited_by"] == "floor"]:
        yield f". The baseline had nothing to lose on {printable(', '.join(at_floor))}"
