"""Check that two recognisers, given the list of a ledger's words, know every clip in every voice.

    python tools/hear_ledger_words.py [--seed 0]

The words are shuffled into statements such as "otter lemon pays heron drum". Whisper is held to that form, and
wav2vec 2.0 is told where each word lies. If either mishears one, the exit status is 1. It needs torch and transformers.
"""

import argparse
import random
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import soundfile
import torch
from fairness import wav2vec, whisper
from ledger_bank import LEDGER_CLIPS, VERB, clip_file, code_points

HALF_GAP = 800
VERB_PLACE = 2


def statements(words: tuple[str, ...], seed: str) -> Iterator[list[str]]:
    """They hold every word, and the last is filled up with the first words again."""
    order = random.Random(seed).sample(words, len(words)) * 2
    for first in range(0, len(words), 4):
        yield [*order[first : first + 2], VERB, *order[first + 2 : first + 4]]


def whisper_reading(clips: list[np.ndarray], words: tuple[str, ...]) -> list[str]:
    decoder = whisper.Decoder(np.concatenate(clips).tobytes(), "")
    return [decoder.choose((VERB,) if place == VERB_PLACE else words) for place in range(len(clips))]


def wav2vec_reading(clips: list[np.ndarray], words: tuple[str, ...]) -> list[str]:
    options, letters = [*words, VERB], wav2vec.alphabet()
    scores = -torch.from_numpy(wav2vec.letter_costs(np.concatenate(clips)))
    # The model often splits a rare word, so a word break counts as a blank.
    blank = letters["<pad>"]
    scores[:, blank] = torch.logaddexp(scores[:, blank], scores[:, letters["|"]])
    spellings = torch.tensor([letters[letter] for option in options for letter in option.upper()])
    reading = []
    for start, end in pairwise(np.cumsum([0, *map(len, clips)]) // wav2vec.HOP):
        frames = scores[start:end, None].expand(-1, len(options), -1)
        sizes = [len(frames)] * len(options), [len(option) for option in options]
        losses = torch.nn.functional.ctc_loss(frames, spellings, *sizes, blank=blank, reduction="none")
        reading.append(options[int(losses.argmin())])
    return reading


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0, help="another gives each word other neighbours")
    seed, words = parser.parse_args().seed, tuple(code_points())
    readers = {whisper.MODEL: whisper_reading, wav2vec.MODEL: wav2vec_reading}
    names, misses = 0, Counter()
    for voice in sorted(folder.name for folder in LEDGER_CLIPS.iterdir()):
        for said in statements(words, f"{seed} {voice}"):
            clips = [
                np.pad(soundfile.read(clip_file(voice, word), dtype="int16")[0], HALF_GAP) for word in said
            ]
            names += len(said) - 1
            for model, read in readers.items():
                for word, heard in zip(said, read(clips, words), strict=True):
                    if heard != word:
                        misses[model] += 1
                        print(f"{model} heard {word} ({voice}) as {heard}, in: {' '.join(said)}", flush=True)
    for model in readers:
        print(f"{model} made {misses[model]} mistakes in {names} spoken words of names")
    sys.exit(misses.total() > 0)


if __name__ == "__main__":
    main()
