import re
from itertools import permutations

import numpy as np
import pytest
import soundfile
from helpers import ROOT

from hayrick.media.audio.clips import BUNDLED

LEDGER = BUNDLED.with_name("ledger")
LINES = (ROOT / "src/hayrick/tasks/ledger_words.tsv").read_text(encoding="utf-8").splitlines()
WORDS = [line.split("\t")[0] for line in LINES]


def test_there_are_enough_words_in_order_and_each_has_its_own_picture():
    assert len(WORDS) >= 182 and sorted(WORDS) == WORDS
    assert [line for line in LINES if not re.fullmatch(r"[a-z]+\t[0-9a-f]{4,5}", line)] == []
    assert len({line.split("\t")[1] for line in LINES}) == len(WORDS)


def test_no_word_holds_another():
    assert [pair for pair in permutations([*WORDS, "pays"], 2) if pair[0] in pair[1]] == []


@pytest.mark.parametrize("voice", ["john", "linda"])
def test_a_voice_has_one_clip_of_each_word_and_no_spare(voice):
    shared = {clip.stem for clip in (BUNDLED / voice).iterdir()}
    assert {clip.stem for clip in (LEDGER / voice).iterdir()} == {*WORDS, "pays"} - shared


def test_clips_join_without_a_click_or_a_jump_in_loudness():
    for clip in LEDGER.glob("*/*.flac"):
        sound, rate = soundfile.read(clip)
        assert (rate, sound.ndim, sound[0], sound[-1]) == (16_000, 1, 0, 0), clip
        assert 10 * np.log10(np.mean(sound**2)) == pytest.approx(-23, abs=0.5), clip
