"""Ways to answer a question about a ledger without doing its task. Each sees only the text."""

import math
import random
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar

from fairness.bm25 import Bm25
from fairness.measuring import Choices, Reply
from hayrick.tasks import ledger

T = TypeVar("T")
Pair = tuple[str, str]

STATEMENT = re.compile(r"The ([a-z ]+) pays the ([a-z ]+)\.")
RETRIEVED = 20
HEAVY = 4
"""The fewest payments of a heavy name."""
FEW = 8
"""To know the first, the last and the number of so few payments is to have done most of `rank`."""


class Reading:
    """A context's statements, with what can be counted before any question is known."""

    def __init__(self, text: str, dice: random.Random) -> None:
        self.text, self.dice = text, dice
        self.pairs: list[Pair] = STATEMENT.findall(text)
        self.made = Counter(payer for payer, _ in self.pairs)
        self.received = Counter(payee for _, payee in self.pairs)
        self.mentions = Counter(name for pair in self.pairs for name in pair)
        self.names = list(self.mentions)
        words = Counter(word for pair in self.pairs for name in pair for word in name.split())
        self.commonness = {name: sum(math.log(words[word]) for word in name.split()) for name in self.names}

    @cached_property
    def bm25(self) -> Bm25:
        return Bm25(self.text)

    @cached_property
    def by_rarity(self) -> list[int]:
        """The places of the statements, from the rarest words to the commonest."""
        scores = [self.commonness[payer] + self.commonness[payee] for payer, payee in self.pairs]
        return sorted(range(len(scores)), key=scores.__getitem__)

    @cached_property
    def halves(self) -> dict[str, set[int]]:
        size = len(self.pairs) // 2
        return {
            "rarest": set(self.by_rarity[:size]),
            "commonest": set(self.by_rarity[size:]),
            "random": set(self.dice.sample(range(len(self.pairs)), size)),
        }

    @cached_property
    def name_guesses(self) -> dict[str, Choices]:
        ways = {
            "rarity: mentions": _spread(sorted(self.names, key=self.mentions.__getitem__)),
            "rarity: words": _spread(sorted(self.names, key=self.commonness.__getitem__)),
            "rarity: payments made": _one_of_each(self.names, self.made.__getitem__, range(HEAVY + 1)),
            "rarity: payments received": _one_of_each(
                self.names, self.received.__getitem__, range(HEAVY + 1)
            ),
            "place: statement": [name for pair in _spread(self.pairs) for name in pair],
            "place: first mention": _spread(self.names),
            "spelling: alphabet": _spread(sorted(self.names)),
            "spelling: length": _spread(sorted(self.names, key=len)),
        }
        return {way: Choices(names) for way, names in ways.items()}

    @cached_property
    def pair_guesses(self) -> dict[str, Choices]:
        def by(measure: Callable[[str], int]) -> list[Pair]:
            return _spread(sorted(self.pairs, key=lambda pair: measure(pair[0]) + measure(pair[1])))

        def sizes(pair: Pair) -> tuple[int, ...]:
            return tuple(min(self.made[name], HEAVY) for name in pair)

        all_sizes = [(payer, payee) for payer in range(1, HEAVY + 1) for payee in range(1, HEAVY + 1)]
        ways = {
            "rarity: mentions": by(self.mentions.__getitem__),
            "rarity: words": [self.pairs[place] for place in _spread(self.by_rarity)],
            "rarity: payments made": _one_of_each(self.pairs, sizes, all_sizes),
            "place: statement": _spread(self.pairs),
            "spelling: alphabet": _spread(sorted(self.pairs)),
            "spelling: length": by(len),
            "spelling: shared words": _one_of_each(self.pairs, lambda pair: _shared_words(*pair), range(3)),
        }
        return {way: Choices([frozenset(pair) for pair in pairs]) for way, pairs in ways.items()}


def shortcuts(task: str, reading: Reading, question: str) -> dict[str, Choices]:
    if task == "mutual":
        return reading.pair_guesses
    if task == "balance":
        return reading.name_guesses
    (payer,) = re.findall(r"(?:does|that) the ([a-z ]+?) (?:pay|makes?)\b", question)
    if task == "total":
        return _totals_from_samples(reading, payer)
    if task == "rank":
        return reading.name_guesses | _payees_from_depths(
            reading, payer, int(re.findall(r"\d+", question)[0])
        )
    alike = _one_of_each(reading.names, lambda name: _shared_words(name, payer), range(3))
    return reading.name_guesses | {"spelling: shared words": Choices(alike)}


def after_retrieval(task: str, reading: Reading, question: str) -> Choices:
    """A perfect reasoner's answer from BM25's best sentences, or else a guess among them."""
    pairs = STATEMENT.findall("\n".join(reading.bm25.top(question, RETRIEVED)))
    answers = ledger.solve(pairs, question)
    if task == "mutual":
        return Choices([frozenset(answers or reading.dice.choice(pairs))])
    return Choices([reading.dice.choice(answers or [payee for _, payee in pairs])])


def _totals_from_samples(reading: Reading, name: str) -> dict[str, Choices]:
    """A name is paid as often as it pays, so a sample of a quarter may count it in both roles."""
    pairs, quarter = reading.pairs, len(reading.pairs) // 4
    half = reading.dice.sample(pairs, 2 * quarter)
    counts = {
        "a random half, as payer": sum(payer == name for payer, _ in half),
        "the first half, as payer": sum(payer == name for payer, _ in pairs[: 2 * quarter]),
        "the last half, as payee": sum(payee == name for _, payee in pairs[2 * quarter :]),
        "a random quarter, in both roles": sum(name in pair for pair in half[:quarter]),
        "the first quarter, in both roles": sum(name in pair for pair in pairs[:quarter]),
    }
    totals: list[Reply] = [str(total) for total in range(len(pairs) // 4 + 2)]
    ways = {"blind": Choices(totals)}
    for sample, count in counts.items():
        ways[f"sample: {sample}, doubled"] = Choices([str(2 * count)])
        ways[f"sample: {sample}, tuned"] = Choices(totals, clue=count)
    return ways


def _payees_from_depths(reading: Reading, name: str, rank: int) -> dict[str, Choices]:
    """The guesser is told the payer's total, and knows that the rank is neither the first nor the last."""
    first, *inner, last = (place for place, (payer, _) in enumerate(reading.pairs) if payer == name)
    total = len(inner) + 2

    def nearest(expected: float) -> Choices:
        return Choices([reading.pairs[min(inner, key=lambda place: abs(place - expected))][1]])

    in_ledger = len(reading.pairs) * rank / (total + 1)
    between_ends = first + (last - first) * (rank - 1) / (total - 1)
    return {
        "any of the payer's payees": Choices([reading.pairs[reading.dice.choice(inner)][1]]),
        "depth: in the ledger": nearest(in_ledger),
        "depth: between the payer's first and last": nearest(between_ends if total > FEW else in_ledger),
    }


def _spread(ordered: Sequence[T]) -> list[T]:
    """The two at each end, and the quartiles."""
    return [ordered[place] for place in (0, 1, -2, -1, *(len(ordered) * part // 4 for part in (1, 2, 3)))]


def _one_of_each(items: Sequence[T], kind_of: Callable[[T], object], kinds: Sequence[object]) -> list[T]:
    """One of each kind, or the first item where a kind has none."""
    examples = {kind_of(item): item for item in items}
    return [examples.get(kind, items[0]) for kind in kinds]


def _shared_words(one: str, other: str) -> int:
    return len(set(one.split()) & set(other.split()))
