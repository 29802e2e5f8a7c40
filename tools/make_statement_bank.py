"""Make the clips of the fixed phrases in scenes' statements. The names are the words of `make_speech_bank.py`.

Piper says each phrase several times. Of the takes that wav2vec 2.0 spells best between the bank's words, the one
that whisper-tiny hears most often among other speech is kept.

    python tools/make_statement_bank.py FOLDER_OF_ENGLISH_SPEECH

It needs what `make_speech_bank.py` needs. It only adds the clips that are missing: another take of one would change
the digest of every audio set of scenes.
"""

import random
import re
from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np
import soundfile
import torch
from make_speech_bank import (
    VOICES,
    Clips,
    Listener,
    Speller,
    frame_levels,
    joined,
    load_voice,
    speech_from_arguments,
    spoken,
    takes,
    tidied,
    write_clip,
)
from piper import PiperVoice

from hayrick.media.audio.clips import BUNDLED, BUNDLED_PHRASES
from hayrick.media.vocabulary import word_list
from hayrick.tasks.scene import SCENE_TASKS

FORMS = [
    [part.strip() for part in re.split(r"(\{\w+\})", form.template.lower().removesuffix(".")) if part]
    for task in SCENE_TASKS.values()
    for form in task.forms
]
TAKES, FINALISTS, HEARINGS = 6, 3, 3
HOP = 220


def phrase_takes(voice: PiperVoice, text: str) -> Iterator[np.ndarray]:
    """Before a pause, "the" sounds like "there". So a word follows it, and is cut off in the silence of its "p"."""
    if not text.endswith("the"):
        yield from takes(voice, text + ",", TAKES)
        return
    followed = text + " pot."
    phonemes = voice.phonemize(followed)[0]
    stop = len(phonemes) - phonemes[::-1].index(" ")
    for audio, starts in spoken(voice, followed, TAKES, slower=0.2):
        low, high = starts[stop - 1], starts[stop + 2]
        end = low + HOP * int(frame_levels(audio[low:high], HOP).argmin())
        yield tidied(voice, audio[starts[0] : end + HOP])


def sentences(text: str, count: int) -> list[list[str]]:
    """Statements that hold the phrase, as the clips that they are joined from."""
    forms = islice(cycle(form for form in FORMS if text in form), count)
    return [[random.choice(word_list("words")) if "{" in part else part for part in form] for form in forms]


def best_take(
    text: str, tries: list[np.ndarray], clips: Clips, speller: Speller, listener: Listener
) -> np.ndarray:
    to_spell, *to_hear = sentences(text, 1 + HEARINGS)

    def spelled(take: np.ndarray) -> float:
        return speller.chance(joined(clips | {text: take}, to_spell), " ".join(to_spell))

    best, best_count = tries[0], -1
    for take in sorted(tries, key=spelled, reverse=True)[:FINALISTS]:
        count = sum(listener.hears(clips | {text: take}, *parts) for parts in to_hear)
        if count > best_count:
            best, best_count = take, count
        if count == HEARINGS:
            break
    print(f"{text}: its whole sentence was heard {best_count} times of {HEARINGS}", flush=True)
    return best


def add_phrases(name: str, speller: Speller, listener: Listener) -> None:
    folder = BUNDLED_PHRASES / name
    folder.mkdir(parents=True, exist_ok=True)
    files = [*(BUNDLED / name).glob("*.flac"), *folder.glob("*.flac")]
    clips = {file.stem.replace("-", " "): soundfile.read(file, dtype="float32")[0] for file in files}
    missing = {part for form in FORMS for part in form if "{" not in part} - set(clips)
    voice = load_voice(VOICES[name])
    tries = {text: list(phrase_takes(voice, text)) for text in sorted(missing, key=len)}
    clips |= {text: own[0] for text, own in tries.items()}  # to judge each other by, until they are chosen
    for text, own in tries.items():
        clips[text] = best_take(text, own, clips, speller, listener)
        write_clip(folder, text, clips[text])


def main() -> None:
    speech = speech_from_arguments(__doc__)
    torch.set_num_threads(1)
    speller = Speller()
    listener = Listener("openai/whisper-tiny", speech)
    for name in VOICES:
        print(name, flush=True)
        add_phrases(name, speller, listener)


if __name__ == "__main__":
    main()
