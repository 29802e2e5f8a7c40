"""A set's leaderboards on the Hub. `eval.yaml` lists them, and a result names one."""

from dataclasses import dataclass
from typing import Literal

from hayrick.recipe import loads_of
from hayrick.store.manifest import Manifest


@dataclass(frozen=True)
class Leaderboard:
    id: str
    """It has the set's version, since scores on two versions do not compare."""
    figure: Literal["capacity", "headline", "score"]
    part: str = ""
    """The tier of a headline, or the task of a score."""


def leaderboards(manifest: Manifest) -> list[Leaderboard]:
    """Losses have none, since the Hub puts the highest value first."""
    stem = f"{manifest['name']}-{manifest['version']}"
    if loads_of(manifest["recipe"]):
        return [Leaderboard(stem, "capacity")]
    if "scenes" in manifest:
        return [Leaderboard(f"{stem}-{tier}", "headline", tier) for tier in manifest["scenes"]["tiers"]]
    tasks = dict.fromkeys(grid["task"] for grid in manifest["recipe"]["grid"])
    return [Leaderboard(f"{stem}-{task}", "score", task) for task in tasks if task != "nll"]
