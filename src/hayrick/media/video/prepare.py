"""Sampling films: frame n is the picture on screen at second n (or at n / fps)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image

from hayrick.errors import HayrickError
from hayrick.media.ffmpeg_run import Ffmpeg, FfmpegError, damaged, media_input, stated_seconds
from hayrick.media.prepared import Chunk, Prepared, write_chunks
from hayrick.media.wholeness import refuse_if_cut_short
from hayrick.model.cache import Entry, cached
from hayrick.model.hashing import hash_bytes
from hayrick.model.recipe import Recipe
from hayrick.model.units import MAX_LENGTHS
from hayrick.model.work import Workers
from hayrick.sources.source import Source, SourceFile
from hayrick.store.video import JPEG_QUALITY, encode_frame

STRETCH_SECONDS = 300
# A short film is cut finer, to have a job for each core. Each cut decodes a few seconds twice.
_SHORTEST_STRETCH_SECONDS = 150
_ENOUGH_STRETCHES = 16
_EXACT_SCALING = "bicubic+bitexact+accurate_rnd+full_chroma_int"


@dataclass(frozen=True)
class Stretch:
    """One job: frames `first` to `end` of a film, or to its real end when `end` is None."""

    file: SourceFile
    fps: Fraction
    frame_size: tuple[int, int]
    first: int = 0
    end: int | None = None
    first_pts: int | None = None
    first_seconds: float = 0


def preparation(recipe: Recipe) -> dict[str, Any]:
    return {"fps": str(recipe.fps), "frame_size": list(recipe.frame_size), "jpeg_quality": JPEG_QUALITY}


def prepare(recipe: Recipe, source: Source, cache: Path, workers: Workers) -> Prepared:
    films = workers.run("inspect films", [partial(_inspect, file, cache) for file in source.files])
    if sum(film["seconds"] for film in films) * recipe.fps > 2 * MAX_LENGTHS["video"]:
        raise HayrickError(f"the source is past the limit of {2 * MAX_LENGTHS['video']:,} frames: use less")
    stretches = [
        stretch
        for file, film in zip(source.files, films, strict=True)
        for stretch in _stretches(file, film, recipe)
    ]
    settings = preparation(recipe)
    entries = workers.run("sample frames", [partial(_sample, each, settings, cache) for each in stretches])
    return Prepared(entries, source.fingerprint)


def _inspect(file: SourceFile, cache: Path) -> dict[str, Any]:
    def first_frame(folder: Path) -> dict[str, Any]:
        refuse_if_cut_short(file.path)
        graph = media_input(file.path, threads=1)["V:0"].output("-", f="null", vf="showinfo", vframes=1)
        try:
            log = Ffmpeg(graph, "-copyts").run()
        except FfmpegError as error:
            raise error.explained(file.path, "video") from None
        if not (shown := _first_shown(log)):
            raise damaged(file.path, "it has no frame")
        return {
            # Only these containers have an index that makes a seek trustworthy.
            "indexed": bool(re.search(r"^\[info\] Input #0, (mov|matroska),", log, re.MULTILINE)),
            "seconds": int(stated_seconds(log)),
            "first_pts": int(shown[1]),
            "first_seconds": float(shown[2]),
        }

    return cached(cache, "films", file.sha256, first_frame).facts


def _first_shown(log: str) -> re.Match[str] | None:
    return re.search(r"showinfo.* n: *0 pts: *(-?\d+) pts_time:(\S+)", log)


def _stretches(file: SourceFile, film: dict[str, Any], recipe: Recipe) -> list[Stretch]:
    """The stated duration only shares the work out. It may be wrong, so the last stretch has no end."""
    finer = min(film["seconds"] // _SHORTEST_STRETCH_SECONDS, _ENOUGH_STRETCHES)
    count = max(round(film["seconds"] / STRETCH_SECONDS), finer)
    if count < 2 or not film["indexed"]:
        return [Stretch(file, recipe.fps, recipe.frame_size)]
    firsts = sorted({int(film["seconds"] * recipe.fps * number / count) for number in range(count)})
    return [
        Stretch(file, recipe.fps, recipe.frame_size, first, end, film["first_pts"], film["first_seconds"])
        for first, end in zip(firsts, [*firsts[1:], None], strict=True)
    ]


def _sample(stretch: Stretch, settings: dict[str, Any], cache: Path) -> Entry:
    def make(folder: Path) -> dict[str, Any]:
        if stretch.first:
            try:
                return write_chunks(folder, _frames(stretch, seek=True))
            except FfmpegError:
                pass  # Either the seek went wrong or the film is damaged: reading from the start tells which.
        try:
            return write_chunks(folder, _frames(stretch, seek=False))
        except FfmpegError as error:
            raise error.explained(stretch.file.path, "video") from None

    return cached(cache, "frames", [stretch.file.sha256, settings, stretch.first, stretch.end], make)


def _frames(stretch: Stretch, *, seek: bool) -> Iterator[Chunk]:
    width, height = stretch.frame_size
    # A new filter graph at a change of picture size would start the clock again.
    options: dict[str, Any] = {"reinit_filter": 0}
    if stretch.first_pts is not None:
        options["threads"] = 1  # the other stretches fill the other cores, at less cost
    if seek:
        seconds = stretch.first_seconds + float(stretch.first / stretch.fps) - 0.5
        options |= {"ss": f"{seconds:.3f}", "seek_timestamp": 1, "noaccurate_seek": None}
    filters = [
        f"setpts=PTS-({'STARTPTS' if stretch.first_pts is None else stretch.first_pts})",
        f"fps={stretch.fps}:round=up",
        f"trim=start_pts={stretch.first}" + (f":end_pts={stretch.end}" if stretch.end else ""),
        "showinfo=checksum=0",
        f"scale='clip(round({height}*dar),1,{width})':'clip(round({width}/dar),1,{height})'"
        f":eval=frame:flags={_EXACT_SCALING}",
        "format=rgb24",
        f"pad={width}:{height}:-1:-1:eval=frame",
    ]
    graph = media_input(stretch.file.path, **options)["V:0"].output(
        "pipe:", f="rawvideo", vf=",".join(filters), fps_mode="passthrough"
    )
    run = Ffmpeg(graph, "-filter_threads", "1", *([] if stretch.first_pts is None else ["-copyts"]))
    for pixels in run.blocks(width * height * 3):
        if len(pixels) == width * height * 3:
            jpeg = encode_frame(Image.frombytes("RGB", stretch.frame_size, pixels))
            yield Chunk(jpeg, 1, hash_bytes(jpeg))
    shown = _first_shown(run.log)
    if (int(shown[1]) != stretch.first) if shown else (seek or not stretch.first):
        raise FfmpegError(f"no picture for frame {stretch.first}")
