"""The checks of `capacity` in pictures and speech: whole contexts can be read, and half of one is not enough."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest
from pathlib import Path

from fairness import ledger_halves, ledger_readers
from fairness.capacity import LOWEST_PROMISED_LOAD
from fairness.capacity_shortcuts import STATEMENT, Pair
from fairness.measuring import over_chance, percent, table
from fairness.sets import Replies, build_variant, bundled_recipe, by_context, reply_with, write_predictions
from hayrick import Case, HayrickError, HaystackSet
from hayrick.cli.main import main as run_command
from hayrick.tasks import ledger

HALF_SCENES = {LOWEST_PROMISED_LOAD: 200, 1024: 50, 4096: 12}
"""By load, for each of two seeds."""

Reader = Callable[[Case], Sequence[Pair]]


@dataclass
class Readings:
    replies: Replies = field(default_factory=dict)
    statements: int = 0
    recovered: int = 0
    """Word for word, and in the right order."""
    mistakes: Counter[Pair] = field(default_factory=Counter)
    """Each word that was misread, with what it was read as."""


def check_ceilings(work: Path, scenes: int, max_load: int | None) -> list[str]:
    """Prints each medium's ceiling, writes `work/report.html`, and gives the targets that were missed."""
    viewer = ledger_readers.model_viewer(work / "pictures")
    listener = ledger_readers.model_listener(work / "sounds")
    readers: dict[str, Reader] = {
        "text": lambda case: STATEMENT.findall(case.prompt().rpartition("Question: ")[0]),
        "video": partial(ledger_readers.seen_pairs, viewer=viewer),
        "audio": partial(ledger_readers.heard_pairs, listener=listener),
        "audiovisual": partial(ledger_readers.joined_pairs, viewer=viewer, listener=listener),
    }
    run = work / f"scenes-{scenes}-max-load-{max_load or 'all'}"
    sets, predictions, found = run / "sets", run / "solver", []
    predictions.mkdir(parents=True, exist_ok=True)
    for medium, reader in readers.items():
        print(f"Reading capacity/{medium}...", file=sys.stderr)
        built = first_scenes(medium, sets, scenes, max_load)
        readings = read_set(built, reader)
        write_predictions(predictions / f"{built.path.name}.jsonl", readings.replies)
        print(f"In {medium}, {readings.recovered:,} of {readings.statements:,} statements were read right.")
        found += reading_misses(medium, readings)
    print(f"The models named {viewer.asked:,} pictures and {listener.asked:,} sounds.\n", flush=True)
    for command in (["score"], ["report", "--out", str(work / "report.html")]):
        if run_command([*command, str(sets), str(predictions)]):
            raise HayrickError(f"hayrick {command[0]} failed on {predictions}")
    return found


def first_scenes(medium: str, folder: Path, scenes: int, max_load: int | None) -> HaystackSet:
    """A capacity needs every case of a load, so the scenes to be read become a set of their own."""
    (grid,) = bundled_recipe(f"capacity/{medium}")["grid"]
    grid |= {"scenes": scenes, "loads": [load for load in grid["loads"] if load <= (max_load or load)]}
    return build_variant(f"capacity/{medium}", folder, None, grid=[grid])


def read_set(built: HaystackSet, reader: Reader) -> Readings:
    """The replies follow from what the reader finds and the question alone. The record serves only to count."""
    readings = Readings()
    for group in by_context(built.cases()):
        pairs = reader(group[0])
        for case in group:
            readings.replies[case.id] = reply_with(ledger.solve(pairs, case.question))
        stated = [(needle.key, needle.value) for needle in group[0].needles]
        readings.statements += len(stated)
        for right, read in zip_longest(stated, pairs, fillvalue=()):
            readings.recovered += right == read
            words = zip_longest(" ".join(right).split(), " ".join(read).split(), fillvalue="")
            readings.mistakes.update((word, taken) for word, taken in words if word != taken)
    return readings


def reading_misses(medium: str, readings: Readings) -> list[str]:
    """`balance` needs every statement, so no mistake is allowed."""
    if readings.recovered == readings.statements and not readings.mistakes:
        return []
    commonest = ", ".join(
        f"{word!r} as {taken!r} {count:,} times" for (word, taken), count in readings.mistakes.most_common(10)
    )
    return [f"{readings.statements - readings.recovered:,} statements in {medium} were misread: {commonest}"]


def check_halves(work: Path, seed: int) -> list[str]:
    """Prints what the picture alone and the sound alone earn, and gives the targets that were missed."""
    print(f"\nThe halves' seed is {seed}. Repeat it with --seed {seed}.", end="\n\n", flush=True)
    rows, found = [], []
    for load, scenes in HALF_SCENES.items():
        by_task = half_figures(work, seed, load, scenes)
        found += half_misses(load, by_task)
        for task, own in by_task.items():
            shares = [own.chance, *own.scores.values(), *map(own.errors.get, ledger_halves.HALVES)]
            rows.append([f"`{task}`", f"{load:,}", f"{own.questions:,}", *map(percent, shares)])
    names = ["task", "load", "questions", "chance", "picture alone", "sound alone"]
    print(
        table(
            [*names, "picture's median error", "sound's median error"], sorted(rows, key=lambda row: row[0])
        )
    )
    return found


def half_figures(work: Path, seed: int, load: int, scenes: int) -> dict[str, ledger_halves.Figures]:
    grid = {"task": "scene", "loads": [load], "scenes": scenes}
    one, other = (
        build_variant(
            "capacity/audiovisual", work, None, name=f"halves-{load}-{each}", seed=each, grid=[grid]
        )
        for each in (seed, seed + 1)
    )
    return ledger_halves.figures(one, other)


def half_misses(load: int, by_task: dict[str, ledger_halves.Figures]) -> list[str]:
    """`total` is only reported, since half the evidence estimates it."""
    return [
        miss
        for task, own in by_task.items()
        if task != "total"
        for miss in over_chance(f"{task} at {load:,}", own.scores, own.chance)
    ]
