import re
from collections import Counter
from functools import cache
from statistics import fmean

import numpy as np
import pytest

from hayrick.errors import HayrickError
from hayrick.tasks.ledger import LEDGER_TASKS, solve, write_ledger
from hayrick.tasks.ledger_draws import Draws
from hayrick.tasks.ledger_payments import draw_spellings, ledger_words

SCENES = {16: 60, 32: 50, 64: 30, 256: 100, 4096: 3, 131_072: 1}
each_load = pytest.mark.parametrize("load", SCENES)


def pairs_of(scene):
    names = scene.statements.names
    payers, payees = scene.statements.payers.tolist(), scene.statements.payees.tolist()
    return [(names[payer], names[payee]) for payer, payee in zip(payers, payees, strict=True)]


@cache
def scenes(load):
    drawn = (write_ledger(7, load, number) for number in range(SCENES[load]))
    return [(pairs_of(scene), scene.questions) for scene in drawn]


def asked(load, task):
    return [(pairs, each) for pairs, questions in scenes(load) for each in questions if each.task == task]


def made_and_received(pairs):
    return Counter(payer for payer, _ in pairs), Counter(payee for _, payee in pairs)


def rank_of(question):
    return int(re.search(r"\d+", question.text)[0])


@pytest.mark.parametrize("load", [16, 32])
def test_find_asks_the_smallest_ledgers_about_the_two_names_that_are_never_paid(load):
    for pairs, question in asked(load, "find"):
        made, received = made_and_received(pairs)
        never_paid = made.keys() - received.keys()
        assert len(never_paid) == 2 and pairs[question.targets[0]][0] in never_paid
        assert received[question.answers[0]] <= 4 and len(received - made) == 1


@pytest.mark.parametrize("load", [load for load in SCENES if load > 32])
def test_only_two_light_names_are_off_by_one_and_every_name_has_both_roles(load):
    for pairs, _ in scenes(load):
        made, received = made_and_received(pairs)
        assert len(pairs) == load
        assert made.keys() == received.keys()
        off = [name for name in made if made[name] != received[name]]
        assert sorted(received[name] - made[name] for name in off) == [-1, 1]
        assert all(max(made[name], received[name]) <= 3 for name in off)


@each_load
def test_no_statement_repeats_and_one_pair_pays_each_other(load):
    for pairs, _ in scenes(load):
        meetings = Counter(map(frozenset, pairs))
        assert len(set(pairs)) == load
        assert len(meetings) == load - 1
        assert all(len(names) == 2 for names in meetings)


@each_load
def test_names_are_different_words_of_the_bank_and_three_only_where_pairs_run_out(load):
    bank = set(ledger_words())
    for pairs, _ in scenes(load):
        for name in {payer for payer, _ in pairs}:
            assert len(bank.intersection(name.split())) == len(name.split()) == (2 if load <= 65_536 else 3)


def test_names_still_have_two_words_at_a_load_of_65_536():
    assert {len(name.split()) for name in write_ledger(7, 65_536, 0).statements.names} == {2}


@each_load
def test_the_solver_gives_every_answer(load):
    for pairs, questions in scenes(load):
        tasks = [question.task for question in questions]
        assert tasks == ["find", "find", "rank", "rank", "total", "total", "mutual", "balance"]
        assert len({question.text for question in questions}) == 8
        for question in questions:
            assert tuple(solve(pairs, question.text)) == question.answers
            assert len(question.answers) == (2 if question.task == "mutual" else 1)
            assert 0 < question.chance < 1
            assert 1 <= len(question.targets) <= 8


@each_load
def test_targets_decide_the_answer(load):
    for task in ("find", "mutual"):
        for pairs, question in asked(load, task):
            assert (
                tuple(solve([pairs[place] for place in question.targets], question.text)) == question.answers
            )
    for pairs, question in asked(load, "balance"):
        assert question.targets == tuple(n for n, pair in enumerate(pairs) if question.answers[0] in pair)
    for task, count in (("rank", rank_of), ("total", lambda question: int(question.answers[0]))):
        for pairs, question in asked(load, task):
            payer = pairs[question.targets[-1]][0]
            own = [place for place, pair in enumerate(pairs) if pair[0] == payer]
            assert f"the {payer} make" in question.text
            assert list(question.targets) == own[: count(question)][-8:]


