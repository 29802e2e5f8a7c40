"""Sampling films: frame n is the picture on screen at second n (or at n / fps)."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import PIL
from PIL import Image

from hayrick._util.cache import Entry, cached
from hayrick._util.hashing import HashedFile, hash_bytes, hash_data
from hayrick._util.workers import Workers
from hayrick.errors import HayrickError
from hayrick.media.ffmpeg import (
    Ffmpeg,
    FfmpegError,
    container,
    damaged,
    ffmpeg_version,
    first_picture,
    media_input,
    probe_track,
    stated_seconds,
)
from hayrick.media.haystack import Chunk, Prepared, entry_size, write_rows
from hayrick.media.needed import needed_length, take_enough
from hayrick.media.parquet import in_row_groups, write_row_files
from hayrick.media.truncation import refuse_if_cut_short
from hayrick.media.video import FILMS, MAX_FRAMES
from hayrick.media.video.render import JPEG_QUALITY, encode_frame
from hayrick.media.video.unused_frames import LIST_PACKETS, LOG_DECODED, UnusedFrames, find_unused_frames
from hayrick.recipe import Recipe
from hayrick.sources.items import FilmCredit, MediaFile, RowGroup, advice_to_skip
from hayrick.sources.source import Source
from hayrick.sources.table_ranges import check_last_table
from hayrick.store.manifest import FilmRecord

T = TypeVar("T")

SEGMENT_SECONDS = 300
# A short film is cut finer, to have a job for each core. Each cut decodes a few seconds twice.
_SHORTEST_SEGMENT_SECONDS = 150
_ENOUGH_SEGMENTS = 16
_EXACT_SCALING = "bicubic+bitexact+accurate_rnd+full_chroma_int"


@dataclass(frozen=True)
class Segment:
    """One job: frames `first` to `end` of a film, or to its real end when `end` is None."""

    file: HashedFile
    track: int
    fps: Fraction
    frame_size: tuple[int, int]
    first: int = 0
    end: int | None = None
    first_pts: int | None = None
    first_seconds: float = 0
    time_base: Fraction | None = None
    """Set if unused pictures may be left undecoded."""


class Film(NamedTuple):
    file: HashedFile
    credit: FilmCredit | None = None
    row_of: RowGroup | None = None


class _Inspected(NamedTuple):
    film: Film
    facts: dict[str, Any]


class SampledFilm(NamedTuple):
    film: Film
    track: int
    rows: list[Entry]

    @property
    def size(self) -> int:
        return sum(map(entry_size, self.rows))


def preparation(recipe: Recipe) -> dict[str, Any]:
    return {
        "fps": str(recipe.options["fps"]),
        "frame_size": list(recipe.options["frame_size"]),
        "jpeg_quality": JPEG_QUALITY,
    }


def library_versions() -> dict[str, str]:
    return {"ffmpeg": ffmpeg_version(), "pillow": PIL.__version__}


def sample_films(recipe: Recipe, source: Source, cache: Path, workers: Workers) -> list[SampledFilm]:
    """All of the source's films. Of a large source, those up to the one that brings enough frames."""
    films, sample = _films(recipe, source, cache, workers), partial(_sample_films, recipe, cache, workers)
    if not source.large:
        inspected = workers.run("inspect films", [partial(_inspected, film, cache) for film in films])
        if sum(facts["seconds"] for _, facts in inspected) * recipe.options["fps"] > 2 * MAX_FRAMES:
            raise HayrickError(f"the source is past the limit of {2 * MAX_FRAMES:,} frames: use less")
        return sample(inspected)
    taken = take_enough(
        (_inspected(film, cache) for film in films),
        needed_length(recipe, recipe.options["fps"]),
        weight=lambda inspected: inspected.facts["seconds"] + 1,
        convert=sample,
        size=lambda sampled: sampled.size,
    )
    check_last_table([sampled.film.row_of for _, sampled in taken], cache, workers.progress)
    return [sampled for _, sampled in taken]


