"""Frames, with or without sound, as an MP4 file."""

import re
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import ffmpeg

from hayrick._util.files import scratch_folder, write_chunks
from hayrick.case import CaseRecord
from hayrick.errors import HayrickError
from hayrick.media.ffmpeg import Ffmpeg, FfmpegError

ENCODING = {
    # 4:2:0 is what every loader plays, and it needs even sides.
    "vf": "scale=out_range=tv:flags=accurate_rnd+bitexact+bicubic,format=yuv444p,"
    "pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=flags=accurate_rnd+bitexact+bicubic,format=yuv420p",
    "colorspace": "bt470bg",  # JPEG's, which a player would not assume for a large picture
    "fps_mode": "passthrough",
    "vcodec": "libx264",
    "preset": "veryfast",
    # A constant quantiser, since rate control takes bits from what shows for one frame only: the needle.
    "qp": 20,
    "bf": 0,  # frames are stored in the order shown, so loaders that seek land on the right one
    "g": 30,
    "threads": 1,  # x264's output depends on its thread count
    "x264-params": "cpu-independent=1",
    "fflags": "+bitexact",
    "flags": "+bitexact",
    "movflags": "+faststart",
}
# AAC is what every loader plays. The file's edit list skips the encoder's delay, so the sound keeps its place.
# On speech at this rate, the fast coder takes a quarter of the time and stays closer to the samples.
SOUND_ENCODING = {"acodec": "aac", "aac_coder": "fast", "audio_bitrate": "64k"}


def write_movie(
    case: CaseRecord, frames: Iterable[bytes], fps: Fraction, path: Path, soundtrack: Path | None
) -> None:
    with scratch_folder(path.parent) as scratch:
        write_chunks(jpegs := scratch / "frames.mjpeg", frames)
        tracks = [ffmpeg.input(f"file:{jpegs}", f="mjpeg", framerate=str(fps), flags="+bitexact")]
        if soundtrack:
            tracks.append(ffmpeg.input(f"file:{soundtrack}"))
        encoding = ENCODING | (SOUND_ENCODING if soundtrack else {})
        run = Ffmpeg(ffmpeg.output(*tracks, f"file:{path}", f="mp4", **encoding), "-progress", "pipe:1")
        try:
            report = b"".join(run.blocks(1 << 16))
        except FfmpegError as error:
            raise HayrickError(f"ffmpeg could not write {case.id} as an MP4: {error}") from None
    written = int(re.findall(rb"(?m)^frame=(\d+)", report)[-1])
    if written != case.length:
        raise HayrickError(
            f"ffmpeg wrote {written:,} frames of {case.id}, not {case.length:,}: export `files`"
        )
