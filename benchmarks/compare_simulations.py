"""How often `hayrick compare` raises an alarm, on simulated models. docs/statistics.md has the results.

python benchmarks/compare_simulations.py [core] [paper] [suite] [gate] [--runs N]
"""

import argparse
import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import simulations
from simulations import CORE_LENGTHS, ESSAY_LENGTHS, NORMAL, TASKS, Model, falling, flat

from hayrick.media import MEDIA
from hayrick.scores.compare import compare
from hayrick.scores.paired import Pair
from hayrick.scores.parts import findings, parts_of
from hayrick.scores.scored import Scored
from hayrick.scores.verdicts import Hit, Verdict

TO_128K = CORE_LENGTHS[:7]
BASELINES = {"half": Model(flat(0.5)), "95%": Model(flat(0.95)), "falling": Model(falling(60_000, 1))}

Change = Callable[
    [float, str, int], float
]  # from the baseline's share right, a task and a length to the candidate's

CHANGES: dict[str, Change] = {
    "none": lambda share, task, length: share,
    "5 points": lambda share, task, length: share - 0.05,
    "guesses from 128K": lambda share, task, length: TASKS[task][0] if length >= 128_000 else share,
    "guesses on one task": lambda share, task, length: TASKS[task][0] if task == "nth" else share,
    "15 points from 32K": lambda share, task, length: share - 0.15 * (length >= 32_000),
}


@dataclass(frozen=True)
class Noise:
    """Parts of a case's variance. The rest is the question's difficulty, which is the same for both models."""

    scene: float = 0.2  # the scene's difficulty, the same for both
    run_case: float = 0.0  # drawn afresh for each run
    run_scene: float = 0.0  # the same, and shared by the scene's cases


NOISES = {
    "50%": Noise(run_case=0.5),
    "50%, a fifth by scene": Noise(run_case=0.4, run_scene=0.1),
    "all, a fifth by scene": Noise(scene=0, run_case=0.8, run_scene=0.2),
}


@dataclass(frozen=True)
class Trial:
    cases: list[Verdict]
    baseline: Model
    change: Change
    noise: Noise

    def shares(self) -> list[tuple[float, float]]:
        before = [self.baseline.share_right(case["task"], case["length"]) for case in self.cases]
        return [
            (share, max(1e-9, self.change(share, case["task"], case["length"])))
            for share, case in zip(before, self.cases, strict=True)
        ]

    def runs(self, count: int, seed: int = 0) -> Iterator[list[Pair]]:
        draw, noise = np.random.default_rng(seed), self.noise
        limits = np.vectorize(NORMAL.inv_cdf)(self.shares()).T
        names, haystack = np.unique([case["haystack"] for case in self.cases], return_inverse=True)
        if len(names) == 1:  # the truth is then that haystack's own
            noise = Noise(0, noise.run_case + noise.run_scene)
        of_question = math.sqrt(max(0, 1 - noise.scene - noise.run_case - noise.run_scene))
        places = [(case["id"], case["task"], case["length"], case["haystack"]) for case in self.cases]
        for _ in range(count):
            difficulty = draw.normal(0, math.sqrt(noise.scene), len(names))[haystack]
            difficulty += draw.normal(0, of_question, len(places))
            luck = draw.normal(0, math.sqrt(noise.run_scene), (2, len(names)))[:, haystack]
            luck += draw.normal(0, math.sqrt(noise.run_case), (2, len(places)))
            right = (difficulty + luck < limits).astype(float).T.tolist()
            yield [Pair(*place, *scores) for place, scores in zip(places, right, strict=True)]


@dataclass(frozen=True)
class Rates:
    alarms: float
    coverage: float
    onset: float  # the verdict names the very length at which the change starts


