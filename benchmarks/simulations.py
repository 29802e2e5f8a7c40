"""How often the scorer's figures hold the truth, on simulated models. docs/statistics.md has the results.

python benchmarks/simulations.py [intervals] [lengths] [verdicts] [limits] [scenes] [--runs N]
"""

import argparse
import math
import random
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import NormalDist, fmean, stdev

from hayrick.scores import DEFAULT_THRESHOLD
from hayrick.scores.effective_length import EffectiveLength, effective_length
from hayrick.scores.summary import tier_counts
from hayrick.scores.tallies import mean_and_interval, observed
from hayrick.scores.verdicts import Verdict, judge
from hayrick_scoring.headline import headline
from hayrick_scoring.intervals import Z_FOR_95_PERCENT

NORMAL = NormalDist()
CORE_LENGTHS = [2000 * 2**step for step in range(9)] + [1_000_000]
ESSAY_LENGTHS = [1000, *CORE_LENGTHS, 2_000_000, 5_000_000, 10_000_000]
BASE = CORE_LENGTHS[0]
# A task's chance, and the power to which it raises the curve: the higher, the harder.
TASKS = {
    "lookup": (0.25, 0.5),
    "indirect": (0.05, 0.8),
    "nth": (0.3, 1.0),
    "swap": (0.15, 1.2),
    "walk": (0.0, 1.5),
    "tally": (0.25, 1.0),
    "needle": (0.0, 1.0),
}
CORE_TASKS = tuple(task for task in TASKS if task != "needle")

# ---- Models ----

Curve = Callable[[float], float]  # from a length to the share that the model knows


def flat(share: float) -> Curve:
    return lambda length: share


def falling(half_at: float, doublings: float) -> Curve:
    """A logistic fall from 95%, whose odds shrink by e over so many doublings."""
    return lambda length: 0.95 / (1 + math.exp(math.log2(length / half_at) / doublings))


def sloping(fall_per_doubling: float) -> Curve:
    return lambda length: 0.95 - fall_per_doubling * math.log2(length / BASE)


def step(at: float) -> Curve:
    return lambda length: 0.95 if length <= at else 0.1


CURVES = {"steep": falling(150_000, 0.5), "slow": falling(500_000, 2), "step": step(90_000)}


@dataclass(frozen=True)
class Model:
    """A case is right if its difficulty, a standard normal, is low enough for the curve to hold on average."""

    curve: Curve
    shared: float = (
        0.2  # the part of the difficulty's variance that is the haystack's; the rest is the question's
    )

    def share_right(self, task: str, length: float) -> float:
        chance, power = TASKS[task]
        return chance + (1 - chance) * self.curve(length) ** power

    def runs(self, cases: list[Verdict], count: int) -> Iterator[list[Verdict]]:
        """Each run overwrites the last one's verdicts."""
        draw = random.Random(0)
        limits = [NORMAL.inv_cdf(self.share_right(case["task"], case["length"])) for case in cases]
        haystacks = sorted({case["haystack"] for case in cases})
        shared = self.shared if len(haystacks) > 1 else 0  # the truth is then that haystack's own
        of_haystack, of_question = math.sqrt(shared), math.sqrt(1 - shared)
        for _ in range(count):
            difficulty = {haystack: draw.gauss(0, of_haystack) for haystack in haystacks}
            for case, limit in zip(cases, limits, strict=True):
                right = difficulty[case["haystack"]] + draw.gauss(0, of_question) < limit
                case["score"] = case["strict"] = float(right)
            yield cases


# ---- Sets ----


def blank_verdict(task: str, length: int, number: int, **place: int) -> Verdict:
    case = {"id": f"{task}-{length}-{place}-{number}", "task": task, "length": length, "depth": None, **place}
    return judge({**case, "rule": "exact", "chance": TASKS[task][0]}, None) | {"status": "ok"}


def core(lengths: list[int], tasks: tuple[str, ...] = CORE_TASKS, scenes: int = 30) -> list[Verdict]:
    return [
        blank_verdict(task, length, number, scene=scene)
        for length in lengths
        for scene in range(scenes)
        for task in tasks
        for number in range(2)
    ]


def grid(lengths: list[int], depths: int, trials: int = 1) -> list[Verdict]:
    return [
        blank_verdict("needle", length, depth, trial=trial)
        for length in lengths
        for trial in range(trials)
        for depth in range(depths)
    ]


def uneven_core() -> list[Verdict]:
    """As a search leaves it: most scenes at the base and near the fall."""
    scenes = [30, 2, 2, 5, 20, 30, 10, 2, 1]
    return [
        case
        for length, count in zip(CORE_LENGTHS, scenes, strict=False)
        for case in core([length], scenes=count)
    ]


# ---- Intervals ----


@dataclass(frozen=True)
class Quality:
    coverage: float
    width: float
    needed: float  # 3.92 standard deviations of the figure over the runs


def quality_of(figures: list[tuple[float, list[float]]], truth: float) -> Quality:
    return Quality(
        coverage=fmean(low <= truth <= high for _, (low, high) in figures),
        width=fmean(high - low for _, (low, high) in figures),
        needed=2 * Z_FOR_95_PERCENT * stdev(figure for figure, _ in figures),
    )


