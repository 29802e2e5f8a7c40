"""The filter that never sees the question, and the evidence that it is judged by."""

from measure_eviction import evidence, measure, ranked_sentences, within_budget

import hayrick
from hayrick.tasks.ledger_tasks import LEDGER_TASKS


def test_the_filter_keeps_short_rare_sentences_within_its_budget():
    text = "We the people pay the people. The otter pays.\nWe pay the people, and the people pay."
    kept = within_budget(ranked_sentences(text), 30)
    assert [text[start:end] for start, end in kept] == ["The otter pays."]


def test_a_ledgers_evidence_gives_its_answer_beyond_the_marked_targets(ledgers_to_512):
    cases = [case for case in hayrick.open(ledgers_to_512).cases() if case.load == 512]
    for case in cases:
        pairs = [(case.needles[place].key, case.needles[place].value) for place in evidence(case)]
        assert set(case.answers) <= set(LEDGER_TASKS[case.task].solve(pairs, case.question))
    assert max(len(evidence(case)) for case in cases) > 8


def test_half_of_a_ledgers_text_holds_about_half_its_statements(ledgers_to_512):
    kept = measure(case for case in hayrick.open(ledgers_to_512).cases() if case.load == 512)
    assert 0.45 < kept.statements_by_share[0.5] / kept.statements < 0.55
    assert 0 < kept.questions_by_share[0.5] / kept.questions < 0.45
