"""Rendering an audio case."""

import io
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import soundfile
from numpy.typing import NDArray

from hayrick._util.spool import RecentSpools
from hayrick.case import CaseRecord, Haystack, Needle, Piece, slices
from hayrick.errors import HayrickError
from hayrick.media.audio import SAMPLE_RATE, UNIT_GAIN
from hayrick.media.audio.ledger_sound import VOICE, WordClips, ledger_samples
from hayrick.media.ledger import named_bank, stored_bank
from hayrick.media.rendering import Part, Renderer, RequestLimits, content_pieces
from hayrick.store.reader import StoredSet

Samples = NDArray[np.int16]

RAMP_SAMPLES = 160
MAX_WAV_SECONDS = (2**32 - 44) // (2 * SAMPLE_RATE)
_LEDGER_FLAC_BYTES_PER_SECOND = 14_000


def encode_flac(sound: Samples) -> bytes:
    flac = io.BytesIO()
    soundfile.write(flac, sound, SAMPLE_RATE, "PCM_16", format="FLAC")
    return flac.getvalue()


@lru_cache(maxsize=8)
def decode_flac(flac: bytes) -> Samples:
    sound: Samples = soundfile.read(io.BytesIO(flac), dtype="int16")[0]
    sound.flags.writeable = False
    return sound


def span_samples(haystack: Haystack, start: int, size: int) -> Iterator[Samples]:
    for row, low, high in slices(haystack, start, size):
        # soundfile swallows an interrupt that lands in one of its callbacks, and returns what it had read.
        if len(sound := decode_flac(row.data)) != row.size:
            decode_flac.cache_clear()
            raise HayrickError(f"the sound at sample {row.start:,} was not read whole: run this again")
        yield sound[low:high]


@lru_cache(maxsize=256)
def _decode_clip(flac: bytes) -> Samples:
    """With a cache of its own, since a scene's many clips would push the haystack's rows out."""
    return decode_flac.__wrapped__(flac)


@lru_cache(maxsize=4)
def _stored_voice(stored: StoredSet, bank: str) -> WordClips:
    return {word: decode_flac.__wrapped__(flac) for word, flac in stored_bank(stored, bank).items()}


def ledger_clips(stored: StoredSet, case: CaseRecord) -> WordClips:
    return _stored_voice(stored, named_bank(case, VOICE))


def raw_clips(clips: WordClips) -> dict[str, bytes]:
    """A voice is known by these, since another encoder may write other FLAC."""
    return {word: clip.astype("<i2").tobytes() for word, clip in clips.items()}


def samples(stored: StoredSet, case: CaseRecord) -> Iterator[Samples]:
    """The case's sound, in chunks."""
    pieces = content_pieces(case)
    last, tone = 0, None
    for piece, following in zip(pieces, [*pieces[1:], None], strict=True):
        if piece.kind == "haystack":
            for chunk in span_samples(stored, *piece.span):
                last = int(chunk[-1])
                yield chunk
        elif piece.kind == "tone":
            tone = piece
        elif piece.kind == "ledger":
            yield from ledger_samples(case, ledger_clips(stored, case))
        else:
            first = 0
            if following and following.kind == "haystack":
                first = int(next(span_samples(stored, following.span[0], 1))[0])
            sound = needle_clips(stored, piece).astype(np.int64) * (piece.gain or 0) // UNIT_GAIN
            if tone:
                sound += _room_tone(stored, tone, len(sound))
            yield _spliced(sound, last, first)
            last, tone = 0, None


