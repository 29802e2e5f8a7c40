"""Running the bundled ffmpeg, which often reports damage without failing."""

import math
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import ffmpeg
import imageio_ffmpeg

from hayrick.errors import HayrickError

# Playlists and the like are left out: they would have ffmpeg open other files, which no hash covers.
_FORMATS = "mov,matroska,avi,mpegts,mpeg,ogg,flv,asf,wav,w64,flac,mp3,aac,aiff,caf,amr"
_FILES_TIMED = 8
_LOGGED_ERROR = re.compile(r"\[(?:error|fatal|panic)\] (.*)")
_LOGGED_STREAM = re.compile(r"^\[info\] {3,5}Stream #\d+:(\d+)\S*: (Audio|Video): (.*)", re.MULTILINE)


class FfmpegError(HayrickError):
    def explained(self, path: object, wanted: str) -> HayrickError:
        if "matches no streams" in str(self) or "does not contain any stream" in str(self):
            return HayrickError(f"{path} has no {wanted} stream: remove it from the source")
        if "No space left" in str(self):
            return HayrickError(f"the disk is full while decoding {path}: free some space and run this again")
        refusal = damaged(path, f"ffmpeg: {str(self).splitlines()[0]}")
        return HayrickError(f"{refusal}; if it plays well enough, encode it afresh and use the copy")


def damaged(path: object, reason: str) -> HayrickError:
    return HayrickError(
        f"{path} is damaged, cut short or not a media file ({reason}): fetch it again or remove it"
    )


def media_input(path: Path, end: int | None = None, **options: Any) -> Any:
    """The file as an input, or only its first `end` bytes."""
    location = f"file:{path}" if end is None else f"subfile,,start,0,end,{end},,:file:{path}"
    allowed = {"protocol_whitelist": "file,subfile", "format_whitelist": _FORMATS}
    return ffmpeg.input(location, err_detect="crccheck", **allowed, **options)


def stated_seconds(log: str) -> float:
    """The duration that the input's container claims, which may be wrong; 0 if it claims none."""
    clock = re.search(r"^\[info\]   Duration: (\d+):(\d+):([\d.]+)", log, re.MULTILINE)
    return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3]) if clock else 0


def container(log: str) -> str:
    """ffmpeg's name for the input's format, such as "mov" for an MP4."""
    named = re.search(r"^\[info\] Input #0, (\w+),", log, re.MULTILINE)
    return named[1] if named else ""


class Picture(NamedTuple):
    pts: int
    time_base: Fraction

    @property
    def seconds(self) -> Fraction:
        return self.pts * self.time_base


def first_picture(log: str) -> Picture | None:
    """The first to reach the filter `showinfo`."""
    pts = re.search(r"^\[Parsed_showinfo.* n: *0 pts: *(-?\d+)", log, re.MULTILINE)
    time_base = re.search(r"^\[Parsed_showinfo.* config in time_base: (\d+/\d+)", log, re.MULTILINE)
    return Picture(int(pts[1]), Fraction(time_base[1])) if pts and time_base else None


class Track(NamedTuple):
    number: int = 0
    """Among the file's tracks of its kind, from 0."""
    description: str = ""


def default_tracks(log: str, kind: str) -> list[Track]:
    """For each input, its first "Audio" or "Video" track that is marked as default, or else its first."""
    inputs = re.split(r"^\[info\] (?:Stream mapping:|Output #)", log, maxsplit=1, flags=re.MULTILINE)[0]
    chosen = []
    for listing in re.split(r"^\[info\] Input #", inputs, flags=re.MULTILINE)[1:]:
        # Programs may list a stream twice, or out of order.
        descriptions = {
            int(index): description
            for index, its_kind, description in _LOGGED_STREAM.findall(listing)
            if its_kind == kind and "(attached pic)" not in description
        }
        tracks = [Track(number, descriptions[index]) for number, index in enumerate(sorted(descriptions))]
        marked = [track for track in tracks if "(default)" in track.description]
        chosen.append((marked or tracks or [Track()])[0])
    return chosen


def probe_track(path: Path, kind: str) -> Track:
    run = Ffmpeg(media_input(path, threads=1).output("-", f="null", c="copy", t=0))
    with suppress(FfmpegError):  # decoding will say what is wrong, if it matters to this track
        run.run()
    return (default_tracks(run.log, kind) or [Track()])[0]


@cache
def ffmpeg_program() -> str:
    return str(imageio_ffmpeg.get_ffmpeg_exe())


@cache
def ffmpeg_version() -> str:
    return str(imageio_ffmpeg.get_ffmpeg_version())


def estimate_seconds(files: Sequence[Path], usual_bytes_per_second: float) -> float:
    """From the durations that a few of the files state."""
    timed_bytes = timed_seconds = 0.0
    for path in files[:: math.ceil(len(files) / _FILES_TIMED)]:
        with suppress(HayrickError):  # the build will say what is wrong with it
            if seconds := stated_seconds(Ffmpeg(media_input(path).output("-", f="null", t=0)).run()):
                timed_seconds += seconds
                timed_bytes += path.stat().st_size
    bytes_per_second = timed_bytes / timed_seconds if timed_seconds else usual_bytes_per_second
    return sum(path.stat().st_size for path in files) / bytes_per_second


class Ffmpeg:
    """One run of a graph made with ffmpeg-python."""

    def __init__(self, graph: Any, *flags: str) -> None:
        start = [ffmpeg_program(), "-hide_banner", "-nostdin", "-nostats", "-xerror"]
        self._command = ffmpeg.compile(graph, cmd=[*start, "-loglevel", "level+info", *flags])
        self.log = ""

    def blocks(self, size: int) -> Iterator[bytes]:
        """Its standard output. Raises at the end if ffmpeg failed, or so much as logged an error."""
        with tempfile.TemporaryFile() as log:
            with subprocess.Popen(self._command, stdout=subprocess.PIPE, stderr=log) as process:
                assert process.stdout
                try:
                    while block := process.stdout.read(size):
                        yield block
                except BaseException:
                    process.kill()
                    raise
            log.seek(0)
            self.log = log.read().decode(errors="replace")
        if process.returncode < 0 or process.returncode == 255:
            raise HayrickError(f"ffmpeg was stopped (status {process.returncode}): run this again")
        # A file's own tags are logged at the info level, and may say anything.
        lines = [line for line in self.log.splitlines() if not line.startswith("[info]")]
        errors = _LOGGED_ERROR.findall("\n".join(lines))
        if errors or process.returncode:
            raise FfmpegError("\n".join(errors) or f"exit status {process.returncode}")

    def run(self) -> str:
        for _ in self.blocks(1 << 16):
            pass
        return self.log
