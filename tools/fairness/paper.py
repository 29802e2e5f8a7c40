"""The checks of the paper's tasks in each medium, which give the tables behind docs/validity.md."""

import math
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from fairness import paper_baselines as baselines
from fairness.measuring import percent, table
from fairness.memo import remembered
from fairness.paper_solvers import model_replies, shown, solve
from fairness.sets import Replies, build_variant, bundled_recipe, strict_scores
from hayrick import Case, HaystackSet
from hayrick.tasks import all_tasks

Columns = dict[str, dict[str, float]]
"""A column's name, then a task, then its strict score."""

SOLVER_TARGETS = {"text": 1, "video": 1, "audio": 0.9}
GUESSERS = ("constant", "whole bank", "every value", "first value", "by place")
RECIPES = {"text": "starter/essays-tasks", "video": "starter/footage-tasks", "audio": "starter/speech-tasks"}


class Size(NamedTuple):
    length: int
    cases: int


SOLVED = {"text": Size(8000, 200), "video": Size(60, 10), "audio": Size(120, 10)}
GUESSED = {"text": Size(8000, 200), "video": Size(720, 200), "audio": Size(720, 200)}
ASKED = Size(400, 4)


def check(media: list[str], sources: dict[str, Path], work: Path, with_model: bool) -> list[str]:
    """Prints the tables, and gives the targets that were missed."""
    solved, guessed, misses = {}, {}, []
    for medium in media:
        print(f"Measuring {medium}...", file=sys.stderr)
        source = sources.get(medium)
        solved[medium] = solver_columns(small_set(work, medium, *SOLVED[medium], source), work)
        guessed[medium] = baseline_columns(small_set(work, medium, *GUESSED[medium], source))
        misses += solver_misses(medium, solved[medium])
        misses += baseline_misses(medium, guessed[medium], GUESSED[medium].cases)
    tasks, names = list(guessed[media[0]]["chance"]), list(solved[media[0]])
    if with_model and "text" in media:
        names.append(f"SmolLM2 ({ASKED.cases} cases)")
        solved["text"][names[-1]] = model_scores(work, sources.get("text"))
    print(_table(names, solved, SOLVED, tasks), end="\n\n")
    print(_table(list(guessed[media[0]]), guessed, GUESSED, tasks))
    return misses


def small_set(work: Path, medium: str, length: int, cases: int, source: Path | None = None) -> HaystackSet:
    """`cases` cases of each task. A task that takes depths has each case at a depth of its own."""
    grids = [{"task": "needle"}, *bundled_recipe(RECIPES[medium])["grid"]]
    for grid in grids:
        repeats = "depths" if "depths" in all_tasks()[grid["task"]].keys else "trials"
        grid |= {repeats: cases, "lengths": [length]}
    return build_variant(RECIPES[medium], work, source, name=f"{medium}-{length}-{cases}", grid=grids)


def model_scores(work: Path, source: Path | None) -> dict[str, float]:
    built = small_set(work, "text", *ASKED, source)
    prompts = {case.id: case.prompt().encode() for case in built.cases()}
    said = remembered(
        work / "model", list(prompts.values()), lambda new: model_replies([one.decode() for one in new])
    )
    return strict_scores(built, dict(zip(prompts, said, strict=True)))


def solver_columns(built: HaystackSet, cache: Path) -> Columns:
    whole, tail = {}, {}
    for case in built.cases():
        view = shown(case)
        whole[case.id], tail[case.id] = solve(view, cache), solve(view.last_tenth(), cache)
    scores = strict_scores(built, whole)
    for case in built.cases():
        if scores[case.task] < 1:  # to trace a miss to its cause
            print(f"{case.id}: wanted {case.answers}, said {whole[case.id]!r}", file=sys.stderr)
    return {"solver": scores, "last tenth": strict_scores(built, tail), "predicted": _predicted(built)}


def baseline_columns(built: HaystackSet) -> Columns:
    bank, groups = built.manifest["bank"], _by_task(built)

    def scored(baseline: Callable[[list[Case]], Replies]) -> dict[str, float]:
        return strict_scores(
            built, {id: said for cases in groups.values() for id, said in baseline(cases).items()}
        )

    return {
        "chance": _chance_rates(built),
        "constant": scored(lambda cases: baselines.constant_guess(cases, bank)),
        "whole bank": scored(lambda cases: baselines.whole_bank(cases, bank)),
        "every value": scored(baselines.every_value),
        "first value": scored(baselines.first_value),
        "by place": scored(baselines.by_place),
        "last tenth": scored(lambda cases: {case.id: baselines.last_tenth_of_record(case) for case in cases}),
        "predicted": _predicted(built),
    }


def solver_misses(medium: str, columns: Columns) -> list[str]:
    return [
        f"{medium} {task}: the solver scores {score:.0%}, under {SOLVER_TARGETS[medium]:.0%}"
        for task, score in columns["solver"].items()
        if round(score, 9) < SOLVER_TARGETS[medium]
    ]


def baseline_misses(medium: str, columns: Columns, cases: int) -> list[str]:
    misses = []
    for task, chance in columns["chance"].items():
        for name in GUESSERS:
            if (score := columns[name].get(task, 0)) > chance + _sampling_error(chance, cases):
                misses.append(f"{medium} {task}: {name} scores {score:.1%}, over chance ({chance:.1%})")
        score, predicted = columns["last tenth"][task], columns["predicted"][task]
        if abs(score - predicted) > _sampling_error(predicted, cases):
            misses.append(f"{medium} {task}: the last tenth scores {score:.1%}, not {predicted:.1%}")
    return misses


def _sampling_error(rate: float, cases: int) -> float:
    """Three standard errors, since some eighty figures are checked at once."""
    return 3 * math.sqrt(rate * (1 - rate) / cases)


def _by_task(built: HaystackSet) -> dict[str, list[Case]]:
    groups = defaultdict(list)
    for case in built.cases():
        groups[case.task].append(case)
    return groups


def _predicted(built: HaystackSet) -> dict[str, float]:
    return {task: baselines.last_tenth_predicted(cases) for task, cases in _by_task(built).items()}


def _chance_rates(built: HaystackSet) -> dict[str, float]:
    grids = built.manifest["recipe"]["grid"]
    return {grid["task"]: rate for grid, rate in zip(grids, built.manifest["chance"], strict=True)}


def _table(names: list[str], media: dict[str, Columns], sizes: dict[str, Size], tasks: list[str]) -> str:
    rows = []
    for medium, columns in media.items():
        for task in tasks:
            cells = (percent(columns.get(name, {}).get(task)) for name in names)
            rows.append([medium, f"`{task}`", str(sizes[medium].cases), *cells])
    return table(["medium", "task", "cases", *names], rows)
