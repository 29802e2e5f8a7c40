"""The checks of `capacity`'s ledgers, which give the tables of docs/capacity-fairness.md."""

import math
import random
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from fairness.capacity_shortcuts import STATEMENT, Reading, after_retrieval, shortcuts
from fairness.measuring import MARGIN, Choices, Trials, over_chance, percent, table
from fairness.sets import build_variant, bundled_recipe, reply_with, strict_scores
from hayrick.tasks import ledger, ledger_tasks
from hayrick.tasks.ledger_payments import LARGEST_EASY_LOAD

RECIPE = "capacity/text"
SOLVED_SCENES = 2
SCENES_PER_SEED = {16: 500, 32: 500, 64: 500, 128: 500, 256: 500, 1024: 250, 4096: 60, 16384: 15}
"""By load."""
WHOLE_LEDGER_TASKS = ("mutual", "balance")
LOWEST_PROMISED_LOAD = 256
"""Below it, 20 sentences are much of a ledger, and its words are too few to be rare."""
STANDARD_ERRORS = 3.5
"""Allowed for the luck of a seed, since a run makes hundreds of comparisons."""


class Figures(NamedTuple):
    """Of one task at one load. Scores are shares of its questions."""

    questions: int
    chance: float
    solver: float
    shortcuts: dict[str, float]
    retrieval: float
    halves: dict[str, float]
    """How often each half of the ledger holds all of a question's targets."""


class Measured(NamedTuple):
    """One seed's results, by task."""

    chances: dict[str, list[float]]
    trials: Trials
    kept: dict[str, dict[str, list[bool]]]


ByLoad = dict[int, dict[str, Figures]]


def check(work: Path, seed: int) -> list[str]:
    """Prints the tables, and gives the targets that were missed."""
    print(f"The ledgers' seed is {seed}. Repeat it with --seed {seed}.", end="\n\n", flush=True)
    (grid,) = bundled_recipe(RECIPE)["grid"]
    solved = solver_scores(work, seed, grid["loads"])
    print(
        table(["task", "solver on whole prompts"], [[f"`{task}`", percent(solved[task])] for task in solved])
    )
    found = [
        f"{task}: the solver scores {solved.get(task, 0):.2%} on whole prompts, under 100%"
        for task in ledger.LEDGER_TASKS
        if solved.get(task, 0) < 1
    ]
    by_load = {}
    for load, scenes in SCENES_PER_SEED.items():
        print(f"Measuring ledgers of {load:,} statements...", file=sys.stderr)
        by_load[load] = figures(seed, load, scenes)
        found += misses(load, by_load[load])
    print(f"\n{summary(by_load)}\n")
    return found


def solver_scores(work: Path, seed: int, loads: Sequence[int]) -> dict[str, float]:
    """By task, from a built set's prompts alone, as its own score.py marks them."""
    (grid,) = bundled_recipe(RECIPE)["grid"]
    grid |= {"loads": list(loads), "scenes": SOLVED_SCENES}
    built = build_variant(RECIPE, work, None, name=f"capacity-{seed}", seed=seed, grid=[grid])
    replies = {}
    for case in built.cases():
        context, _, question = case.prompt().rpartition("Question: ")
        replies[case.id] = reply_with(ledger.solve(STATEMENT.findall(context), question))
    return strict_scores(built, replies)


def figures(seed: int, load: int, scenes: int) -> dict[str, Figures]:
    one, other = (_measure(each, load, scenes) for each in (seed, seed + 1))
    by_task = {}
    for task, scores in one.trials.crossed_with(other.trials).items():
        chances = one.chances[task] + other.chances[task]
        by_task[task] = Figures(
            questions=len(chances),
            chance=fmean(chances),
            solver=scores.pop("solver"),
            retrieval=scores.pop("BM25"),
            shortcuts=scores,
            halves={half: fmean(kept + other.kept[task][half]) for half, kept in one.kept[task].items()},
        )
    return by_task


def misses(load: int, by_task: Mapping[str, Figures]) -> list[str]:
    found = []
    for task, own in by_task.items():
        label, luck = f"{task} at {load:,}", _luck(own.chance, own.questions)
        if own.solver < 1:
            found.append(f"{label}: the solver scores {own.solver:.2%}, under 100%")
        if task in WHOLE_LEDGER_TASKS and load >= LOWEST_PROMISED_LOAD:
            found += over_chance(label, own.shortcuts | {"BM25": own.retrieval}, own.chance)
        elif load > LARGEST_EASY_LOAD and own.chance < ledger_tasks.HIGHEST_CHANCE:
            found += over_chance(label, own.shortcuts, own.chance, slack=luck - MARGIN)
        if (best := max(own.shortcuts.values())) < own.chance - MARGIN - luck:
            found.append(f"{label}: chance is {own.chance:.1%}, but the best shortcut scores only {best:.1%}")
        rarest, at_random = own.halves["rarest"], own.halves["random"]
        allowed = math.sqrt(2) * _luck((rarest + at_random) / 2, own.questions)
        if load >= LOWEST_PROMISED_LOAD and rarest - at_random > allowed:
            found.append(f"{label}: the rarest half holds {rarest:.1%}, and a random half {at_random:.1%}")
    return found


def _luck(share: float, questions: int) -> float:
    """One more question is allowed too, since a small count is far from normal."""
    return STANDARD_ERRORS * math.sqrt(share * (1 - share) / questions) + 1 / questions


def _measure(seed: int, load: int, scenes: int) -> Measured:
    measured = Measured(defaultdict(list), Trials(), defaultdict(lambda: defaultdict(list)))
    dice = random.Random(f"{seed} {load}")
    for number in range(scenes):
        statements, questions = ledger.write_ledger(seed, load, number)
        reading = Reading("\n".join(statement.text for statement in statements), dice)
        for question in questions:
            task, text = question.task, question.text
            ways = shortcuts(task, reading, text) | {
                "solver": Choices([frozenset(ledger.solve(reading.pairs, text))]),
                "BM25": after_retrieval(task, reading, text),
            }
            measured.trials.add(task, ways, question.answers)
            measured.chances[task].append(question.chance)
            for half, places in reading.halves.items():
                measured.kept[task][half].append(places.issuperset(question.targets))
    return measured


def summary(by_load: ByLoad) -> str:
    names = ["task", "load", "questions", "solver", "chance", "best shortcut", "BM25"]
    halves = ["random", "rarest", "commonest"]
    rows = []
    for task in ledger.LEDGER_TASKS:
        for load, by_task in by_load.items():
            own = by_task[task]
            shares = [own.solver, own.chance, max(own.shortcuts.values()), own.retrieval]
            shares += [own.halves[half] for half in halves]
            rows.append([f"`{task}`", f"{load:,}", f"{own.questions:,}", *map(percent, shares)])
    return table([*names, *(f"{half} half" for half in halves)], rows)