def join_films(source: Source, films: Sequence[SampledFilm]) -> Prepared:
    haystack = Prepared([entry for each in films for entry in each.rows], source.fingerprint)
    if source.large:
        haystack.content_sha256 = hash_data(source.fingerprint, [each.film.file.sha256 for each in films])
        start = 0
        for each in films:
            if each.film.credit:
                haystack.films.append(_record(each.film.credit, each.film.file, start))
            start += each.size
    elif later_tracks := sum(each.track > 0 for each in films):
        haystack.preparation["later_default_tracks"] = later_tracks
    return haystack


def _record(credit: FilmCredit, file: HashedFile, start: int) -> FilmRecord:
    return {
        "identifier": credit.identifier,
        "title": credit.title,
        "date": credit.date,
        "url": credit.url,
        "sha256": file.sha256,
        "start": start,
    }


def _films(recipe: Recipe, source: Source, cache: Path, workers: Workers) -> Iterator[Film]:
    for item in in_row_groups(source.items(recipe, FILMS, cache, workers)):
        if isinstance(item, MediaFile):
            yield Film(item.file, item.credit)
        else:
            paths = _row_paths(item, source.column or "video", cache)
            yield from (Film(HashedFile.of(path), row_of=item) for path in paths)


def _row_paths(group: RowGroup, column: str, cache: Path) -> list[Path]:
    def make(folder: Path) -> dict[str, Any]:
        return {"names": [path.name for path in write_row_files(group, column, folder)]}

    entry = cached(cache, "film-rows", [*group.cache_key, column], make, group.files)
    return [entry.folder / name for name in entry.facts["names"]]


def work_on_film(film: Film, work: Callable[..., T], *arguments: object) -> T:
    """Do some work on a film. An error names the film as the user knows it."""
    with advice_to_skip(film.credit):
        try:
            return work(*arguments)
        except HayrickError as error:
            if not film.row_of:
                raise
            message = str(error).replace(f"{film.file.path.parent}/", f"{film.row_of.table_name}: ")
            raise HayrickError(message) from None


def _sample_films(
    recipe: Recipe, cache: Path, workers: Workers, inspected: Sequence[_Inspected]
) -> list[SampledFilm]:
    settings = preparation(recipe) | library_versions()  # so that the manifest names what made the frames
    by_film = [
        [
            partial(work_on_film, film, _sample, each, settings, cache)
            for each in _segments(film.file, facts, recipe)
        ]
        for film, facts in inspected
    ]
    entries = iter(workers.run("sample frames", [job for jobs in by_film for job in jobs]))
    return [
        SampledFilm(film, facts["track"], list(islice(entries, len(jobs))))
        for (film, facts), jobs in zip(inspected, by_film, strict=True)
    ]


def _inspected(film: Film, cache: Path) -> _Inspected:
    return _Inspected(film, work_on_film(film, _inspect, film.file, cache))


def _inspect(file: HashedFile, cache: Path) -> dict[str, Any]:
    def first_frame(folder: Path) -> dict[str, Any]:
        refuse_if_cut_short(file.path)
        track, description = probe_track(file.path, "Video")
        graph = media_input(file.path, threads=1)[f"V:{track}"].output(
            "-", f="null", vf="showinfo", vframes=1
        )
        try:
            log = Ffmpeg(graph, "-copyts").run()
        except FfmpegError as error:
            raise error.explained(file.path, "video") from None
        if not (picture := first_picture(log)):
            raise damaged(file.path, "it has no frame")
        return {
            "track": track,
            "h264_time_base": str(picture.time_base) if description.startswith("h264") else None,
            # Only these containers have an index that makes a seek trustworthy.
            "indexed": container(log) in ("mov", "matroska"),
            "seconds": int(stated_seconds(log)),
            "first_pts": picture.pts,
            "first_seconds": float(picture.seconds),
        }

    return cached(cache, "films", [file.sha256, "default track", "time base"], first_frame, [file]).facts