def rates(trial: Trial, runs: int, seed: int = 0) -> Rates:
    changes = [after - before for before, after in trial.shares()]
    changed = (case["length"] for case, change in zip(trial.cases, changes, strict=True) if change)
    truth, onset = fmean(changes), min(changed, default=None)
    alarms = covered = named = 0
    for pairs in trial.runs(runs, seed):
        parts = parts_of(pairs, pairs, has_scenes="scene" in pairs[0].haystack)
        worse, (low, high) = findings(parts, -1), parts[0].found["interval"]
        alarms += bool(worse)
        covered += low <= truth <= high
        named += bool(worse) and worse[0]["from_length"] == onset
    return Rates(alarms / runs, covered / runs, named / runs)


def print_core(runs: int) -> None:
    print("| change | noise | alarms, by baseline | coverage | right length named |")
    cases, seeds = simulations.core(TO_128K), iter(range(1000))
    for name, change in CHANGES.items():
        for label, noise in NOISES.items():
            count = runs // {"none": 1, "5 points": 2}.get(name, 8)
            found = [
                rates(Trial(cases, model, change, noise), count, next(seeds)) for model in BASELINES.values()
            ]
            print(
                f"| {name} | {label} | {', '.join(f'{each.alarms:.1%}' for each in found)} "
                f"| {fmean(each.coverage for each in found):.1%} | {fmean(each.onset for each in found):.1%} |",
                flush=True,
            )


def print_paper(runs: int) -> None:
    print("| set | change | alarms | coverage |")
    sets = {
        "essays": simulations.grid(ESSAY_LENGTHS, 11),
        "5 trials": simulations.grid(CORE_LENGTHS, 11, 5),
    }
    for name, cases in sets.items():
        for change in ("none", "5 points", "guesses from 128K"):
            trial = Trial(cases, BASELINES["95%"], CHANGES[change], NOISES["50%, a fifth by scene"])
            found = rates(trial, runs)
            print(f"| {name} | {change} | {found.alarms:.1%} | {found.coverage:.1%} |", flush=True)


def as_scored(name: str, pairs: list[Pair], side: str) -> Scored:
    return scored_of(
        name, [{**pair._asdict(), "status": "ok", "strict": getattr(pair, side)} for pair in pairs]
    )


def scored_of(name: str, verdicts: list[Verdict]) -> Scored:
    """With no more than `compare` reads."""
    cases = [
        each | {"rule": "exact", "scene": each["id"], "question": "", "answers": []} for each in verdicts
    ]
    summary = {"model": None, "settings": {}, "tokens": None, "warnings": [], "signature": name}
    manifest = {"name": name, "digest": name, "modality": "text", "unit": "tokens", "recipe": {}}
    return Scored(cases, {}, verdicts, summary, MEDIA["text"].scale({}), manifest)


def suite_alarms(cases: list[Verdict], changes: list[str], runs: int) -> float:
    """A set for each change."""
    streams = [
        Trial(cases, BASELINES["half"], CHANGES[change], NOISES["50%"]).runs(runs, seed)
        for seed, change in enumerate(changes)
    ]
    verdicts = []
    for sets in zip(*streams, strict=True):
        scored = [
            (as_scored(str(number), pairs, "baseline"), as_scored(str(number), pairs, "candidate"))
            for number, pairs in enumerate(sets)
        ]
        verdicts.append(compare(scored)["regression"])
    return fmean(verdicts)


