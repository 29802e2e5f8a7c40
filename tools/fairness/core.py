"""The checks of core's text sets, which give the tables of docs/core-fairness.md."""

import random
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from fairness import core_solvers
from fairness.core_shortcuts import PARTS_OF_THE_TASK, SHORTCUTS, after_retrieval, retrieval_queries
from fairness.core_view import Reading, View
from fairness.measuring import Choices, Scores, Trials, over_chance, percent, table
from fairness.sets import Replies, answer_lines, by_context, reply_with, scene_variant, strict_scores
from hayrick import HaystackSet
from hayrick.store.answers import NeedleLine
from hayrick.tasks import scene

SETS = {"core-text": "core/text", "core-hard": "core/hard"}
LENGTH = 16_000
SCENES_PER_SEED = 500
"""Two seeds, and two questions of each task in a scene, make 2,000."""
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
    """One seed's results, by task."""

    chance: dict[str, float]
    solvers: Scores
    trials: Trials
    predicted: dict[str, list[bool]]


BySet = dict[str, dict[str, Figures]]


def check(work: Path, seed: int) -> list[str]:
    """Prints the tables, and gives the targets that were missed."""
    print(f"The core's seed is {seed}. Repeat it with --seed {seed}.", end="\n\n", flush=True)
    by_set, found = {}, []
    for name in SETS:
        print(f"Measuring {name}...", file=sys.stderr)
        by_set[name] = figures(work, name, seed)
        found += misses(name, by_set[name])
    print(summary(by_set), end="\n\n")
    print(each_way(by_set), end="\n\n")
    return found


def figures(
    work: Path,
    name: str,
    seed: int,
    length: int = LENGTH,
    scenes: int = SCENES_PER_SEED,
    source: Path | None = None,
) -> dict[str, Figures]:
    one, other = (
        _measure(scene_variant(SETS[name], work, source, each, length, scenes)) for each in (seed, seed + 1)
    )
    by_task = {}
    for task, scores in one.trials.crossed_with(other.trials).items():
        predicted = one.predicted[task] + other.predicted[task]
        by_task[task] = Figures(
            questions=len(predicted),
            chance=one.chance[task],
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
        found += over_chance(f"{name} {task}", bounded, own.chance, slack)
        if round(abs(own.last_half - own.predicted), 9) > LAST_HALF_TOLERANCE + slack:
            found.append(f"{name} {task}: the last half scores {own.last_half:.1%}, not {own.predicted:.1%}")
    return found


def _measure(built: HaystackSet) -> Measured:
    replies: dict[str, Replies] = defaultdict(dict)
    measured = Measured({}, defaultdict(dict), Trials(), defaultdict(list))
    dice, lines = random.Random(built.name), answer_lines(built)
    for cases in by_context(built.cases()):
        prompts = [case.prompt() for case in cases]
        reading = Reading(prompts)
        last_half = [line.text for line in reading.in_order if line.place >= 0.5]
        for case, prompt in zip(cases, prompts, strict=True):
            view = View(prompt, reading, dice)
            targets = lines[case.id]["needles"]
            measured.chance[case.task] = lines[case.id]["chance"]
            replies["product's"][case.id] = reply_with(scene.solve(view.statements, view.question))
            replies["second"][case.id] = reply_with(core_solvers.solve(view.task, prompt, view.question))
            ways = {
                way: ask(view) for way, ask in (SHORTCUTS[view.task] | PARTS_OF_THE_TASK[view.task]).items()
            }
            for way, query in retrieval_queries(view).items():
                ways[way] = after_retrieval(view, query, [target["text"] for target in targets])
            ways["last half"] = Choices([frozenset(scene.solve(last_half, view.question))])
            measured.trials.add(case.task, ways, case.answers)
            measured.predicted[case.task].append(_last_half_tells(targets, case.length))
    for way, said in replies.items():
        for task, score in strict_scores(built, said).items():
            measured.solvers[task][way] = score
    return measured


def _last_half_tells(targets: list[NeedleLine], length: int) -> bool:
    """Whether every target lies in the last half, or is repeated there."""
    late = {target["text"] for target in targets if target["position"] >= length / 2}
    return all(target["text"] in late for target in targets)


def summary(by_set: BySet) -> str:
    names = [
        "set",
        "task",
        "questions",
        "solvers",
        "chance",
        "best shortcut",
        "BM25",
        "last half",
        "predicted",
    ]
    rows = []
    for name, by_task in by_set.items():
        for task, own in by_task.items():
            shares = [
                min(own.solvers.values()),
                own.chance,
                max(own.shortcuts.values()),
                max(own.retrieval.values()),
                own.last_half,
                own.predicted,
            ]
            rows.append([f"`{name}`", f"`{task}`", f"{own.questions:,}", *map(percent, shares)])
    return table(names, rows)


def each_way(by_set: BySet) -> str:
    rows: dict[tuple[str, str], list[str]] = {}
    for by_task in by_set.values():
        for task, own in by_task.items():
            scores = {"**chance**": own.chance} | own.shortcuts
            scores |= {f"part of the task: {way}": score for way, score in own.parts.items()}
            scores |= {f"BM25's top 20 for the {query}": score for query, score in own.retrieval.items()}
            for way, score in scores.items():
                rows.setdefault((task, way), [f"`{task}`", way]).append(percent(score))
    return table(["task", "way", *(f"`{name}`" for name in by_set)], list(rows.values()))