@each_load
def test_a_rank_is_neither_first_nor_last_and_grows_with_the_load(load):
    for pairs, question in asked(load, "rank"):
        made, _ = made_and_received(pairs)
        assert max(2, load // 128) <= rank_of(question) < made[pairs[question.targets[-1]][0]]


def test_totals_and_ranks_are_drawn_widely():
    assert {int(question.answers[0]) for _, question in asked(256, "total")} == set(range(8, 33))
    assert len({rank_of(question) for _, question in asked(256, "rank")}) > 20


def test_the_payee_in_find_is_never_a_heavy_name():
    for pairs, question in asked(256, "find"):
        _, received = made_and_received(pairs)
        assert received[question.answers[0]] <= 3


def test_names_share_words_in_larger_ledgers():
    load, share = 256, 0.6
    is_shared = []
    for pairs, _ in scenes(load):
        names_with = Counter(word for name in {payer for payer, _ in pairs} for word in name.split())
        is_shared += [names_with[word] > 1 for payer, _ in pairs for word in payer.split()]
    assert fmean(is_shared) > share


def test_a_question_has_no_word_of_the_bank_but_its_payers():
    for task in LEDGER_TASKS.values():
        words = re.findall(r"[a-z]+", task.question.write(payer="", ordinal="").lower())
        assert not {form for word in words for form in (word, word.removesuffix("s"))} & set(ledger_words())
        assert '"Answer:"' in task.question.template


def test_a_ledger_follows_from_its_seed_load_and_number_and_not_from_its_tasks():
    whole, part = write_ledger(1, 64, 0), write_ledger(1, 64, 0, ["total", "mutual"])
    assert list(whole.statements) == list(part.statements)
    assert part.questions == whole.questions[4:7]
    for other in (write_ledger(2, 64, 0), write_ledger(1, 64, 1)):
        assert list(other.statements) != list(whole.statements)


def test_a_ledger_is_a_sequence_of_statements():
    scene = write_ledger(1, 16, 0)
    ledger, statements = scene.statements, list(scene.statements)
    assert [ledger[0], ledger[-1]] == [statements[0], statements[15]]
    assert [each.text for each in statements] == [f"The {a} pays the {b}." for a, b in pairs_of(scene)]
    assert [each.depth for each in statements] == sorted({each.depth for each in statements})
    with pytest.raises(IndexError):
        ledger[16]


@pytest.mark.parametrize(("load", "questions"), [(16, 1), (128, 4), (256, 8), (2048, 50)])
def test_a_recipe_may_ask_for_another_number_of_questions(load, questions):
    for number in range(5):
        scene = write_ledger(3, load, number, questions=questions)
        pairs = pairs_of(scene)
        assert len({question.text for question in scene.questions}) == 3 * questions + 2
        assert all(tuple(solve(pairs, question.text)) == question.answers for question in scene.questions)


def test_the_solver_on_a_ledger_written_out():
    pairs = [("a b", "c d"), ("c d", "e f"), ("a b", "e f"), ("e f", "a b"), ("a b", "g h"), ("g h", "e f")]
    answers = {
        name: solve(pairs, task.question.write(payer="c d" if name == "find" else "a b", ordinal="2nd"))
        for name, task in LEDGER_TASKS.items()
    }
    assert answers == {
        "find": ["e f"],
        "rank": ["e f"],
        "total": ["3"],
        "mutual": ["a b", "e f"],
        "balance": ["e f"],
    }
    with pytest.raises(HayrickError, match="no task asks"):
        solve(pairs, "Who is richest?")


def test_every_pair_of_words_can_be_a_name():
    count = len(ledger_words()) * (len(ledger_words()) - 1)
    spellings = draw_spellings(Draws("seed"), count, 2)
    assert len(np.unique(spellings, axis=0)) == count
    assert (spellings[:, 0] != spellings[:, 1]).all()
