"""The rows about the core sets and the gate."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from measure import Figure, at_most, measure
from workspace import HAYRICK, Workspace

HARD = Path(__file__).parents[1] / "builders" / "core" / "hard.toml"
_SCENES = 30
_FEW_KEYS, _MANY_KEYS = 60, 1500


def core(space: Workspace) -> Iterator[Figure]:
    out, work = space.fresh(), "building core-text and core-hard"
    env = {"HAYRICK_CACHE": str(_cache_with_source(space))}
    built = measure(HAYRICK, "build", "core/text", "core/hard", "--out", out, env=env)
    yield at_most(f"{work}: time", built.cpu, 60, " CPU-s")
    yield at_most(f"{work}: memory", built.megabytes, 1000, " MB")
    for folder in sorted(out.glob("core-*"), reverse=True):
        size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        yield at_most(f"{folder.name} on disk", size / 1e6, 30, " MB")


def gate(space: Workspace) -> Iterator[Figure]:
    env = {"HAYRICK_CACHE": str(_cache_with_source(space))}
    built = measure(HAYRICK, "build", "gate/text", "--out", space.fresh(), env=env)
    yield at_most("building gate-text: time", built.cpu, 30, " CPU-s")


def statement(space: Workspace) -> Iterator[Figure]:
    cache = _cache_with_source(space)

    def seconds(keys: int) -> float:
        recipe = space.fresh() / "bench.toml"
        head = HARD.read_text().partition("[[grid]]")[0]
        grid = f'task = "scene"\nlengths = ["1M"]\nscenes = {_SCENES}\nlookup_keys = {keys}\n'
        recipe.write_text(f"{head}[[grid]]\n{grid}")
        return median(space.build(recipe, cache)[0].cpu for _ in range(3))

    few, many = seconds(_FEW_KEYS), seconds(_MANY_KEYS)
    added = _SCENES * (_MANY_KEYS - _FEW_KEYS)
    yield at_most("one more statement in a 1M-token context", 1000 * (many - few) / added, 0.2, " CPU-ms")


def _cache_with_source(space: Workspace) -> Path:
    """Empty but for the download, which is not timed."""

    def fetch(path: Path) -> None:
        cache = space.fresh()
        arguments = ["core/text", "--max-length", "2K", "--out", space.fresh()]
        measure(HAYRICK, "build", *arguments, env={"HAYRICK_CACHE": str(cache)})
        (cache / "sources").rename(path)

    cache = space.fresh()
    (cache / "sources").symlink_to(space.kept("addresses", fetch))
    return cache