def print_suite(runs: int) -> None:
    print("| four sets of 840 cases | alarms |")
    cases = simulations.core(TO_128K, ("lookup", "nth"))
    suites = {
        "no change": (["none"] * 4, runs // 2),
        "5 points in each": (["5 points"] * 4, runs // 8),
        "one guesses from 128K": (["guesses from 128K", *["none"] * 3], runs // 8),
    }
    for name, (changes, count) in suites.items():
        print(f"| {name} | {suite_alarms(cases, changes, count):.1%} |", flush=True)


GATE_LENGTHS = [1000 * 2**step for step in range(8)]
GATE_SCENES = GATE_QUESTIONS = 16


@dataclass(frozen=True)
class Fault:
    loss: Callable[[int, float], float]
    """The mean loss in nats, by length and depth."""
    noise: float = 0.125
    """The standard deviation of a scene's mean change, in nats, as measured for a q8_0 cache."""


FAULTS = {
    "none": Fault(lambda length, depth: 0),
    "none, with the noise of q4_0": Fault(lambda length, depth: 0, noise=0.55),
    "0.05 nats": Fault(lambda length, depth: 0.05),
    "0.2 nats": Fault(lambda length, depth: 0.2),
    "0.31 nats, noisy": Fault(lambda length, depth: 0.31, noise=0.55),
    "0.62 nats, noisy": Fault(lambda length, depth: 0.62, noise=0.55),
    "0.5 nats at 128K": Fault(lambda length, depth: 0.5 * (length == 128_000)),
    "0.5 nats at depths 40-60%": Fault(lambda length, depth: 0.5 * (40 <= depth < 60)),
    "1 nat at 128K, depths 0-20%": Fault(lambda length, depth: 1.0 * (length == 128_000 and depth < 20)),
}


def gate_runs(lengths: list[int], fault: Fault, draw: np.random.Generator) -> tuple[Scored, Scored]:
    """A quarter of the noise's variance is the scene's. The rest is each case's, from Student's t with 3 degrees."""
    runs: tuple[list[Verdict], list[Verdict]] = [], []
    for scene, length in enumerate(np.repeat(lengths, GATE_SCENES).tolist()):
        depths = draw.uniform(0, 100, GATE_QUESTIONS).tolist()
        logprobs = -draw.gamma(0.4, 2.5, GATE_QUESTIONS)
        noise = draw.normal(0, 0.5) + draw.standard_t(3, GATE_QUESTIONS) * math.sqrt(GATE_QUESTIONS) / 2
        change = fault.noise * noise - [fault.loss(length, depth) for depth in depths]
        # Each run takes the changes that go against it, so that no log-probability is above 0.
        for run, own in zip(runs, (-change, change), strict=True):
            for number, logprob in enumerate((logprobs + np.minimum(own, 0)).tolist()):
                right = float(logprob > -2)
                place = {"id": f"{scene}-{number}", "task": "recall", "length": length, "scene": scene}
                reply = {"status": "ok", "strict": right, "logprob": logprob}
                run.append(
                    {**place, **reply, "haystack": scene, "hits": [Hit(depths[number], 0, right, right)]}
                )
    return scored_of("gate", runs[0]), scored_of("gate", runs[1])


def gate_verdicts(lengths: list[int], fault: Fault, runs: int, seed: int = 0) -> Counter[str]:
    draw = np.random.default_rng(seed)
    return Counter(compare([gate_runs(lengths, fault, draw)])["verdict"] for _ in range(runs))


def print_gate(runs: int) -> None:
    print("| loss | to | runs | regression | inconclusive | pass |")
    for seed, (name, fault) in enumerate(FAULTS.items()):
        for lengths in [GATE_LENGTHS] if "128K" in name else [GATE_LENGTHS[:1], GATE_LENGTHS]:
            count = runs if len(lengths) == 1 else runs // (2 if name.startswith("none") else 10)
            found = gate_verdicts(lengths, fault, count, seed)
            shares = " | ".join(
                f"{found[each] / count:.1%}" for each in ("regression", "inconclusive", "pass")
            )
            print(f"| {name} | {lengths[-1]:,} | {count} | {shares} |", flush=True)


def main() -> None:
    tables = {"core": print_core, "paper": print_paper, "suite": print_suite, "gate": print_gate}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(tables))
    parser.add_argument("--runs", type=int, default=400)
    options = parser.parse_args()
    for name in options.tables:
        tables[name](options.runs)
        print()


if __name__ == "__main__":
    main()
