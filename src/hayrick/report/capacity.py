"""What opens a report on ledgers: which model has the higher capacity, and the table of capacities."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import permutations
from math import comb, sqrt

from hayrick.report.overview import Entry, Table
from hayrick.report.runs import Report, Run
from hayrick.report.verdict import odds_text, sureness
from hayrick.report.wording import (
    capacity_text,
    capacity_words,
    in_sentence,
    listed,
    tokens_per_reply,
    unscored_text,
)
from hayrick.scores.capacity_ratio import CapacityRatio, capacity_ratio, ratio_direction
from hayrick.scores.compare_capacity import climbed, compare_capacity
from hayrick.scores.comparison_sentences import ratio_ends
from hayrick.scores.paired import USUAL_LEVEL, confidence_text
from hayrick_scoring.capacity import BOUNDS, budget_of

_Ratios = dict[tuple[str, str], CapacityRatio]
"""The first model's capacity over the second's."""


def capacity_opening(label: str, report: Report, models: list[str]) -> tuple[list[str], Table]:
    """The verdict and the table. `models` are those of the whole report."""
    ratios = _ratios([run for run in report.runs if run.capacity(None)])

    def standing(run: Run) -> tuple[int, int]:
        # Runs that stopped early compare on the loads that both finished, which their capacities do not show.
        leads = sum(found["ratio"] > 1 for (name, _), found in ratios.items() if name == run.name)
        return leads, capacity["statements"] if (capacity := run.capacity(None)) else 0

    runs = sorted(report.runs, key=standing, reverse=True)
    rows = {run.name: _row(report, run) for run in runs}
    rows |= {model: {} for model in models if model not in rows}
    bounds = " ".join(_bounds(runs))
    return _verdict(label, runs, ratios) + ([bounds] if bounds else []), Table(label, rows)


def across_sets(runs: Mapping[str, Run]) -> list[str]:
    """For one model that has a capacity on each of several sets. `runs` are by the set's label."""
    figures = [f"{capacity_words(run, None)[0]} on {label}" for label, run in runs.items()]
    labels_by_bound = defaultdict(list)
    for label, run in runs.items():
        for bound in _bounds([run]):
            labels_by_bound[bound].append(label)
    reasons = [f"{bound} This holds on {listed(labels)}." for bound, labels in labels_by_bound.items()]
    name = in_sentence(next(iter(runs.values())).name)
    return [f"In statements, the capacity of {name} is {listed(figures)}.", *reasons]


def _ratios(runs: list[Run]) -> _Ratios:
    """The data choose which model is first, so every pair of models counts as a comparison."""
    ratios, comparisons = {}, comb(len(runs), 2)
    for run, other in permutations(runs, 2):
        verdicts = other.scored.verdicts, run.scored.verdicts
        found = capacity_ratio(*verdicts, run.scored.cases[0], level=USUAL_LEVEL / comparisons)
        assert found
        found["p_value"] = min(1.0, found["p_value"] * comparisons)
        ratios[run.name, other.name] = found
    return ratios


def _verdict(label: str, runs: list[Run], ratios: _Ratios) -> list[str]:
    ranked = [run for run in runs if run.capacity(None)]
    if not ranked:
        return [f"On {label}, no model has a capacity over all tasks."]
    first, *others = ranked
    name = in_sentence(first.name)
    if not others:
        return [f"On {label}, {name} has a capacity of {capacity_text(first, None, '95% interval ')}."]
    leads = {in_sentence(other.name): ratios[first.name, other.name] for other in others}
    close = [other for other, lead in leads.items() if ratio_direction(lead) <= 0]
    surely = sureness(lead["p_value"] for lead in leads.values())
    if close:
        claim = f"the capacities of {listed([name, *close])} are too close to tell apart"
    elif len(others) == 1:
        claim = f"{name} {surely} has a higher capacity than {next(iter(leads))}"
    else:
        claim = f"{name} {surely} has the highest capacity of the {len(ranked)} models"
    evidence = [_evidence(name, leads)]
    if exceptions := list(_exceptions(ranked, ratios)):
        evidence.append(f"Yet {'; and '.join(exceptions)}.")
    if len({budget_of(run.scored.verdicts)["reply_limit"] for run in ranked}) > 1:
        evidence.append("The reply limits differ, which may account for some of a difference.")
    return [f"On {label}, {claim}.", " ".join(evidence)]


