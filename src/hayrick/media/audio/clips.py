"""Speaking a needle by joining clips. A clip's file name is the words it says; its folder is its voice."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hayrick._util.hashing import HashedFile, hash_bytes
from hayrick.case import StoredNeedle
from hayrick.errors import HayrickError
from hayrick.media.audio import RECORDINGS, SAMPLE_RATE
from hayrick.media.audio.decode import decode_clips
from hayrick.media.audio.levels import speech_level
from hayrick.media.audio.notes import CAUSES, Note
from hayrick.media.audio.render import Samples, decode_flac, encode_flac
from hayrick.sources.listing import list_files

BUNDLED = Path(__file__).with_name("bank")
BUNDLED_PHRASES = Path(__file__).with_name("phrases")
"""For scenes. They are kept apart, since other tasks draw their values from all the words in `BUNDLED`."""
BUNDLED_LEDGER_WORDS = Path(__file__).with_name("ledger")
"""Those of a ledger that `BUNDLED` lacks."""
MAX_CLIP_SECONDS = 30

_PART_STEP = SAMPLE_RATE // 100
_GAP = np.zeros(SAMPLE_RATE // 10, np.int16)
_MARGIN = np.zeros(3 * SAMPLE_RATE // 10, np.int16)

Phrase = tuple[str, ...]


class Clip(NamedTuple):
    stored: StoredNeedle
    sound: Samples


class Utterance(NamedTuple):
    stored: StoredNeedle
    sound: Samples
    level: int


def phrase(text: str) -> Phrase:
    return tuple(word for word in re.split(r"[\s_.,:;!?\"“”-]+", text.casefold()) if word)


class Clips:
    def __init__(self, folder: Path, *, for_scenes: bool = False, for_ledgers: bool = False) -> None:
        self._folder = folder
        found = sorted(folder.glob("*/*.flac")) if folder == BUNDLED else list_files(folder, RECORDINGS)
        files = {file: file.relative_to(folder) for file in found}
        if for_scenes and folder == BUNDLED:
            further = BUNDLED_LEDGER_WORDS if for_ledgers else BUNDLED_PHRASES
            files |= {file: file.relative_to(further) for file in sorted(further.glob("*/*.flac"))}
        self._voices: dict[Path, dict[Phrase, Path]] = {}
        for file, name in files.items():
            other = self._voices.setdefault(folder / name.parent, {}).setdefault(phrase(file.stem), file)
            if other != file:
                raise HayrickError(f"{other} and {file} say the same words in one voice: keep one")
        self._files = {file: HashedFile.of(file) for file in files}
        self.fingerprint = [(name.as_posix(), self._files[file].sha256) for file, name in files.items()]
        self._clip = lru_cache(maxsize=1024)(self._read)
        self.speak = lru_cache(maxsize=256)(self._speak)
        self._part = lru_cache(maxsize=None)(self._as_part)

    def values(self, template: str) -> tuple[str, ...]:
        """The words that some voice can say in the template's `{value}`."""
        words = {word for clips in self._voices.values() for said in clips for word in said}
        fixed = set(phrase(template))
        return tuple(
            word for word in sorted(words - fixed) if self.voices(re.sub(r"\{\w+\}", word, template))
        )

    def voices(self, text: str) -> list[Path]:
        return [voice for voice, clips in self._voices.items() if _cover(phrase(text), clips)]

    def in_each_voice(self, words: Sequence[str]) -> list[dict[str, Samples]]:
        """A clip of each word, in every voice that has them all."""
        lacking = {
            voice: [word for word in words if (word,) not in clips] for voice, clips in self._voices.items()
        }
        if fewest := min(lacking.values(), key=len):
            raise self.cannot_say(fewest[0])
        whole = [clips for voice, clips in self._voices.items() if not lacking[voice]]
        return [{word: self._clip(clips[word,]) for word in words} for clips in whole]

    def cannot_say(self, text: str) -> HayrickError:
        bank = "the bundled clips" if self._folder == BUNDLED else f"the clips in {self._folder}"
        return HayrickError(
            f"{bank} cannot say {text!r}: set `clips` to a folder of recordings, each named for the words it "
            "says, such as the-secret-keyword-is.wav and walrus.wav"
        )

    def parts(self, text: str, voice: Path) -> list[Clip]:
        """Clips that say the text when laid end to end. A set stores each once, however many statements use it."""
        return [self._part(file) for file in _cover(phrase(text), self._voices[voice])]

    def _as_part(self, file: Path) -> Clip:
        # In whole steps, since an odd number of samples would mark every statement that has this clip.
        clip, half_gap = self._clip(file), len(_GAP) // 2
        sound = np.pad(clip, (half_gap, half_gap + -len(clip) % _PART_STEP))
        return Clip(_stored(" ".join(phrase(file.stem)), sound), sound)

    def _speak(self, text: str, voice: Path) -> Utterance:
        parts = [
            part for file in _cover(phrase(text), self._voices[voice]) for part in (_GAP, self._clip(file))
        ]
        sound = np.concatenate([_MARGIN, *parts[1:], _MARGIN])
        return Utterance(_stored(text, sound), sound, speech_level(sound))

    def _read(self, file: Path) -> Samples:
        if self._folder == BUNDLED:
            return decode_flac(file.read_bytes())
        notes: list[Note] = []
        (raw,) = decode_clips([file], notes)
        self._files[file].require_unchanged()
        sound = np.frombuffer(raw, "<i2")
        if any(note.kind == "cancelled" for note in notes):
            raise HayrickError(f"{file} {CAUSES['cancelled']}")
        if any(note.kind == "silent" for note in notes) or len(sound) > MAX_CLIP_SECONDS * SAMPLE_RATE:
            raise HayrickError(f"{file} is silent or past the limit of {MAX_CLIP_SECONDS} s: record it again")
        # A recording may start or stop abruptly: 5 ms of fade keeps it from clicking.
        from_edge = np.minimum(np.arange(len(sound)), np.arange(len(sound))[::-1])
        return np.asarray(sound * np.minimum(from_edge, 80) // 80, np.int16)


def _stored(text: str, sound: Samples) -> StoredNeedle:
    return StoredNeedle(hash_bytes(sound.astype("<i2").tobytes())[:16], text, encode_flac(sound))


def _cover(words: Phrase, clips: dict[Phrase, Path]) -> list[Path]:
    """Clips that say these words, longest first; none if they cannot be said."""
    for end in range(len(words), 0, -1):
        if words[:end] in clips:
            rest = _cover(words[end:], clips)
            if rest or end == len(words):
                return [clips[words[:end]], *rest]
    return []
