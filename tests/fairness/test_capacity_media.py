from functools import partial
from itertools import count

import numpy as np
import pytest
from fairness import capacity_media, ledger_halves, ledger_readers
from fairness.sets import strict_scores

from hayrick.tasks.ledger import LEDGER_TASKS


def numbering():
    numbers = count()
    return lambda _: str(next(numbers))


def test_the_readers_find_every_picture_and_every_spoken_word_and_tell_them_apart(tmp_path):
    (case, *_) = capacity_media.first_scenes("audiovisual", tmp_path, 1, 16).cases()
    pictures, sounds = numbering(), numbering()
    viewer = ledger_readers.Viewer(lambda picture: f"picture-{pictures(picture)}")
    pairs = ledger_readers.joined_pairs(case, viewer, ledger_readers.Listener(sounds))
    stated = " ".join(f"{needle.key} {needle.value}" for needle in case.needles).split()
    meanings = set(zip(" ".join(map(" ".join, pairs)).split(), stated, strict=True))
    assert len(meanings) == len(dict(meanings)) < len(stated)


def test_a_word_that_spans_two_chunks_is_one_word():
    word, gap, pause = np.full(5000, 7, np.int16), np.zeros(1600, np.int16), np.zeros(9000, np.int16)
    sound = np.concatenate([gap, word, gap, -word, pause, word])
    phrases = ledger_readers.Listener(numbering()).phrases(np.array_split(sound, 7))
    assert phrases == [(1600, ["0", "1"]), (22_200, ["0"])]


def test_one_misread_word_is_a_miss(tmp_path):
    built = capacity_media.first_scenes("video", tmp_path, 1, 16)

    def read(case, first_payer=None):
        (payer, payee), *rest = ((needle.key, needle.value) for needle in case.needles)
        return [(f"{first_payer} {payer.split()[1]}" if first_payer else payer, payee), *rest]

    perfect = capacity_media.read_set(built, read)
    assert capacity_media.reading_misses("video", perfect) == []
    assert strict_scores(built, perfect.replies) == dict.fromkeys(LEDGER_TASKS, 1)
    (miss,) = capacity_media.reading_misses(
        "video", capacity_media.read_set(built, partial(read, first_payer="thing"))
    )
    assert "as 'thing' 1 times" in miss


@pytest.fixture(scope="module")
def halves_folder(tmp_path_factory):
    """Shared, so that the sets in it are built once."""
    return tmp_path_factory.mktemp("halves")


@pytest.mark.parametrize("tells_the_creditor", [False, True])
def test_half_of_a_ledger_is_caught_only_if_it_tells_an_answer(
    halves_folder, monkeypatch, tells_the_creditor
):
    add = ledger_halves.Measured.add

    def add_with_a_tell(self, halves, task, question, answers):
        if task == "balance":
            halves["picture"].roles[answers[0]] = (0, 0, 1)
        add(self, halves, task, question, answers)

    if tells_the_creditor:
        monkeypatch.setattr(ledger_halves.Measured, "add", add_with_a_tell)
    missed = capacity_media.half_misses(256, capacity_media.half_figures(halves_folder, 1, 256, 15))
    assert [miss.split(" scores")[0] for miss in missed] == ['balance at 256: "picture"'] * tells_the_creditor
