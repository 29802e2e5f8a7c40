"""How well `capacity` is measured, on simulated models. docs/capacity.md has the results.

python benchmarks/capacity_simulations.py [--runs N]
"""

import argparse
import math
import random
from collections.abc import Mapping
from statistics import fmean
from typing import NamedTuple

from hayrick.scores.capacity_ratio import ratio_direction
from hayrick.scores.compare_capacity import LARGE_LOSS, ratio_tests
from hayrick.scores.paired import USUAL_LEVEL
from hayrick_scoring.capacity import Climb, capacity_of, climb_of, doublings
from hayrick_scoring.intervals import grouped
from hayrick_scoring.records import Record

LOADS = [16 * 2**step for step in range(13)]
SCENES = 16
QUESTIONS = {"find": 2, "rank": 2, "total": 2, "mutual": 1, "balance": 1}
OFFSETS = {"find": 2.0, "rank": 0.5, "total": -0.5, "mutual": -0.7, "balance": -1.3}
"""Of each task's capacity from the model's, in doublings."""
SET = {"loads": LOADS, "cases_per_load": {task: SCENES * count for task, count in QUESTIONS.items()}}


class Curve(NamedTuple):
    width: float
    """The scale of a logistic fall, in doublings: the score goes from 73% to 27% over twice this."""
    scene_spread: float
    """The standard deviation of a scene's difficulty, in doublings. All its tasks share it."""


CURVES = {
    "a step": Curve(0.02, 0),
    "steep": Curve(0.25, 0),
    "steep, scenes differ": Curve(0.25, 0.7),
    "slow": Curve(1.0, 0),
    "slow, scenes differ": Curve(1.0, 0.7),
}


def chance_of(task: str, load: int) -> float:
    return min(0.34, (6 if task in ("rank", "total") else 2) / load)


def simulate(curve: Curve, log2_capacity: float, rng: random.Random) -> list[Record]:
    """A verdict for every case. The model guesses where it does not know."""
    verdicts = []
    for load in LOADS:
        for scene in range(SCENES):
            difficulty = math.log2(load) + rng.gauss(0, curve.scene_spread)
            for task, count in QUESTIONS.items():
                knows = (1 + math.tanh((log2_capacity + OFFSETS[task] - difficulty) / curve.width / 2)) / 2
                chance = chance_of(task, load)
                case = {"task": task, "load": load, "scene": scene, "chance": chance, "status": "ok"}
                for number in range(count):
                    right = rng.random() < knows + (1 - knows) * chance
                    verdicts.append({**case, "id": (scene, number), "strict": float(right), "readable": True})
    return verdicts


def climbs_of(verdicts: list[Record]) -> dict[str, Climb]:
    return {task: climb_of(SET, task, group) for task, group in grouped(verdicts, "task")}


def without_stopping(verdicts: list[Record]) -> float:
    """The mean log2 capacity from every load."""
    tasks = grouped(verdicts, "task")
    return fmean(
        doublings(Climb(16, [level for _, level in grouped(group, "load")], "set")) for _, group in tasks
    )


def interval_of(*climbs: Climb) -> list[int]:
    capacity = capacity_of(climbs)
    assert capacity
    return capacity["interval"]


def is_regression(baseline: Mapping[str, Climb], candidate: Mapping[str, Climb]) -> bool:
    return any(ratio_direction(each) < 0 for each in ratio_tests(baseline, candidate, USUAL_LEVEL)[2])


def ratio_interval(baseline: Mapping[str, Climb], candidate: Mapping[str, Climb]) -> list[float]:
    found = ratio_tests(baseline, candidate, USUAL_LEVEL)[0]
    assert found
    return found["interval"]


def measure(curve: Curve, runs: int, seed: int = 0) -> Mapping[str, float]:
    """Each run draws a model with a capacity from 512 to 2,048, its equal, and one with 1.5 times that.

    No two share a scene's difficulty, so pairing by scene gains nothing here.
    """
    rng = random.Random(seed)
    covered, tasks_covered, told_apart, moved = [], [], [], []
    compared, alarms, passed, ratio_covered = [], [], [], []
    for _ in range(runs):
        truth = rng.uniform(9, 11)
        verdicts = simulate(curve, truth, rng)
        climbs = climbs_of(verdicts)
        low, high = interval_of(*climbs.values())
        covered.append(low <= 2**truth <= high)
        for task, climb in climbs.items():
            task_low, task_high = interval_of(climb)
            tasks_covered.append(task_low <= 2 ** (truth + OFFSETS[task]) <= task_high)
        better = climbs_of(simulate(curve, truth + math.log2(1.5), rng))
        told_apart.append(interval_of(*better.values())[0] > high)
        equal = climbs_of(simulate(curve, truth, rng))
        compared.append(is_regression(better, climbs))
        alarms.append(is_regression(climbs, equal))
        passed.append(not alarms[-1] and ratio_interval(climbs, equal)[0] > 1 - LARGE_LOSS)
        least, most = ratio_interval(climbs, better)
        ratio_covered.append(least <= 1.5 <= most)
        moved.append(abs(2 ** (fmean(map(doublings, climbs.values())) - without_stopping(verdicts)) - 1))
    return {
        "covered": fmean(covered),
        "covered, by task": fmean(tasks_covered),
        "intervals apart": fmean(told_apart),
        "told apart by compare": fmean(compared),
        "false alarms": fmean(alarms),
        "equals pass": fmean(passed),
        "ratio covered": fmean(ratio_covered),
        "moved by stopping": fmean(moved),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    runs = parser.parse_args().runs
    for name, curve in CURVES.items():
        print(
            f"{name:<22}", *(f"{key}: {share:.1%}" for key, share in measure(curve, runs).items()), sep="  "
        )


if __name__ == "__main__":
    main()