def share_quality(cases: list[Verdict], model: Model, runs: int) -> Quality:
    truth = fmean(model.share_right(case["task"], case["length"]) for case in cases)
    figures = [mean_and_interval(observed(run, "strict")) for run in model.runs(cases, runs)]
    return quality_of(figures, truth)


def headline_quality(cases: list[Verdict], model: Model, runs: int) -> Quality:
    truth = fmean(model.curve(case["length"]) ** TASKS[case["task"]][1] for case in cases)
    tier = tier_counts(cases, {"length": cases[-1]["length"], "cases": len(cases)})
    headlines = [headline(run, tier) for run in model.runs(cases, runs)]
    return quality_of([(each["score"], each["interval"]) for each in headlines], truth)


def interval_rows() -> dict[str, tuple[Callable[..., Quality], list[Verdict]]]:
    return {
        "core: headline, 32K": (headline_quality, core(CORE_LENGTHS[:5])),
        "core: headline, 1M": (headline_quality, core(CORE_LENGTHS)),
        "core: a task": (share_quality, core(CORE_LENGTHS, ("swap",))),
        "core: a length": (share_quality, core([BASE])),
        "core: a task at a length": (share_quality, core([BASE], ("swap",))),
        "essays: all": (share_quality, grid(ESSAY_LENGTHS, 11)),
        "essays: a length": (share_quality, grid([BASE], 11)),
        "essays: a depth": (share_quality, grid(ESSAY_LENGTHS, 1)),
        "essays-tasks: a task": (share_quality, grid([1000, 8000, 128_000, 1_000_000], 1, 3)),
        "essays-tasks: a length": (share_quality, grid([BASE], 1, 3)),
        "5 trials: all": (share_quality, grid(CORE_LENGTHS, 11, 5)),
        "5 trials: a length": (share_quality, grid([BASE], 11, 5)),
        "5 trials: a depth": (share_quality, grid(CORE_LENGTHS, 1, 5)),
        "2 trials: all": (share_quality, grid(CORE_LENGTHS, 11, 2)),
        "2 trials: a length": (share_quality, grid([BASE], 11, 2)),
    }


def interval_models(cases: list[Verdict]) -> dict[str, Model]:
    curves = {"50%": flat(0.5), "95%": flat(0.95)}
    curves |= CURVES if cases[0]["length"] != cases[-1]["length"] else {"20%": flat(0.2), "80%": flat(0.8)}
    return {
        f"{name}, {shared}": Model(curve, shared) for name, curve in curves.items() for shared in (0.2, 0.5)
    }


def print_intervals(runs: int) -> None:
    print("| interval | mean coverage | least coverage | mean width | most width |")
    for name, (measure, cases) in interval_rows().items():
        more = 3 if len(cases) < 400 else 1  # small sets are cheap
        found = {label: measure(cases, model, runs * more) for label, model in interval_models(cases).items()}
        coverages = {label: each.coverage for label, each in found.items()}
        widths = {label: each.width / each.needed for label, each in found.items()}
        least, most = min(coverages, key=coverages.get), max(widths, key=widths.get)
        print(
            f"| {name} | {fmean(coverages.values()):.1%} | {coverages[least]:.1%} ({least}) "
            f"| {fmean(widths.values()):.2f} | {widths[most]:.2f} ({most}) |"
        )


