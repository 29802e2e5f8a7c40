import numpy as np
import pytest
from fairness.paper import small_set
from fairness.paper_solvers import shown, solve, utterances
from fairness.sets import strict_scores


def test_sound_is_cut_at_a_needles_margins_and_not_between_its_words():
    margin, gap, word = np.zeros(4800, np.int16), np.zeros(1600, np.int16), np.full(8000, 7, np.int16)
    needle, talk = np.concatenate([margin, word, gap, word, margin]), np.ones(20 * 16_000, np.int16)
    stretches = utterances(np.concatenate([needle, talk, needle, needle]))
    assert [np.trim_zeros(stretch).tolist() for stretch in stretches] == [np.trim_zeros(needle).tolist()] * 3


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("medium", "length", "source"),
    [("video", 16, "video/nasa_13013.mp4"), ("audio", 120, "speech/voxpopuli")],
)
def test_every_task_is_solved_from_frames_or_sound_alone(tmp_path, samples, medium, length, source):
    built = small_set(tmp_path, medium, length, 2, samples / source)
    cases = {case.task: case for case in built.cases()}.values()
    scores = strict_scores(built, {case.id: solve(shown(case), tmp_path) for case in cases})
    assert list(scores.values()) == [1] * 7, scores
