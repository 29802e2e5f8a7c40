"""Building twins of the core's sets: their scenes' settings, with another seed and one length."""

import json
import tomllib
from pathlib import Path

import hayrick
from hayrick.builder.build import build
from hayrick.builder.suites import find_recipes
from hayrick.store.answers import AnswerLine

CORE = Path(__file__).resolve().parents[2] / "builders" / "core"
SETS = {"core-text": "text.toml", "core-hard": "hard.toml"}


def twin(
    work: Path, name: str, seed: int, length: int, scenes: int, source: Path | None = None
) -> hayrick.HaystackSet:
    recipe = tomllib.loads((CORE / SETS[name]).read_text(encoding="utf-8"))
    (grid,) = recipe.pop("grid")
    recipe |= {"name": f"{name}-{seed}", "seed": seed}
    if source:
        recipe["source"] = str(source)
    grid |= {"lengths": [length], "tiers": [length], "scenes": scenes}
    lines = [f"{key} = {json.dumps(value)}" for key, value in recipe.items()]
    lines += ["[[grid]]", *(f"{key} = {json.dumps(value)}" for key, value in grid.items())]
    work.mkdir(parents=True, exist_ok=True)
    path = work / f"{recipe['name']}.toml"
    path.write_text("\n".join(lines), encoding="utf-8")
    (loaded,) = find_recipes([str(path)])
    return hayrick.open(build(loaded, work).folder)


def answer_lines(built: hayrick.HaystackSet) -> dict[str, AnswerLine]:
    """By id. They state each case's chance rate and targets."""
    with (built.path / "answers.jsonl").open(encoding="utf-8") as lines:
        return {line["id"]: line for line in map(json.loads, lines)}
