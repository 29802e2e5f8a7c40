"""Count how many of the bundled words a Whisper model hears, in each voice, inside built haystacks.

    python tools/hear_bank.py SPEECH [--model openai/whisper-base] [--around 1] [--seed 0] [--every 1]

Whisper gets each needle with some of its haystack either side, and writes freely: it is not shown the words.
A word is heard if the transcript has it whole and rightly spelled. Under 95%, the exit status is 1.
It needs torch and transformers.
"""

import argparse
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from fairness.sets import build_variant
from fairness.whisper import MODEL, Samples, transcribe

import hayrick
from hayrick._util.strings import fill
from hayrick.media.audio import SAMPLE_RATE
from hayrick.media.audio.clips import BUNDLED, Clips
from hayrick.media.audio.place import WORDING
from hayrick.media.vocabulary import word_list
from hayrick.store.reader import StoredSet

TARGET = 0.95
_BATCH = 8


class Excerpt(NamedTuple):
    word: str
    voice: str
    sound: Samples


def excerpts(speech: Path, work: Path, around: float, seed: int) -> Iterator[Excerpt]:
    """One for each word in each voice."""
    # Words and voices are drawn at random, so it takes many cases to meet every pair.
    grid = {"lengths": ["1min"], "depths": list(range(25, 76, 2)), "trials": 100}
    built = build_variant(
        "starter/speech-tasks",
        work,
        None,
        name="hearing",
        source=str(speech.resolve()),
        seed=seed,
        grid=[grid],
    )
    ids = {piece.needle: case.id for case in StoredSet(built.path).cases() for piece in case.pieces}
    clips, reach = Clips(BUNDLED), round(around * SAMPLE_RATE)
    for word in word_list("words"):
        for voice in clips.voices(sentence := fill(WORDING.needle, value=word)):
            if (clip := clips.speak(sentence, voice).stored.id) not in ids:
                sys.exit(f"no case drew {word} in the voice {voice.name}: give another --seed")
            case = built.case(ids[clip])
            start, size = case.needles[0].position, case.needles[0].size
            sound = np.concatenate(list(case.samples()))[max(0, start - reach) : start + size + reach]
            yield Excerpt(word, voice.name, sound)


def transcripts(name: str, sounds: list[Samples]) -> Iterator[str]:
    for first in range(0, len(sounds), _BATCH):
        batch = sounds[first : first + _BATCH]
        # Twelve tokens a second are ample for speech, and end a model that loops.
        most = 12 * max(map(len, batch)) // SAMPLE_RATE
        yield from transcribe(name, batch, max_new_tokens=most)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("speech", type=Path, help="a recording or a folder of them, to build haystacks from")
    parser.add_argument("--model", default=MODEL, help="a multilingual Whisper")
    parser.add_argument("--around", type=float, default=1, help="seconds of haystack either side, up to 13")
    parser.add_argument("--seed", type=int, default=0, help="another puts each word in other surroundings")
    parser.add_argument("--every", type=int, default=1, help="try only every nth clip")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        tried = list(excerpts(options.speech, Path(work), options.around, options.seed))[:: options.every]
    heard = 0
    for excerpt, text in zip(tried, transcripts(options.model, [each.sound for each in tried]), strict=True):
        if excerpt.word in re.findall("[a-z]+", text.lower()):
            heard += 1
        else:
            print(f"missed {excerpt.word} ({excerpt.voice}): {text.strip()}", flush=True)
    print(f"{options.model} heard {heard} of {len(tried)} ({heard / len(tried):.1%})")
    sys.exit(heard < TARGET * len(tried))


if __name__ == "__main__":
    try:
        main()
    except hayrick.HayrickError as error:
        sys.exit(f"hear_bank.py: {error}")
