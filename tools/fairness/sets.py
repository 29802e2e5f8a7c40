"""Building small variants of the bundled sets, and scoring replies with each set's own score.py."""

import json
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import hayrick
from hayrick import Case, HaystackSet
from hayrick.builder.build import build
from hayrick.builder.recipe_file import parse_recipe
from hayrick.store.answers import AnswerLine

BUILDERS = Path(__file__).resolve().parents[2] / "builders"

Replies = dict[str, str]
"""By the case's id."""


def bundled_recipe(name: str) -> dict[str, Any]:
    """The TOML of a recipe such as "core/text"."""
    return tomllib.loads((BUILDERS / f"{name}.toml").read_text(encoding="utf-8"))


def build_variant(recipe: str, work: Path, supplied: Path | None, **changes: Any) -> HaystackSet:
    """A bundled recipe with other values for some keys. A key that is given None is left out."""
    table = {key: value for key, value in (bundled_recipe(recipe) | changes).items() if value is not None}
    work.mkdir(parents=True, exist_ok=True)
    return hayrick.open(build(parse_recipe(table, BUILDERS / f"{recipe}.toml"), work, supplied).folder)


def scene_variant(
    recipe: str, work: Path, source: Path | None, seed: int, length: int, scenes: int, **changes: Any
) -> HaystackSet:
    """A bundled recipe of scenes, with another seed and one length."""
    table = bundled_recipe(recipe)
    (grid,) = table["grid"]
    grid |= {"lengths": [length], "tiers": [length], "scenes": scenes}
    return build_variant(
        recipe, work, source, name=f"{table['name']}-{seed}", seed=seed, grid=[grid], **changes
    )


def by_context(cases: Iterable[Case]) -> Iterator[list[Case]]:
    return (list(group) for _, group in groupby(cases, key=lambda case: case.context))


def answer_lines(built: HaystackSet) -> dict[str, AnswerLine]:
    """By id. They state each case's chance rate and targets."""
    with (built.path / "answers.jsonl").open(encoding="utf-8") as lines:
        return {line["id"]: line for line in map(json.loads, lines)}


def reply_with(answers: Sequence[str]) -> str:
    return f"Answer: {', '.join(answers)}"


def write_predictions(path: Path, replies: Mapping[str, str]) -> None:
    lines = (json.dumps({"id": case, "output": reply}) + "\n" for case, reply in replies.items())
    path.write_text("".join(lines), encoding="utf-8")


def strict_scores(built: HaystackSet, replies: Mapping[str, str]) -> dict[str, float]:
    """By task, for the tasks that have replies."""
    with tempfile.TemporaryDirectory() as folder:
        predictions = Path(folder) / "predictions.jsonl"
        write_predictions(predictions, replies)
        command = [sys.executable, built.path / "score.py", built.path / "answers.jsonl", predictions]
        result = json.loads(subprocess.run([*command, "--json"], check=True, stdout=subprocess.PIPE).stdout)
    return {task: row["strict_score"] for task, row in result["by_task"].items() if row["score"] is not None}
