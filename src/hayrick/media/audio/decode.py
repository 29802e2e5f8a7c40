"""Decoding recordings to 16 kHz mono, the same on any machine."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import ffmpeg
import numpy as np
import soundfile

from hayrick.errors import HayrickError
from hayrick.media.audio import SAMPLE_RATE
from hayrick.media.audio.joins import find_parts
from hayrick.media.audio.notes import Note
from hayrick.media.audio.silence import Measured, Meter, silence_notes
from hayrick.media.ffmpeg import Ffmpeg, FfmpegError, Track, damaged, default_tracks, media_input, probe_track
from hayrick.media.truncation import (
    end_of_sound,
    is_open_ended_wav,
    refuse_if_cut_short,
    stated_flac_seconds,
)

# Vector instructions change the last bit of lossy decoders and of the resampler.
PLAIN_ARITHMETIC = ("-cpuflags", "0", "-filter_threads", "1")
_COPY_BYTES = 1 << 20
_ROUNDING_SECONDS = 0.01
_PLAIN_SAMPLE_BYTES = {"PCM_16": 2, "FLOAT": 4}
_WAV_HEADER_BYTES = 4096


class NoSamplesError(HayrickError):
    """The file has a sound header and nothing after it."""


def stream_recording(path: Path, notes: list[Note] | None = None) -> Iterator[bytes]:
    """One recording of any length, as little-endian 16-bit samples. What is unusual is added to `notes`."""
    notes = [] if notes is None else notes
    parts = find_parts(path)
    if len(parts.starts) == 1:
        yield from _stream_whole(path, notes)
        return
    stated_seconds = 0.0
    for part in _part_files(path, parts.starts):
        with _named_as_part(part, path):
            refuse_if_cut_short(part)
        stated_seconds += stated_flac_seconds(part)
    # Reading in parts gives other samples (76 ms fewer for two joined MP3s), and so another digest and other ids.
    # That is worth a trial decoding, which only a joined file needs.
    if not parts.misread_together and _can_be_read_whole(path, stated_seconds):
        yield from _stream_whole(path, notes)
        return
    notes.append(Note(path, "parts"))
    for part in _part_files(path, parts.starts):
        its_notes: list[Note] = []
        with _named_as_part(part, path):
            yield from _stream_whole(part, its_notes)
        notes.extend(note._replace(recording=path) for note in its_notes)


def decode_clips(
    paths: Sequence[Path], notes: list[Note] | None = None, *, allow_empty: bool = False
) -> Iterator[bytes]:
    """Short recordings, one result each."""
    notes = [] if notes is None else notes
    for path in paths:
        refuse_if_cut_short(path)
    single = [path for path in paths if len(find_parts(path).starts) == 1]
    plain = {path: subtype for path in single if (subtype := _plain_wav_subtype(path))}
    ready = _decode_together([path for path in single if path not in plain], notes)
    for path in paths:
        if path in plain and (sound := _read_plain_wav(path, plain[path])):
            notes += silence_notes([Measured(path, Track(), Meter(sound))])
            yield sound
            continue
        try:
            yield ready.get(path) or b"".join(stream_recording(path, notes))
        except NoSamplesError:
            if not allow_empty:
                raise
            notes.append(Note(path, "empty"))
            yield b""


def _stream_whole(path: Path, notes: list[Note]) -> Iterator[bytes]:
    refuse_if_cut_short(path)
    if _plain_wav_subtype(path) == "PCM_16":
        track = Track()
        blocks: Iterator[bytes] = map(
            bytes, soundfile.blocks(os.fsencode(path), _COPY_BYTES // 2, dtype="int16")
        )
    else:
        track = probe_track(path, "Audio")
        blocks = _ffmpeg_blocks(path, track)
    meter = Meter()
    for block in blocks:
        meter.add(block)
        yield block
    if not meter.samples:
        raise NoSamplesError(str(damaged(path, "it holds no sound")))
    _check_length(path, meter.samples)
    if track.number:
        notes.append(Note(path, "later track"))
    notes += silence_notes([Measured(path, track, meter)])


def _plain_wav_subtype(path: Path) -> str | None:
    """For a WAV that is 16 kHz mono already, and so needs no process. ffmpeg reads or refuses any unusual one."""
    with path.open("rb") as file:
        if file.read(4) != b"RIFF" or is_open_ended_wav(path):
            return None
    try:
        with soundfile.SoundFile(os.fsencode(path)) as wav:
            if (wav.samplerate, wav.channels) != (SAMPLE_RATE, 1) or wav.subtype not in _PLAIN_SAMPLE_BYTES:
                return None
            spare_bytes = path.stat().st_size - wav.frames * _PLAIN_SAMPLE_BYTES[wav.subtype]
            return str(wav.subtype) if wav.frames and spare_bytes < _WAV_HEADER_BYTES else None
    except soundfile.SoundFileError:
        return None


def _read_plain_wav(path: Path, subtype: str) -> bytes | None:
    """The samples that ffmpeg gives. None for floats so wild that only it can say what it makes of them."""
    sound = soundfile.read(os.fsencode(path), dtype="int16" if subtype == "PCM_16" else "float32")[0]
    if subtype == "FLOAT":
        if not -1000 < sound.min() <= sound.max() < 1000:
            return None
        sound = np.rint(sound * 32768).clip(-32768, 32767)
    return bytes(sound.astype("<i2").tobytes())


def _ffmpeg_blocks(path: Path, track: Track) -> Iterator[bytes]:
    # ffmpeg calls the last packet of such a WAV corrupt, since it is shorter than the others.
    leniency = ["-noxerror"] if is_open_ended_wav(path) else []
    try:
        yield from Ffmpeg(_to_samples(path, "pipe:", track), *PLAIN_ARITHMETIC, *leniency).blocks(1 << 20)
    except FfmpegError as error:
        raise error.explained(path, "audio") from None


def _can_be_read_whole(path: Path, stated_seconds: float) -> bool:
    run = Ffmpeg(_to_samples(path, "pipe:", probe_track(path, "Audio")))
    try:
        total_bytes = sum(map(len, run.blocks(1 << 20)))
    except FfmpegError:
        return False
    return total_bytes / 2 / SAMPLE_RATE >= stated_seconds - _ROUNDING_SECONDS


def _part_files(path: Path, starts: list[int]) -> Iterator[Path]:
    """A copy of each part in turn, so that it is checked and decoded as the file that it once was."""
    with tempfile.TemporaryDirectory() as scratch, path.open("rb") as file:
        for number, (start, end) in enumerate(pairwise([*starts, path.stat().st_size]), 1):
            part = Path(scratch) / f"{number}{path.suffix}"
            with part.open("wb") as copy:
                for at in range(start, end, _COPY_BYTES):
                    copy.write(file.read(min(_COPY_BYTES, end - at)))
            yield part
            part.unlink()


@contextmanager
def _named_as_part(part: Path, whole: Path) -> Iterator[None]:
    try:
        yield
    except HayrickError as error:
        raise HayrickError(str(error).replace(str(part), f"{whole}: part {part.stem}")) from None


def _decode_together(paths: Sequence[Path], notes: list[Note]) -> dict[Path, bytes]:
    """They share an ffmpeg, whose start costs more than a clip does. Those left out must be read singly."""
    if not paths:
        return {}
    sounds: dict[Path, bytes] = {}
    measured = []
    with tempfile.TemporaryDirectory() as scratch:
        outputs = {path: Path(scratch) / str(number) for number, path in enumerate(paths)}
        graphs = [_to_samples(path, f"file:{output}", Track()) for path, output in outputs.items()]
        try:
            log = Ffmpeg(ffmpeg.merge_outputs(*graphs), *PLAIN_ARITHMETIC).run()
        except FfmpegError:
            return {}  # one at a time, the error names its file
        for (path, output), track in zip(outputs.items(), default_tracks(log, "Audio"), strict=True):
            if not track.number and (sound := output.read_bytes()):
                _check_length(path, len(sound) // 2)
                sounds[path] = sound
                measured.append(Measured(path, track, Meter(sound)))
    notes += silence_notes(measured)
    return sounds


def _to_samples(path: Path, target: str, track: Track) -> Any:
    sound = media_input(path, end_of_sound(path), threads=1)[f"a:{track.number}"]
    # Raw samples need no clock, and one that steps back, as in chained Ogg, would stop ffmpeg.
    return sound.output(target, f="s16le", ac=1, ar=SAMPLE_RATE, bsf="setts=ts=N")


def _check_length(path: Path, samples: int) -> None:
    seconds, stated = samples / SAMPLE_RATE, stated_flac_seconds(path)
    if seconds < stated - _ROUNDING_SECONDS:
        raise damaged(path, f"it should last {stated:.2f} s and lasts {seconds:.2f} s")
