"""The Gemini 1.5 report's audio baseline, in small: Whisper on 30-second chunks, then a search of the text.

    python tools/whisper_baseline.py SET PREDICTIONS [--model openai/whisper-tiny] [--max-length 1min]

The report gave the transcript to GPT-4 Turbo. A pattern match stands in for that step here, so these
scores are not the report's. It needs torch and transformers.
"""

import argparse
import re
import sys
from collections.abc import Iterable, Iterator

import numpy as np
from fairness.whisper import Samples, transcribe

import hayrick
from hayrick.media.audio import SAMPLE_RATE

CHUNK = 30 * SAMPLE_RATE
KEYWORD = re.compile(r"key\W*word\W+is\W+(\w+)", re.IGNORECASE)


def chunks(sound: Iterable[Samples]) -> Iterator[Samples]:
    """They do not overlap, so a needle that lies across two may be lost."""
    rest = np.empty(0, np.int16)
    for piece in sound:
        rest = np.concatenate([rest, piece])
        while len(rest) >= CHUNK:
            yield rest[:CHUNK]
            rest = rest[CHUNK:]
    if len(rest):
        yield rest


def answer(transcript: str) -> str:
    """One word only: the whole transcript would contain the answer without having found it."""
    found = KEYWORD.search(transcript)
    return found[1].lower() if found else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set")
    parser.add_argument("predictions")
    parser.add_argument("--model", default="openai/whisper-tiny", help="a multilingual Whisper")
    parser.add_argument("--max-length")
    options = parser.parse_args()
    speech = hayrick.open(options.set)

    def ask(case: hayrick.Case) -> str:
        heard = (
            transcribe(options.model, [chunk], return_timestamps=True) for chunk in chunks(case.samples())
        )
        transcript = " ".join(text for (text,) in heard)
        print(f"{case.id}: {transcript}", file=sys.stderr)
        return answer(transcript)

    name = f"{options.model} and a pattern match"
    scores = speech.run(ask, options.predictions, model=name, task="needle", max_length=options.max_length)
    print(f"recall {scores['recall']}\n{scores['signature']}")


if __name__ == "__main__":
    try:
        main()
    except hayrick.HayrickError as error:
        sys.exit(f"whisper_baseline.py: {error}")
