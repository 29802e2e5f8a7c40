import numpy as np
import pytest
from fairness import core_media, wav2vec
from fairness import core_media_shortcuts as shortcuts
from fairness.core_view import FORMS
from fairness.measuring import Choices
from helpers import make_speech

from hayrick.media.vocabulary import word_list

LETTERS = {letter: number for number, letter in enumerate(["<pad>", *"|ABCDEFGHIJKLMNOPQRSTUVWXYZ"])}


def costs_of(transcript):
    """As from a model that is sure of each letter."""
    frames = [frame for letter in transcript.upper().replace(" ", "|") for frame in (LETTERS[letter], 0, 0)]
    return np.where(np.arange(len(LETTERS)) == np.array(frames)[:, None], 0, 10).astype(np.float32)


def test_statements_are_spotted_among_other_words_though_misspelled():
    said = "order order the tracter holds the lemon the minister says nothing the word for tiger is candle stick ah"
    heard = wav2vec.statements(costs_of(said), LETTERS, FORMS, word_list("words"))
    assert [each.text for each in heard] == [
        "The tractor holds the lemon.",
        "The word for tiger is candlestick.",
    ]
    assert heard[0].start == 3 * said.index("the") * wav2vec.HOP


def test_a_shortcut_that_works_is_caught_and_ours_do_not(tmp_path, monkeypatch):
    def by_key(heard):
        return Choices(
            heard.replies([clip for clip in heard.clips if clip.key == heard.subject] or heard.clips)
        )

    monkeypatch.setitem(shortcuts.AUDIO_SHORTCUTS, "reading the key", by_key)
    speech = make_speech(tmp_path / "talk.wav", 26)
    scores = shortcuts.audio_scores(tmp_path, speech, 8)
    misses = core_media.shortcut_misses(shortcuts.AUDIO, scores, slack=0.15)
    assert misses and all("reading the key" in miss for miss in misses)


def test_too_few_statements_and_digital_silence_are_misses():
    assert core_media.reading_misses("audio", core_media.Readings(statements=100, recovered=90)) == []
    assert (
        len(
            core_media.reading_misses(
                "audio", core_media.Readings(statements=100, recovered=89, with_silence=1)
            )
        )
        == 2
    )


@pytest.mark.heavy
def test_the_recogniser_finds_the_statements_in_real_speech(tmp_path, samples):
    case = next(shortcuts.audio_set(tmp_path, samples / "speech" / "voxpopuli", 1, 1).cases())
    spoken = case.needles[:12]
    sound = np.concatenate(list(case.samples()))[: spoken[-1].position + spoken[-1].size]
    heard = wav2vec.statements(wav2vec.letter_costs(sound), wav2vec.alphabet(), FORMS, word_list("words"))
    assert [each.text for each in heard] == [needle.text for needle in spoken]
