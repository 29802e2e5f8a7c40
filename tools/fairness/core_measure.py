"""One core set's figures, and the targets that they are held to."""

import random
from collections import defaultdict
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import core_retrieval
import core_solvers
from core_sets import answer_lines, twin
from core_shortcuts import PARTS_OF_THE_TASK, SHORTCUTS
from core_tuning import Choices, Trial, crossed_score, trial
from core_view import Reading, View
from small_sets import strict_scores

from hayrick import HaystackSet
from hayrick.store.answers import NeedleLine
from hayrick.tasks import scene

LENGTH = 16_000
SCENES_PER_SEED = 500
"""Two seeds, and two questions of each task in a scene, make 2,000."""
MARGIN = 0.05
LAST_HALF_TOLERANCE = 0.02
"""The reader's half is cut by characters, and the prediction's by tokens."""
BEYOND_RETRIEVAL = {"core-hard": ("swap", "walk")}


class Figures(NamedTuple):
    """Of one task. Scores are shares of its questions."""

    questions: int
    chance: float
    solvers: dict[str, float]
    shortcuts: dict[str, float]
    parts: dict[str, float]
    retrieval: dict[str, float]
    last_half: float
    predicted: float


class Measured(NamedTuple):
    """One seed's results, by task and then by name."""

    chance: dict[str, float]
    solvers: dict[str, dict[str, float]]
    trials: dict[str, dict[str, list[Trial]]]
    predicted: dict[str, list[bool]]


def figures(
    work: Path,
    name: str,
    seed: int,
    length: int = LENGTH,
    scenes: int = SCENES_PER_SEED,
    source: Path | None = None,
) -> dict[str, Figures]:
    one = _measure(twin(work, name, seed, length, scenes, source))
    other = _measure(twin(work, name, seed + 1, length, scenes, source))
    by_task = {}
    for task, chance in one.chance.items():
        scores = {way: crossed_score(own, other.trials[task][way]) for way, own in one.trials[task].items()}
        predicted = one.predicted[task] + other.predicted[task]
        by_task[task] = Figures(
            questions=len(predicted),
            chance=chance,
            solvers={way: (own + other.solvers[task][way]) / 2 for way, own in one.solvers[task].items()},
            shortcuts={way: scores[way] for way in SHORTCUTS[task]},
            parts={way: scores[way] for way in PARTS_OF_THE_TASK[task]},
            retrieval={way: scores[way] for way in ("question", "key")},
            last_half=scores["last half"],
            predicted=fmean(predicted),
        )
    return by_task


def misses(name: str, by_task: dict[str, Figures], slack: float = 0) -> list[str]:
    """`slack` widens the bounds on shares, for a sample that is too small for them."""
    found = []
    for task, own in by_task.items():
        for way, score in own.solvers.items():
            if round(score, 9) < 1:
                found.append(f"{name} {task}: the {way} solver scores {score:.2%}, under 100%")
        bounded = dict(own.shortcuts)
        if task in BEYOND_RETRIEVAL.get(name, ()):
            bounded |= {f"BM25 on the {query}": score for query, score in own.retrieval.items()}
        for way, score in bounded.items():
            if round(score - own.chance, 9) > MARGIN + slack:
                found.append(f'{name} {task}: "{way}" scores {score:.1%}, and chance is {own.chance:.1%}')
        if round(abs(own.last_half - own.predicted), 9) > LAST_HALF_TOLERANCE + slack:
            found.append(f"{name} {task}: the last half scores {own.last_half:.1%}, not {own.predicted:.1%}")
    return found


def _measure(built: HaystackSet) -> Measured:
    replies: dict[str, dict[str, str]] = defaultdict(dict)
    measured = Measured({}, defaultdict(dict), defaultdict(lambda: defaultdict(list)), defaultdict(list))
    dice, lines = random.Random(built.name), answer_lines(built)
    for _, group in groupby(built.cases(), key=lambda case: case.context):
        cases = list(group)
        prompts = [case.prompt() for case in cases]
        reading = Reading(prompts)
        last_half = [line.text for line in reading.in_order if line.place >= 0.5]
        for case, prompt in zip(cases, prompts, strict=True):
            view = View(prompt, reading, dice)
            targets = lines[case.id]["needles"]
            measured.chance[case.task] = lines[case.id]["chance"]
            replies["product's"][case.id] = _reply(scene.solve(view.statements, view.question))
            replies["second"][case.id] = _reply(core_solvers.solve(view.task, prompt, view.question))
            ways = {
                way: ask(view) for way, ask in (SHORTCUTS[view.task] | PARTS_OF_THE_TASK[view.task]).items()
            }
            for way, query in core_retrieval.queries(view).items():
                ways[way] = core_retrieval.reasoned(view, query, [target["text"] for target in targets])
            ways["last half"] = Choices([frozenset(scene.solve(last_half, view.question))])
            for way, choices in ways.items():
                measured.trials[case.task][way].append(trial(choices, case.answers))
            measured.predicted[case.task].append(_last_half_tells(targets, case.length))
    for way, said in replies.items():
        for task, score in strict_scores(built, said).items():
            measured.solvers[task][way] = score
    return measured


def _reply(answers: list[str]) -> str:
    return f"Answer: {', '.join(answers)}"


def _last_half_tells(targets: list[NeedleLine], length: int) -> bool:
    """Whether every target lies in the last half, or is repeated there."""
    late = {target["text"] for target in targets if target["position"] >= length / 2}
    return all(target["text"] in late for target in targets)
