"""What `run --find-length` finds and costs, on simulated models. docs/statistics.md has the results.

python benchmarks/search_simulations.py [core-text] [essays] [--runs N]
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean, median

import simulations
from simulations import CORE_LENGTHS, ESSAY_LENGTHS, Model, falling, flat, step

from hayrick.runner.length_search import LengthSearch
from hayrick.scores import DEFAULT_THRESHOLD
from hayrick.scores.effective_length import EffectiveLength, effective_length
from hayrick.scores.verdicts import Verdict
from hayrick.store.answers import AnswerLine

SETS = {
    "core-text": lambda: simulations.core(CORE_LENGTHS),
    "essays": lambda: simulations.grid(ESSAY_LENGTHS, 11),
}
SHAPES = {"steep": lambda at: falling(at, 0.5), "slow": lambda at: falling(at, 2), "step": step}
TRUE_LENGTHS = (8_000, 32_000, 128_000, 512_000)
PLACINGS = 4


@dataclass(frozen=True)
class Search:
    found: EffectiveLength
    by_whole_grid: int
    """The length that all the cases of the same run give, or 0."""
    sent: float
    read: float
    """Both are shares of the whole grid's tokens."""


def answer_lines(cases: list[Verdict]) -> list[AnswerLine]:
    base = simulations.base_of(cases)
    lines = [{key: case[key] for key in ("id", "task", "length", "depth")} | {"trial": 0} for case in cases]
    if base:
        for line, case in zip(lines, cases, strict=True):
            line |= {"context": case["haystack"], "tiers": {}, "base_length": base}
    return lines


def searches(cases: list[Verdict], model: Model, runs: int, skip: int = 0) -> Iterator[Search]:
    """`skip` passes over the first runs, so that models need not share their luck."""
    lines, base = answer_lines(cases), simulations.base_of(cases)
    readings = {case["id"]: (case["haystack"] if base else case["id"], case["length"]) for case in cases}

    def tokens(ids):
        lengths = [readings[case_id][1] for case_id in ids]
        return sum(lengths), sum(length for _, length in {readings[case_id] for case_id in ids})

    all_sent, all_read = tokens(readings)
    for number, run in enumerate(model.runs(cases, skip + runs)):
        if number < skip:
            continue
        search, replies, asked = LengthSearch(lines, 1), {case["id"]: case for case in run}, {}
        while ids := search.next_round(asked):
            asked |= {case_id: replies[case_id] for case_id in ids}
        unasked = {case["length"]: case for case in run if case["id"] not in asked}
        missing = [{key: case[key] for key in ("task", "length", "chance")} for case in unasked.values()]
        found = effective_length([*asked.values(), *missing], base_length=base)
        whole = effective_length(run, base_length=base)["length"] or 0
        sent, read = tokens(asked)
        yield Search(found, whole, sent / all_sent, read / all_read)


def model_crossing_at(cases: list[Verdict], shape: str, crossing: float) -> Model:
    ends = [cases[0]["length"], 10**9]
    tasks = sorted({case["task"] for case in cases})
    base = simulations.base_of(cases)
    for _ in range(30):
        middle = (ends[0] * ends[1]) ** 0.5
        model = Model(SHAPES[shape](middle))
        at_base, there = (fmean(model.share_right(task, n) for task in tasks) for n in (base or 1, crossing))
        ends[there >= DEFAULT_THRESHOLD * (at_base if base else 1)] = middle
    return model


def searches_near(cases: list[Verdict], shape: str, truth: int, runs: int) -> list[Search]:
    """Over models whose longest passing length is `truth`, and which cross the threshold at even steps beyond it."""
    each = runs // PLACINGS
    crossings = [truth * 2 ** ((placing + 0.5) / PLACINGS) for placing in range(PLACINGS)]
    models = [model_crossing_at(cases, shape, crossing) for crossing in crossings]
    return [run for number, model in enumerate(models) for run in searches(cases, model, each, number * each)]


def share_within_2x(lengths: list[int], truth: int) -> float:
    return fmean(truth / 2 <= length <= truth * 2 for length in lengths)


def print_table(name: str, runs: int) -> None:
    cases = SETS[name]()
    print(
        f"| {name} | truth | within 2x | by the whole grid | interval holds | median tokens | most tokens |"
    )
    for shape in SHAPES:
        for truth in TRUE_LENGTHS:
            found = searches_near(cases, shape, truth, runs)
            near = share_within_2x([run.found["length"] or 0 for run in found], truth)
            whole = share_within_2x([run.by_whole_grid for run in found], truth)
            intervals = [run.found["interval"] or [0, None] for run in found]
            holds = fmean(low <= truth and (high is None or truth < high) for low, high in intervals)
            print(
                f"| {shape} | {truth:,} | {near:.1%} | {whole:.1%} | {holds:.1%} | {costs(found)} |",
                flush=True,
            )
    found = list(searches(cases, Model(flat(0.95)), runs))
    longest = cases[-1]["length"]
    near = share_within_2x([run.found["length"] or 0 for run in found], longest)
    whole = share_within_2x([run.by_whole_grid for run in found], longest)
    print(f"| never falls | {longest:,} | {near:.1%} | {whole:.1%} | | {costs(found)} |")


def costs(found: list[Search]) -> str:
    shares = [max(run.sent, run.read) for run in found]
    return f"{median(shares):.1%} | {max(shares):.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(SETS))
    parser.add_argument("--runs", type=int, default=200)
    options = parser.parse_args()
    for name in options.sets:
        print_table(name, options.runs)


if __name__ == "__main__":
    main()
