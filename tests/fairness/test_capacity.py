import pytest
from fairness import capacity

from hayrick.tasks import ledger_payments
from hayrick.tasks.ledger import LEDGER_TASKS


@pytest.mark.parametrize(("load", "scenes"), [(16, 50), (256, 100)])
def test_no_shortcut_beats_chance_and_the_best_comes_near_it(load, scenes):
    by_task = capacity.figures(1, load, scenes)
    assert list(by_task) == list(LEDGER_TASKS)
    assert capacity.misses(load, by_task) == []
    assert by_task["find"].retrieval > 0.9
    assert f"| `mutual` | {load} | {2 * scenes} | 100 |" in capacity.summary({load: by_task})


def test_a_generator_with_tells_is_caught(monkeypatch):
    make_mutual = ledger_payments._make_mutual

    def among_rare_words(draws, payers, payees, is_rare, paid):
        return make_mutual(draws, payers, payees, ~is_rare, paid)

    monkeypatch.setattr(ledger_payments, "_make_mutual", among_rare_words)
    monkeypatch.setattr(ledger_payments, "STRETCHES", 1)
    missed = "\n".join(capacity.misses(256, capacity.figures(1, 256, 100)))
    assert "mutual at 256: the rarest half" in missed
    assert 'rank at 256: "depth' in missed


def test_the_solver_gets_every_question_from_a_built_sets_prompts(tmp_path):
    assert capacity.solver_scores(tmp_path, 1, [16, 32]) == dict.fromkeys(LEDGER_TASKS, 1)
