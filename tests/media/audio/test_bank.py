import subprocess
import sys
from itertools import permutations

import numpy as np
import pytest
import soundfile
from helpers import ROOT

from hayrick.media.audio.clips import BUNDLED
from hayrick.media.vocabulary import word_list

WORDS = word_list("words")
VOICES = sorted(folder for folder in BUNDLED.iterdir() if folder.is_dir())
CARRIERS = {"the-secret-keyword-is", "the-secret-keyword-for", "is", "is-the-same-as-for"}


def test_every_voice_says_every_word_and_carrier():
    assert len(VOICES) > 1 and len(set(WORDS)) >= 64 and "needle" in WORDS
    for voice in VOICES:
        assert {clip.stem for clip in voice.iterdir()} == {*WORDS, *CARRIERS}


def test_no_word_holds_another_which_a_substring_match_would_take_for_it():
    assert [pair for pair in permutations(WORDS, 2) if pair[0] in pair[1]] == []


def test_clips_join_without_a_click_or_a_jump_in_loudness():
    for clip in BUNDLED.glob("*/*.flac"):
        sound, rate = soundfile.read(clip)
        assert (rate, sound.ndim, sound[0], sound[-1]) == (16_000, 1, 0, 0), clip
        assert 10 * np.log10(np.mean(sound**2)) == pytest.approx(-23, abs=0.5), clip


@pytest.mark.heavy
def test_whisper_hears_the_bank_inside_real_speech(samples):
    speech = samples / "speech" / "voxpopuli"
    command = [sys.executable, ROOT / "tools" / "hear_bank.py", speech, "--model", "openai/whisper-tiny"]
    run = subprocess.run([*command, "--every", "3"], capture_output=True, text=True)  # odd, for both voices
    assert run.returncode == 0, run.stdout + run.stderr[-2000:]
    assert f" of {len(WORDS) * len(VOICES) // 3} " in run.stdout
