"""Every rule, by the name that answers.jsonl gives it."""

from __future__ import annotations

from hayrick_scoring.exact import judge_exact
from hayrick_scoring.headline import add_headline
from hayrick_scoring.ledger import judge_ledger
from hayrick_scoring.needle_rules import judge_contains, judge_count, judge_declines, judge_order, judge_pairs
from hayrick_scoring.nll import add_cumulative_nll, judge_nll
from hayrick_scoring.own_questions import judge_any
from hayrick_scoring.records import Figure, Rule
from hayrick_scoring.totals import add_ledger_figures, add_recall

RULES: dict[str, Rule] = {
    "contains": judge_contains,
    "pairs": judge_pairs,
    "order": judge_order,
    "count": judge_count,
    "declines": judge_declines,
    "exact": judge_exact,
    "ledger": judge_ledger,
    "any": judge_any,
    "nll": judge_nll,
}
FIGURES: dict[str, Figure] = {
    "contains": add_recall,
    "exact": add_headline,
    "ledger": add_ledger_figures,
    "nll": add_cumulative_nll,
}
