"""Short ways to build audio sets and to hear them, with numpy alone."""

import struct
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from helpers import build, ffmpeg, write_recipe

from hayrick.media.audio.render import span_samples
from hayrick.store.reader import StoredSet

RATE = 16_000
ID3V1 = b"TAG" + b"A title".ljust(125, b"\0")
ID3V2 = b"ID3\3\0\0\0\0\x20\0" + bytes(4096)
_APE_ITEM = struct.pack("<II", 7, 0) + b"Title\0A title"
APE = b"".join(
    b"APETAGEX" + struct.pack("<IIII", 2000, len(_APE_ITEM) + 32, 1, flags) + bytes(8) + item
    for flags, item in [(0xA0000000, _APE_ITEM), (0x80000000, b"")]
)
COVER = ("-f", "lavfi", "-i", "color=s=64x64:r=1:d=1", "-map", 0, "-map", 1, "-c:v", "mjpeg")
COVER += ("-disposition:v", "attached_pic")


def record(path, *options, hertz=440, seconds=3):
    """A tone over a little noise, so that no codec can shrink it to nothing."""
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(_recorded(path.suffix, options, hertz, seconds))
    return path


@cache
def _recorded(suffix, options, hertz, seconds):
    sound = f"aevalsrc=0.3*sin(2*PI*{hertz}*t)+0.02*random(0):s=16000:d={seconds}"
    if "pipe:" in options:
        return ffmpeg("-f", "lavfi", "-i", sound, *options)
    with tempfile.TemporaryDirectory() as scratch:
        ffmpeg("-f", "lavfi", "-i", sound, *options, path := Path(scratch, f"sound{suffix}"))
        return path.read_bytes()


def build_audio(folder, source, lengths=(8,), depths=(0,), grid=None, **keys):
    return build(write_recipe(folder, source, list(lengths), list(depths), grid, modality="audio", **keys))


def haystack(folder, source):
    stored = StoredSet(build_audio(folder, source).path)
    return np.concatenate(list(span_samples(stored, 0, stored.size)))


def split(case):
    """The sound before the needle, of the needle and after it, going by the record."""
    (needle,) = case.needles
    return np.split(np.concatenate(list(case.samples())), [needle.position, needle.position + needle.size])


def tone(seconds, hertz=440, level=0.3):
    return level * np.sin(2 * np.pi * hertz * np.arange(round(seconds * RATE)) / RATE)


def pitch(sound):
    return np.abs(np.fft.rfft(sound)).argmax() * RATE / len(sound)


def loudness(sound):
    """Decibels below full scale of the louder half of the 50 ms stretches that are not silent."""
    power = ((sound[: len(sound) // 800 * 800] / 32768) ** 2).reshape(-1, 800).mean(1)
    power = power[power > power.max() / 1000]
    return 10 * np.log10(power[power >= np.median(power)].mean())