def _segments(file: HashedFile, film: dict[str, Any], recipe: Recipe) -> list[Segment]:
    """The stated duration only shares the work out. It may be wrong, so the last segment has no end."""
    finer = min(film["seconds"] // _SHORTEST_SEGMENT_SECONDS, _ENOUGH_SEGMENTS)
    count = max(round(film["seconds"] / SEGMENT_SECONDS), finer)
    whole = Segment(file, film["track"], recipe.options["fps"], recipe.options["frame_size"])
    if count < 2 or not film["indexed"]:
        return [whole]
    time_base = Fraction(film["h264_time_base"]) if film["h264_time_base"] else None
    timed = replace(
        whole, first_pts=film["first_pts"], first_seconds=film["first_seconds"], time_base=time_base
    )
    firsts = sorted({int(film["seconds"] * whole.fps * number / count) for number in range(count)})
    return [replace(timed, first=first, end=end) for first, end in zip_longest(firsts, firsts[1:])]


def _sample(segment: Segment, settings: dict[str, Any], cache: Path) -> Entry:
    def make(folder: Path) -> dict[str, Any]:
        if segment.time_base:
            with suppress(FfmpegError):  # decoding every picture tells if the film is at fault
                return write_rows(folder, _frames(segment, seek=bool(segment.first)))
        in_full = replace(segment, time_base=None)
        if segment.first:
            with suppress(FfmpegError):  # reading from the start tells if the seek or the film is at fault
                return write_rows(folder, _frames(in_full, seek=True))
        try:
            return write_rows(folder, _frames(in_full, seek=False))
        except FfmpegError as error:
            raise error.explained(segment.file.path, "video") from None

    key = [segment.file.sha256, segment.track, settings, segment.first, segment.end]
    return cached(cache, "frames", key, make, [segment.file])


def _frames(segment: Segment, *, seek: bool) -> Iterator[Chunk]:
    width, height = segment.frame_size
    # A new filter graph at a change of picture size would start the clock again.
    options: dict[str, Any] = {"reinit_filter": 0}
    if segment.first_pts is not None:
        options["threads"] = 1  # the other segments fill the other cores, at less cost
    if seek:
        seconds = segment.first_seconds + float(segment.first / segment.fps) - 0.5
        options |= {"ss": f"{seconds:.3f}", "seek_timestamp": 1, "noaccurate_seek": None}
    if unused := _unused_frames(segment, options):
        options["bsf:v"] = unused.filter
    filters = [
        *([LOG_DECODED] if unused else []),
        f"setpts=PTS-({'STARTPTS' if segment.first_pts is None else segment.first_pts})",
        f"fps={segment.fps}:round=up",
        f"trim=start_pts={segment.first}" + (f":end_pts={segment.end}" if segment.end else ""),
        "showinfo=checksum=0",
        f"scale='clip(round({height}*dar),1,{width})':'clip(round({width}/dar),1,{height})'"
        f":eval=frame:flags={_EXACT_SCALING}",
        "format=rgb24",
        f"pad={width}:{height}:-1:-1:eval=frame",
    ]
    graph = media_input(segment.file.path, **options)[f"V:{segment.track}"].output(
        "pipe:", f="rawvideo", vf=",".join(filters), fps_mode="passthrough"
    )
    run = Ffmpeg(graph, "-filter_threads", "1", *([] if segment.first_pts is None else ["-copyts"]))
    for pixels in run.blocks(width * height * 3):
        if len(pixels) == width * height * 3:
            jpeg = encode_frame(Image.frombytes("RGB", segment.frame_size, pixels))
            yield Chunk(jpeg, 1, hash_bytes(jpeg))
    picture = first_picture(run.log)
    # A film may end before its stated duration, but only a reading from its start can show that.
    is_past_the_end = not picture and segment.first and not seek
    if not is_past_the_end and (not picture or picture.pts != segment.first):
        raise FfmpegError(f"no picture for frame {segment.first}")
    if unused:
        unused.confirm(run.log, segment.first, segment.end)


def _unused_frames(segment: Segment, options: dict[str, Any]) -> UnusedFrames | None:
    """`options` must be the decoding pass's, so that both read the same packets."""
    if not segment.time_base or segment.first_pts is None:
        return None
    until = {"to": f"{segment.first_seconds + segment.end / segment.fps:.3f}"} if segment.end else {}
    listing: dict[str, Any] = options | {"bsf:v": LIST_PACKETS}
    packets = media_input(segment.file.path, **listing)[f"V:{segment.track}"]
    log = Ffmpeg(packets.output("-", f="null", c="copy", **until), "-copyts").run()
    return find_unused_frames(log, segment.first_pts, segment.time_base * segment.fps)
