import random
from collections import Counter

import pytest
from helpers import build, prose, read_jsonl, said, write_scene_recipe

from hayrick.scores.causes import MOST_STATEMENTS, Kind, diagnosers
from hayrick.store.reader import StoredSet
from hayrick.tasks import all_scene_tasks, ledger, scene


@pytest.fixture(scope="module")
def gate(tmp_path_factory, _own_cache):
    folder = tmp_path_factory.mktemp("gate")
    (folder / "book.txt").write_text(prose(600))
    grid = {"tasks": ["recall", "reworded", "pair", "borrow"]}
    return build(write_scene_recipe(folder, "book.txt", ["2K"], grid)).path


def questions(folder, task=None, draws=0):
    """Each case, with all its statements and its diagnoser."""
    lines = [line for line in read_jsonl(folder / "answers.jsonl") if task in (None, line["task"])]
    found = dict(diagnosers(folder, lines, draws))
    return [(case, case.all_needles(), found[case.id]) for case in StoredSet(folder).cases(found)]


def solved(case, statements):
    if case.ledger:
        return ledger.solve([(each.key, each.value) for each in statements], case.question)
    return scene.solve([each.text for each in statements], case.question, all_scene_tasks())


def answer(diagnoser, *names):
    return diagnoser.diagnose(said(f"Answer: {' and '.join(names) or 'I cannot tell'}"))


def kinds(diagnosis):
    return [cause.kind for cause in diagnosis.causes]


@pytest.mark.parametrize("name", ["scenes", "gate", "ledgers"])
def test_the_statements_named_are_those_whose_loss_gives_the_answer(request, name):
    """The simulated models lose each statement in turn, and solve with all the others."""
    named = alone = 0
    for case, statements, diagnoser in questions(request.getfixturevalue(name))[::3]:
        losses = {}
        for place, lost in enumerate(statements):
            given = solved(case, statements[:place] + statements[place + 1 :])
            losses.setdefault(tuple(given), []).append(lost.position)
        for given, positions in losses.items():
            diagnosis = answer(diagnoser, *given)
            assert (diagnosis is None) == (set(given) == set(case.answers))
            if diagnosis and len(positions) == 1:
                alone += 1
                named += [each.position for each in diagnosis.causes[0].statements] == positions
            elif diagnosis and given:
                (cause,) = (each for each in diagnosis.causes if each.kind is Kind.LOST_OF_SEVERAL)
                assert Kind.LOST not in kinds(diagnosis)
                assert [each.position for each in cause.statements] == positions[:MOST_STATEMENTS]
                assert len(cause.statements) + cause.more_statements == len(positions)
    assert named >= 0.9 * alone > 0


@pytest.mark.parametrize("name", ["scenes", "ledgers"])
def test_a_statement_that_is_named_as_lost_is_never_a_false_one(request, name):
    rng, checked = random.Random(0), 0
    for case, statements, diagnoser in questions(request.getfixturevalue(name)):
        names = sorted({each.value for each in statements})
        for given in [[each] for each in names] + [rng.sample(names, 2) for _ in range(10)]:
            cause = diagnoser.causes_of(tuple(given))[0]
            if cause.kind is Kind.LOST:
                (place,) = cause.places
                assert solved(case, statements[:place] + statements[place + 1 :]) == sorted(given)
                checked += 1
    assert checked


def test_a_neighbour_in_the_order_is_one_place_off(ledgers):
    for case, statements, diagnoser in questions(ledgers, "rank"):
        target = case.needles[-1]
        own = [each for each in statements if each.key == target.key]
        at = [each.position for each in own].index(target.position)
        for near in (own[at - 1], own[at + 1]):
            if near.value != target.value:
                diagnosis = answer(diagnoser, near.value)
                (cause,) = (each for each in diagnosis.causes if each.kind is Kind.ONE_OFF)
                assert near.text in [each.text for each in cause.statements]
                assert (Kind.LOST_OF_SEVERAL in kinds(diagnosis)) == (near.value == own[at + 1].value)


def test_the_roles_are_reversed(ledgers):
    seen = Counter()
    for case, statements, diagnoser in questions(ledgers):
        given = ledger.solve([(each.value, each.key) for each in statements], case.question)[:1]
        if case.task == "mutual":
            assert kinds(answer(diagnoser, *given)) == [Kind.UNEXPLAINED]
        elif given and given not in (list(case.answers), ["0"]):
            assert Kind.REVERSED in kinds(answer(diagnoser, *given))
            seen[case.task] += 1
    assert seen.keys() >= {"find", "balance"}


@pytest.mark.parametrize(("name", "task"), [("scenes", "indirect"), ("gate", "recall"), ("ledgers", "find")])
def test_the_plain_causes(request, name, task):
    case, statements, diagnoser = questions(request.getfixturevalue(name), task, draws=200)[-1]
    (target,) = case.needles
    alike = [each for each in statements if each.text.split()[:2] == target.text.split()[:2] or case.ledger]
    at = [each.position for each in alike].index(target.position)
    near = {target.key, *(each.value for each in alike[max(0, at - 1) : at + 2])}
    near |= {each.key for each in alike if each.value == target.key}
    other = next(each for each in alike if each.value not in near)

    diagnosis = answer(diagnoser, other.value)
    assert kinds(diagnosis) == [Kind.OTHER_KEY]
    assert (other.text, other.depth) in [(each.text, each.depth) for each in diagnosis.causes[0].statements]
    assert diagnosis.chance[Kind.OTHER_KEY] > 0.5 and sum(diagnosis.chance.values()) == pytest.approx(1)
    assert kinds(answer(diagnoser, "quokka")) == [Kind.NOT_IN_CONTEXT]
    assert kinds(answer(diagnoser, target.value, other.value)) == [Kind.AMONG_OTHERS]
    for reply in (said(""), said("I do not know."), said("<think>Let me see", "truncated")):
        assert kinds(diagnoser.diagnose(reply)) == [Kind.NO_ANSWER]
    assert diagnoser.diagnose(said("", "error")) is None
    if task != "indirect":
        assert kinds(answer(diagnoser, f"the {target.key}")) == [Kind.OWN_NAME]


def test_a_count_is_off_by_one_or_unexplained(ledgers):
    case, _, diagnoser = questions(ledgers, "total")[-1]
    count = int(case.answers[0])
    assert Kind.ONE_OFF in kinds(answer(diagnoser, str(count + 1)))
    assert kinds(answer(diagnoser, str(count + 100))) == [Kind.UNEXPLAINED]


def test_the_rate_for_random_answers_is_what_a_model_that_guesses_gets(scenes):
    found, expected = Counter(), Counter()
    for case, _, diagnoser in questions(scenes, "swap", draws=20):
        for guess in case.in_scene.candidates:
            diagnosis = answer(diagnoser, guess)
            found[diagnosis.kind] += 1
            expected.update(diagnosis.chance)
    assert found[Kind.LOST] and dict(expected) == pytest.approx(dict(found))