def _exceptions(ranked: list[Run], ratios: _Ratios) -> Iterator[str]:
    """What `hayrick compare` finds on one task, or within the shorter window, that goes against the verdict."""
    first, *others = ranked
    for other in others:
        is_close = ratio_direction(ratios[first.name, other.name]) <= 0
        for better, worse in [(other, first), (first, other)] if is_close else [(other, first)]:
            runs = climbed(better.scored, worse.scored)
            if found := compare_capacity(runs, USUAL_LEVEL / comb(len(ranked), 2))[0]["worse"]:
                tasks = listed(list(dict.fromkeys(each["task"] or "all tasks" for each in found)))
                reach = found[0]["to_load"]
                within = f", up to a load of {reach:,}" if reach else ""
                yield f"{in_sentence(better.name)} is ahead of {in_sentence(worse.name)} on {tasks}{within}"


def _evidence(name: str, leads: dict[str, CapacityRatio]) -> str:
    parts = []
    for other, lead in leads.items():
        low, high = ratio_ends(lead)
        reach = f", on the loads up to {lead['to_load']:,}, where a run stopped" if lead["to_load"] else ""
        parts.append(f"{lead['ratio']:,.2f} times that of {other} ({low} to {high}{reach})")
    nearest = max(leads.values(), key=lambda lead: lead["p_value"])
    confidence = confidence_text(nearest["confidence"])
    text = f"The capacity of {name} is {listed(parts)}. "
    if len(leads) > 1:
        return f"{text}These are {confidence} intervals, widened for comparing {len(leads) + 1} models."
    odds = odds_text(nearest["p_value"], is_shown=bool(ratio_direction(nearest)))
    return f"{text}That is a {confidence} interval. Equal models would differ so much {odds}."


def _bounds(runs: list[Run]) -> Iterator[str]:
    lowest = runs[0].scored.cases[0]["loads"][0]
    capacities = {in_sentence(run.name): run.capacity(None) for run in runs}
    ranked = {name: capacity for name, capacity in capacities.items() if capacity}
    for name, capacity in ranked.items():
        if (limit := capacity["limited_by"]) == "floor":
            yield f"{name} is at chance on the lowest load of every task."
        elif limit:
            yield f"The capacity of {name} is only a lower bound: {BOUNDS[limit]}."
    if any(each["statements"] < lowest and each["limited_by"] != "floor" for each in ranked.values()):
        yield f"The lowest load is {lowest:,}, and guessing alone gets a capacity of about {lowest / sqrt(2):,.0f}."
    if unranked := [name for name in capacities if name not in ranked]:
        subject = f"{listed(unranked)} {'are' if len(unranked) > 1 else 'is'}"
        yield f"{subject} not ranked: some cases of the lowest load were not run, or ended in an error."
    if any(each["status"] == "too_long" for run in runs for each in run.scored.verdicts):
        yield "Refused ledgers count as guesses."


def _row(report: Report, run: Run) -> dict[str, Entry]:
    row = {
        task or "Capacity, over all tasks": Entry(*capacity_words(run, task), is_muted=not run.capacity(task))
        for task in (None, *report.tasks)
    }
    budget, mean = budget_of(run.scored.verdicts), tokens_per_reply(run.scored.verdicts)
    limit = budget["reply_limit"]
    row["Reply limit"] = Entry(f"{limit:,}", "tokens") if limit else Entry("the server's own", is_muted=True)
    row["Tokens written"] = (
        Entry("not counted", is_muted=True)
        if mean is None
        else Entry(f"{mean:,.0f}", f"a reply; {budget['tokens_written']:,} in all")
    )
    statuses = Counter(each["status"] for each in run.verdicts(None) if each["status"] != "not_needed")
    counts = "; ".join([f"{run.count_scored(None):,} scored", *unscored_text(statuses)])
    return row | {"Run": Entry("partial" if run.summary["coverage"]["partial"] else "finished", counts)}
