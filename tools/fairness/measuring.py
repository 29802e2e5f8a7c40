"""Tuning a shortcut on one seed's questions, measuring it on another's, and showing the figures."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

MARGIN = 0.05
"""The most by which a shortcut may beat chance."""

Scores = dict[str, dict[str, float]]
"""Shares of the questions, by task and then by way of answering."""

Reply = str | frozenset[str]
"""One answer, or a set of them."""

PULL_TO_OVERALL = 5
"""A clue's own counts are topped up with this many questions at the overall rates, since it may be rare."""


class Choices(NamedTuple):
    """What a shortcut might reply. Tuning learns which place in the list is best, for each clue."""

    replies: Sequence[Reply]
    clue: Hashable = None


class Trial(NamedTuple):
    clue: Hashable
    offered: int
    right: list[int]
    """The places of the replies that were right."""


def trial(choices: Choices, answers: Sequence[str]) -> Trial:
    wanted = {frozenset(answers), answers[0]} if len(answers) == 1 else {frozenset(answers)}
    right = [place for place, reply in enumerate(choices.replies) if reply in wanted]
    return Trial(choices.clue, len(choices.replies), right)


class Trials:
    """One seed's trials, by task and then by way of answering."""

    def __init__(self) -> None:
        self.by_task: dict[str, dict[str, list[Trial]]] = defaultdict(lambda: defaultdict(list))

    def add(self, task: str, ways: Mapping[str, Choices], answers: Sequence[str]) -> None:
        for way, choices in ways.items():
            self.by_task[task][way].append(trial(choices, answers))

    def crossed_with(self, other: "Trials") -> Scores:
        return {
            task: {way: crossed_score(own, other.by_task[task][way]) for way, own in ways.items()}
            for task, ways in self.by_task.items()
        }


def crossed_score(one: Sequence[Trial], other: Sequence[Trial]) -> float:
    """The share right of all the questions, with each seed's choices tuned on the other's."""
    return (_right(one, other) + _right(other, one)) / (len(one) + len(other))


def _right(tuning: Sequence[Trial], measured: Sequence[Trial]) -> int:
    overall = Counter(place for each in tuning for place in each.right)
    by_clue: dict[Hashable, Counter[int]] = defaultdict(Counter)
    for each in tuning:
        by_clue[each.clue].update(each.right)
    right = 0
    for each in measured:
        merits = [
            by_clue[each.clue][place] + PULL_TO_OVERALL * overall[place] / len(tuning)
            for place in range(each.offered)
        ]
        right += merits.index(max(merits)) in each.right
    return right


def over_chance(label: str, scores: Mapping[str, float], chance: float, slack: float = 0) -> list[str]:
    """The ways that pass the margin. `slack` widens it, for a sample that is too small for it."""
    return [
        f'{label}: "{way}" scores {score:.1%}, and chance is {chance:.1%}'
        for way, score in scores.items()
        if round(score - chance, 9) > MARGIN + slack
    ]


def percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.1f}".removesuffix(".0")


def table(names: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [names, ["---"] * len(names), *rows])
