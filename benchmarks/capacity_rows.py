"""The rows about the suite `capacity`."""

import sys
from collections.abc import Iterator
from pathlib import Path

from measure import PROBES, Cost, Figure, at_most, measure, ratio_at_most
from workspace import HAYRICK, Workspace, probe

RECIPE = Path(__file__).parents[1] / "builders" / "capacity" / "text.toml"
_MOVIE_LOAD = 1024
_FEW, _MANY = 2**17, 2**20


def capacity(space: Workspace) -> Iterator[Figure]:
    out, work = space.fresh(), "building capacity-text"
    lowest = measure(HAYRICK, "build", RECIPE, "--max-load", 16, "--out", space.fresh())
    yield at_most(f"{work} up to load 16", lowest.cpu, 3, " CPU-s")
    built = measure(HAYRICK, "build", RECIPE, "--out", out)
    yield at_most(f"{work}: time", built.cpu, 90, " CPU-s")
    yield at_most(f"{work}: memory", built.megabytes, 1000, " MB")
    (folder,) = out.glob("capacity-*")
    yield _on_disk(folder)
    yield at_most("its answers.jsonl", (folder / "answers.jsonl").stat().st_size / 1e6, 5, " MB")
    read = int(probe("tokens_read", folder).output)
    yield at_most("tokens that a caching server reads of it", read / 1e6, 20, "M", f"{read:,}")


def first_request(space: Workspace) -> Iterator[Figure]:
    measure(HAYRICK, "build", RECIPE, "--max-load", 16, "--out", space.fresh())  # fetches the tokenizer
    env = {"HAYRICK_CACHE": str(space.fresh())}
    run = measure(sys.executable, PROBES / "first_request.py", HAYRICK, "capacity/text", env=env)
    yield at_most("`run capacity/text` with nothing built: the first request", float(run.output), 10, " s")


def capacity_media(space: Workspace) -> Iterator[Figure]:
    for medium in ("video", "audio", "audiovisual"):
        out, name = space.fresh(), f"capacity-{medium}"
        built = measure(HAYRICK, "build", f"capacity/{medium}", "--out", out)
        yield at_most(f"building {name}: time", built.cpu, 60, " CPU-s")
        yield at_most(f"building {name}: memory", built.megabytes, 1000, " MB")
        (folder,) = out.glob("capacity-*")
        yield _on_disk(folder)
        read = probe("longest_ledger", folder)
        detail = f"{read.output.strip()}, {read.cpu:.1f} CPU-s"
        yield at_most(f"streaming the longest context of {name}", read.megabytes, 500, " MB", detail)
        if medium != "audio":
            ours, alone = map(float, probe("ledger_movie", folder, _MOVIE_LOAD, space.fresh()).output.split())
            work = f"the MP4 of every case of a context of {name}, against ffmpeg once"
            yield ratio_at_most(work, ours, alone, "CPU-s", 1.25)


def _on_disk(folder: Path) -> Figure:
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return at_most(f"{folder.name} on disk", size / 1e6, 60, " MB")


def million(space: Workspace) -> Iterator[Figure]:
    def build(load: int) -> Cost:
        recipe = space.fresh() / "bench.toml"
        head = RECIPE.read_text().partition("[[grid]]")[0]
        recipe.write_text(f'{head}[[grid]]\ntask = "scene"\nloads = [{load}]\nscenes = 2\n')
        return space.build(recipe)[0]

    few, many = build(_FEW), build(_MANY)
    work, growth = f"ledgers of {_MANY:,} statements, against {_FEW:,}", _MANY / _FEW
    yield ratio_at_most(f"{work}: time", many.cpu, few.cpu, "CPU-s", growth)
    yield ratio_at_most(f"{work}: memory", many.megabytes, few.megabytes, "MB", growth)