def print_scenes(runs: int) -> None:
    print("| scenes a length | a task at a length | a length | headline, 32K |")
    model = Model(flat(0.5))
    for scenes in (10, 30, 100, 300):
        found = [
            share_quality(core([BASE], ("swap",), scenes), model, runs // 20),
            share_quality(core([BASE], scenes=scenes), model, runs // 20),
            headline_quality(core(CORE_LENGTHS[:5], scenes=scenes), model, runs // 20),
        ]
        print(f"| {scenes} | " + " | ".join(f"±{50 * each.width:.1f}" for each in found) + " |")


# ---- Effective length ----


def base_of(cases: list[Verdict]) -> int | None:
    return None if cases[0]["task"] == "needle" else BASE


def true_crossing(cases: list[Verdict], model: Model) -> float:
    """The length, tested or not, at which the model falls under the threshold."""
    tasks = sorted({case["task"] for case in cases})

    def share(length: float) -> float:
        return fmean(model.share_right(task, length) for task in tasks)

    least = DEFAULT_THRESHOLD * (share(BASE) if base_of(cases) else 1)
    length = float(cases[0]["length"])
    while share(length * 1.001) >= least:
        length *= 1.001
    return length


def effective_lengths(cases: list[Verdict], model: Model, runs: int) -> list[EffectiveLength]:
    return [effective_length(run, base_length=base_of(cases)) for run in model.runs(cases, runs)]


@dataclass(frozen=True)
class LengthQuality:
    near_truth: float  # within a factor of 2 of the longest tested length that truly passes
    near_crossing: float
    coverage: float
    width: float  # in steps between tested lengths
    needed: float  # the steps that hold the middle 95% of the runs' lengths


def length_quality(cases: list[Verdict], model: Model, runs: int) -> LengthQuality:
    lengths = sorted({case["length"] for case in cases})
    crossing = true_crossing(cases, model)
    truth = max(length for length in lengths if length <= crossing)
    found = effective_lengths(cases, model, runs)
    given = sorted(each["length"] or 0 for each in found)
    intervals = [(each["interval"][0], each["interval"][1] or math.inf) for each in found]
    tail = runs // 40
    return LengthQuality(
        near_truth=fmean(truth / 2 <= length <= truth * 2 for length in given),
        near_crossing=fmean(crossing / 2 <= length <= crossing * 2 for length in given),
        coverage=fmean(low <= crossing < high for low, high in intervals),
        width=fmean(sum(low <= length < high for length in [0, *lengths]) for low, high in intervals),
        needed=sum(given[tail] <= length <= given[-1 - tail] for length in [0, *lengths]),
    )


def shifted_models(shape: str) -> list[Model]:
    """Four of one shape, because it matters how near the fall is to a tested length."""
    shifts = [2 ** (quarter / 4) for quarter in range(4)]
    curves = {
        "steep": [falling(150_000 * shift, 0.5) for shift in shifts],
        "slow": [falling(500_000 * shift, 2) for shift in shifts],
        "step": [step(70_000 * shift) for shift in shifts],
        "very slow": [sloping(fall) for fall in (0.035, 0.033, 0.031, 0.029)],
    }
    return [Model(curve) for curve in curves[shape]]


def print_lengths(runs: int) -> None:
    print("| set | curve | within 2x of the truth | of the crossing | coverage | steps wide | steps needed |")
    sets = {
        "core": (core(CORE_LENGTHS), [*CURVES, "very slow"]),
        "core, uneven": (uneven_core(), CURVES),
        "essays": (grid(ESSAY_LENGTHS, 11), CURVES),
    }
    for name, (cases, shapes) in sets.items():
        for shape in shapes:
            found = [length_quality(cases, model, runs // 4) for model in shifted_models(shape)]
            mean = {key: fmean(vars(each)[key] for each in found) for key in vars(found[0])}
            row = "{near_truth:.1%} | {near_crossing:.1%} | {coverage:.1%} | {width:.1f} | {needed:.1f}"
            print(f"| {name} | {shape} | {row.format_map(mean)} |")


def plateau(share_of_base: float) -> Model:
    """95% at the base, and then so much of the base's score at every length."""
    wanted = share_of_base * fmean(Model(flat(0.95)).share_right(task, BASE) for task in CORE_TASKS)
    known = 0.95
    while fmean(Model(flat(known)).share_right(task, BASE) for task in CORE_TASKS) > wanted:
        known -= 0.0001
    return Model(lambda length: 0.95 if length == BASE else known)


def plateau_coverage(cases: list[Verdict], model: Model, runs: int) -> float:
    """The hardest case for the interval: every length is only just above the threshold."""
    return fmean(each["interval"][1] is None for each in effective_lengths(cases, model, runs))


def verdict_shares(cases: list[Verdict], model: Model, runs: int) -> dict[str, float]:
    """How often each kind of answer is given."""
    kinds = Counter(
        each["reason"] or ("at least the longest" if each["at_least"] else "a shorter length")
        for each in effective_lengths(cases, model, runs)
    )
    return {kind: count / runs for kind, count in kinds.most_common()}


def print_verdicts(runs: int) -> None:
    essays = grid(ESSAY_LENGTHS, 11)
    print("essays, 95%:", verdict_shares(essays, Model(flat(0.95)), runs * 5))
    print("footage, 95%:", verdict_shares(grid(CORE_LENGTHS[:8], 5), Model(flat(0.95)), runs * 5))
    print("core, guessing:", verdict_shares(core(CORE_LENGTHS), Model(flat(1e-9)), runs // 2))


def print_limits(runs: int) -> None:
    essays = plateau_coverage(grid(ESSAY_LENGTHS, 11), Model(flat(0.851)), runs * 5)
    print(f"effective length just above the threshold, essays: coverage {essays:.1%}")
    whole = plateau_coverage(core(CORE_LENGTHS), plateau(0.851), runs)
    print(f"effective length just above the threshold, core: coverage {whole:.1%}")
    for share in (0.95, 0.99):
        for shared in (0.5, 0.9):
            model = Model(flat(share), shared)
            length = share_quality(core([BASE]), model, runs).coverage
            tier = headline_quality(core(CORE_LENGTHS[:5]), model, runs).coverage
            print(
                f"{share:.0%}, {shared}: coverage {length:.1%} for a length, {tier:.1%} for the 32K headline"
            )


def main() -> None:
    tables = {
        "intervals": print_intervals,
        "lengths": print_lengths,
        "verdicts": print_verdicts,
        "limits": print_limits,
        "scenes": print_scenes,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(tables))
    parser.add_argument("--runs", type=int, default=400)
    options = parser.parse_args()
    for name in options.tables:
        tables[name](options.runs)
        print()


if __name__ == "__main__":
    main()
