"""Building sets with the starter's task settings, and scoring replies with each set's own score.py."""

import json
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import hayrick
from hayrick.builder.build import build
from hayrick.builder.suites import find_recipes
from hayrick.tasks import all_tasks

STARTER = Path(__file__).resolve().parents[2] / "builders" / "starter"
RECIPES = {"text": "essays-tasks", "video": "footage-tasks", "audio": "speech-tasks"}


def small_set(
    work: Path, medium: str, length: int, cases: int, source: Path | None = None
) -> hayrick.HaystackSet:
    """`cases` cases of each task. A task that takes depths has each case at a depth of its own."""
    recipe = tomllib.loads((STARTER / f"{RECIPES[medium]}.toml").read_text(encoding="utf-8"))
    grids = [{"task": "needle"}, *recipe.pop("grid")]
    recipe["name"] = f"{medium}-{length}-{cases}"
    lines = _toml(recipe)
    for grid in grids:
        size = {"depths" if "depths" in all_tasks()[grid["task"]].keys else "trials": cases}
        lines += ["[[grid]]", *_toml(grid | size | {"lengths": [length]})]
    work.mkdir(parents=True, exist_ok=True)
    path = work / f"{recipe['name']}.toml"
    path.write_text("\n".join(lines), encoding="utf-8")
    (loaded,) = find_recipes([str(path)])
    return hayrick.open(build(loaded, work, source).folder)


def _toml(table: Mapping[str, Any]) -> list[str]:
    return [f"{key} = {json.dumps(value)}" for key, value in table.items()]


def chance_rates(built: hayrick.HaystackSet) -> dict[str, float]:
    grids = built.manifest["recipe"]["grid"]
    return {grid["task"]: rate for grid, rate in zip(grids, built.manifest["chance"], strict=True)}


def strict_scores(built: hayrick.HaystackSet, replies: Mapping[str, str]) -> dict[str, float]:
    """By task, for the tasks that have replies."""
    with tempfile.TemporaryDirectory() as folder:
        predictions = Path(folder) / "predictions.json"
        predictions.write_text(json.dumps(replies), encoding="utf-8")
        command = [
            sys.executable,
            built.path / "score.py",
            built.path / "answers.jsonl",
            predictions,
            "--json",
        ]
        result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return {task: row["strict_score"] for task, row in result["by_task"].items() if row["score"] is not None}