def needle_clips(stored: StoredSet, piece: Piece) -> Samples:
    """The clips that the piece names, end to end, in the middle of its size."""
    clips = [_decode_clip(stored.needle_data(name)) for name in (piece.needle or "").split()]
    spare = (piece.size or 0) - sum(map(len, clips))
    if spare < 0 or not clips:
        raise HayrickError(
            f"the clips of {piece.text!r} do not fit its size: build or download the set again"
        )
    return np.pad(np.concatenate(clips), (spare // 2, spare - spare // 2))


def _room_tone(stored: StoredSet, piece: Piece, size: int) -> NDArray[np.int64]:
    """The piece's span, forwards and backwards in turn, so that it repeats without a click."""
    tone = np.concatenate(list(span_samples(stored, *piece.span))).astype(np.int64)
    return np.resize(np.concatenate([tone, tone[::-1]]) * (piece.gain or 0) // UNIT_GAIN, size)


def _spliced(sound: NDArray[np.int64], before: int, after: int) -> Samples:
    """The needle's ends ramp to the samples next to them, so that no cut clicks."""
    falling = np.arange(RAMP_SAMPLES, 0, -1)
    sound[:RAMP_SAMPLES] += (before - sound[0]) * falling // RAMP_SAMPLES
    sound[-RAMP_SAMPLES:] += (after - sound[-1]) * falling[::-1] // RAMP_SAMPLES
    return np.clip(sound, -32768, 32767).astype(np.int16)


def excerpts(chunks: Iterator[Samples], needles: Sequence[Needle]) -> Iterator[Samples]:
    """The sound at each needle's place, in order. It reads the chunks to their end."""
    held, start = np.zeros(0, np.int16), 0
    for needle in needles:
        end = needle.position + needle.size
        while start + len(held) < end and (chunk := next(chunks, None)) is not None:
            passed = min(len(held), max(0, needle.position - start))
            held, start = np.concatenate([held[passed:], chunk]), start + passed
        yield held[max(0, needle.position - start) : max(0, end - start)]
    for _ in chunks:
        pass


def write_audio(target: Path | io.BytesIO, chunks: Iterable[Samples], container: str = "FLAC") -> None:
    try:
        with soundfile.SoundFile(target, "w", SAMPLE_RATE, 1, "PCM_16", format=container) as file:
            for chunk in chunks:
                file.write(chunk)
    except (soundfile.SoundFileError, AssertionError) as error:  # soundfile asserts on a short write
        raise HayrickError(f"cannot write {target}: is the disk full? {error}") from None


def wav_chunks(chunks: Iterable[Samples], count: int) -> Iterator[bytes]:
    """A WAV of `count` samples as a stream, which soundfile cannot write: it goes back to fill in the header."""
    size = 2 * count
    yield b"RIFF" + struct.pack("<I", 36 + size) + b"WAVE"
    yield b"fmt " + struct.pack("<IHHIIHH", 16, 1, 1, SAMPLE_RATE, 2 * SAMPLE_RATE, 2, 16)  # 16-bit mono PCM
    yield b"data" + struct.pack("<I", size)
    written = 0
    for chunk in chunks:
        written += len(chunk)
        yield chunk.astype("<i2").tobytes()
    if written != count:
        raise HayrickError(f"a case has {written:,} samples, not {count:,}: run `hayrick verify --deep`")


class AudioRenderer(Renderer):
    file_name = "audio.flac"
    column = pa.field("audio", pa.binary())
    stored_units_per_length = SAMPLE_RATE

    def content(self, case: CaseRecord, audio_format: str, spool: Path | None) -> Iterator[Part]:
        yield Part(f"audio/{audio_format}", self._encoded(case, audio_format, spool))

    def samples(self, case: CaseRecord) -> Iterator[Samples]:
        return samples(self.stored, case)

    def unsendable(self, case: CaseRecord) -> str | None:
        return "over the 37 hours that a request's WAV holds" if case.length > MAX_WAV_SECONDS else None

    def refusal(self, case: CaseRecord, limits: RequestLimits) -> str | None:
        if limits.audio_format == "wav":
            return limits.too_large if self.content_bytes(case) * 4 // 3 > limits.bytes else None
        return super().refusal(case, limits)

    def write_file(self, case: CaseRecord, path: Path) -> None:
        write_audio(path, samples(self.stored, case))

    def ledger_bytes_per_length(self, case: CaseRecord) -> float:
        return _LEDGER_FLAC_BYTES_PER_SECOND

    def content_bytes(self, case: CaseRecord, audio_format: str | None = "wav") -> int:
        return 2 * SAMPLE_RATE * case.length if audio_format == "wav" else self.estimated_bytes(case)

    def sample(self, case: CaseRecord, needle: Needle) -> Part:
        margin = 3 * SAMPLE_RATE
        with_margins = replace(needle, position=needle.position - margin, size=needle.size + 2 * margin)
        return Part("audio/flac", [encode_flac(next(excerpts(self.samples(case), [with_margins])))])

    def describe_position(self, position: int) -> str:
        return f"sample {position:,} at {position / SAMPLE_RATE:,.2f} s"

    def describe_span(self, size: int) -> str:
        return f"{size / SAMPLE_RATE:,.2f} s of sound"

    @cached_property
    def _recent(self) -> RecentSpools:
        return RecentSpools()

    def _wav(self, case: CaseRecord) -> Iterator[bytes]:
        return wav_chunks(samples(self.stored, case), case.length * SAMPLE_RATE)

    def _encoded(self, case: CaseRecord, container: str, spool: Path | None) -> Iterator[bytes]:
        if container == "wav" and case.length > MAX_WAV_SECONDS:
            raise HayrickError(f"{case.id} is longer than the 37 hours a WAV holds: send it as a FLAC file")
        if container == "wav" and case.in_scene and spool is None:
            yield from self._recent.get((case.ledger, content_pieces(case)), lambda: self._wav(case))
            return
        if container == "wav":
            yield from self._wav(case)
            return
        memory = io.BytesIO()
        write_audio(spool or memory, samples(self.stored, case), container.upper())
        if spool is None:
            yield memory.getvalue()
            return
        with spool.open("rb") as file:
            while block := file.read(1 << 20):
                yield block
