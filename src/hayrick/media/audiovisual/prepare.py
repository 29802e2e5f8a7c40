"""Giving each sampled frame of a film the second of sound that starts with it."""

import logging
import re
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import ffmpeg
import numpy as np

from hayrick._util.cache import Entry, cached
from hayrick._util.hashing import hash_bytes, hash_data
from hayrick._util.workers import Workers
from hayrick.media.audio import SAMPLE_RATE
from hayrick.media.audio.decode import PLAIN_ARITHMETIC
from hayrick.media.audio.notes import OUTSIDE_DIGEST
from hayrick.media.audio.render import encode_flac
from hayrick.media.audio.silence import Meter
from hayrick.media.audiovisual.tracks import pack_second
from hayrick.media.ffmpeg import (
    Ffmpeg,
    FfmpegError,
    container,
    ffmpeg_version,
    first_picture,
    media_input,
    probe_track,
)
from hayrick.media.haystack import Chunk, Prepared, write_rows
from hayrick.media.video.prepare import SampledFilm, join_films, sample_films, work_on_film
from hayrick.recipe import Recipe
from hayrick.sources.source import Source

log = logging.getLogger(__name__)

_SECOND_BYTES = 2 * SAMPLE_RATE
_ENTRY_VERSION = 2
"""Part of the cache's keys. Raise it when a film comes to give other sound."""
_FIRST_PACKET = re.compile(r"^\[showinfo @ \w+\] \[info\] n: *0 .* dt:(-?[\d.]+) ", re.MULTILINE)
# The start is set to the sample. Later, timestamps are followed once they are 20 ms off: containers round them.
_FOLLOW_TIMESTAMPS = "aresample=first_pts=0:min_comp=0.00001:min_hard_comp=0.02"


def prepare(recipe: Recipe, source: Source, cache: Path, workers: Workers) -> Prepared:
    films = sample_films(recipe, source, cache, workers)
    jobs = [partial(work_on_film, each.film, _with_sound, each, cache) for each in films]
    entries = workers.run("add soundtracks", jobs)
    haystack = join_films(
        source, [each._replace(rows=[entry]) for each, entry in zip(films, entries, strict=True)]
    )
    if silent := [each.film for each, entry in zip(films, entries, strict=True) if entry.facts["is_silent"]]:
        haystack.source_notes = {OUTSIDE_DIGEST["silent"]: len(silent)}
        first = silent[0].credit.identifier if silent[0].credit else silent[0].file.path
        others = f" and {len(silent) - 1:,} more" if len(silent) > 1 else ""
        log.warning("there is no sound in %s%s, so speech is easy to find there", first, others)
    return haystack


def _with_sound(sampled: SampledFilm, cache: Path) -> Entry:
    file, frames = sampled.film.file, Prepared(sampled.rows, "").places

    def make(folder: Path) -> dict[str, Any]:
        meter = Meter()

        def rows() -> Iterator[Chunk]:
            """A film lasts as long as its frames. Its sound is cut there, or filled up with silence."""
            seconds = _seconds_of_sound(file.path, sampled.track)
            for frame in frames:
                raw = next(seconds, b"").ljust(_SECOND_BYTES, b"\0")
                meter.add(raw)
                data = pack_second(frame.read().data, encode_flac(np.frombuffer(raw, "<i2")))
                yield Chunk(data, SAMPLE_RATE, hash_data(frame.content_sha256, hash_bytes(raw)))
            for _ in seconds:  # damage is reported at the end
                pass

        try:
            facts = write_rows(folder, rows())
        except FfmpegError as error:
            raise error.explained(file.path, "audio") from None
        return facts | {"is_silent": meter.is_silent}

    key = [
        file.sha256,
        hash_data([frame.content_sha256 for frame in frames]),
        _ENTRY_VERSION,
        ffmpeg_version(),
    ]
    return cached(cache, "soundtracks", key, make, [file])


def _seconds_of_sound(path: Path, video_track: int) -> Iterator[bytes]:
    """From the moment of the first picture.

    Both runs read both tracks, since ffmpeg starts the clock of some containers at the earliest track that is read.
    """
    if not (track := probe_track(path, "Audio")).description:
        return
    # A new filter graph at a change of format would start the clock again.
    film = media_input(path, threads=1, reinit_filter=0)
    picture, sound = film[f"V:{video_track}"], film[f"a:{track.number}"]
    probe = ffmpeg.merge_outputs(
        picture.output("-", f="null", vf="showinfo", vframes=1),
        picture.output("-", f="null", c="copy", bsf="showinfo", vframes=1),
        sound.output("-", f="null", c="copy", t=0),
    )
    start = round(_first_picture_seconds(Ffmpeg(probe).run()) * SAMPLE_RATE)
    filters = [
        f"aresample={SAMPLE_RATE}",
        "aformat=sample_fmts=s16:channel_layouts=mono",
        f"asetpts=PTS-({start})",
        _FOLLOW_TIMESTAMPS,
    ]
    graph = ffmpeg.merge_outputs(
        sound.output("pipe:", f="s16le", af=",".join(filters), bsf="setts=ts=N"),
        picture.output("-", f="null", c="copy", bsf="setts=ts=N"),
    )
    yield from Ffmpeg(graph, *PLAIN_ARITHMETIC).blocks(_SECOND_BYTES)


def _first_picture_seconds(log: str) -> Fraction:
    if container(log) == "avi":
        # AVI has no times of showing. ffmpeg times a picture by when it leaves the decoder, which with B-frames
        # is some packets late. The first picture belongs at the time of the first packet.
        if packet := _FIRST_PACKET.search(log):
            return Fraction(packet[1])
    elif picture := first_picture(log):
        return picture.seconds
    raise FfmpegError("its first picture has no time")
