"""Make the clips of a ledger's words, and of the verb between its names.

Piper says a word until wav2vec 2.0 is sure of its spelling, or a few times, and the clearest take is kept.

    python tools/make_ledger_bank.py [--takes 4]

It needs what `make_speech_bank.py` needs. It only adds the clips that are missing: another take of one would change
the digest of every spoken ledger. Check the result with `hear_ledger_words.py`, and delete a clip to retake it.
"""

import argparse

import numpy as np
import torch
from ledger_bank import LEDGER_CLIPS, VERB, clip_file, code_points
from make_speech_bank import SURE, VOICES, Speller, load_voice, takes, write_clip
from piper import PiperVoice


def clearest_take(voice: PiperVoice, word: str, most: int, speller: Speller) -> tuple[float, np.ndarray]:
    tried = []
    for take in takes(voice, word + ("," if word == VERB else "."), most):
        chance = speller.chance(take, word)
        tried.append((chance, take))
        if chance > SURE:
            break
    return max(tried, key=lambda each: each[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--takes", type=int, default=4, help="the most takes of one word")
    most = parser.parse_args().takes
    torch.set_num_threads(1)
    speller = Speller()
    for name, model in VOICES.items():
        voice, folder = load_voice(model), LEDGER_CLIPS / name
        folder.mkdir(parents=True, exist_ok=True)
        for word in [VERB, *code_points()]:
            if not clip_file(name, word).exists():
                chance, take = clearest_take(voice, word, most, speller)
                write_clip(folder, word, take)
                print(f"{word} ({name}): spelled with a chance of {chance:.2f}", flush=True)


if __name__ == "__main__":
    main()
