"""The statements that bear on one question, and what its task's solver makes of them with one lost or all reversed."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from hayrick.case import CaseRecord, Context, Needle, PlacedStatement, StoredLedger
from hayrick.tasks import all_scene_tasks
from hayrick.tasks.ledger_tasks import LEDGER_TASKS

Names = frozenset[str]
"""An answer, right or wrong. A count is one name."""
Places = list[int]
"""Of statements, in their context's order."""
OTHER_KEY, OTHER_VALUE = "(another key)", "(another value)"


class Statements:
    """A context's statements, found by the names in them."""

    def __init__(self, names: Sequence[str], keys: NDArray[np.int64], values: NDArray[np.int64]) -> None:
        self.names, self.keys, self.values = names, keys, values
        self._numbers = {name: number for number, name in enumerate(names)}

    def __contains__(self, name: str) -> bool:
        return name in self._numbers

    def with_key(self, name: str) -> Places:
        return list((self.keys == self._numbers.get(name, -1)).nonzero()[0].tolist())

    def with_value(self, name: str) -> Places:
        return list((self.values == self._numbers.get(name, -1)).nonzero()[0].tolist())

    def between(self, key: str, value: str) -> Places:
        return list((self._has(self.keys, [key]) & self._has(self.values, [value])).nonzero()[0].tolist())

    def by_pair(self, names: Collection[str]) -> dict[tuple[str, str], Places]:
        """The statements that touch these names, by key and value. Any other name is `OTHER_KEY` or `OTHER_VALUE`."""
        keys = {name: self._has(self.keys, [name]) for name in names}
        values = {name: self._has(self.values, [name]) for name in names}
        keys[OTHER_KEY], values[OTHER_VALUE] = ~self._has(self.keys, names), ~self._has(self.values, names)
        return {
            (key, value): (keys[key] & values[value]).nonzero()[0].tolist()
            for key in keys
            for value in values
            if key in names or value in names
        }

    def _has(self, column: NDArray[np.int64], names: Collection[str]) -> NDArray[np.bool_]:
        found: NDArray[np.bool_] = np.any([column == self._numbers.get(name, -1) for name in names], axis=0)
        return found

    def pairs(self, places: Places) -> list[tuple[str, str]]:
        keys, values = self.keys[places].tolist(), self.values[places].tolist()
        return [(self.names[key], self.names[value]) for key, value in zip(keys, values, strict=True)]


def statements_of(context: Context) -> Statements:
    if isinstance(context.statements, StoredLedger):
        ledger = context.statements.read()
        return Statements(ledger.names, ledger.payers, ledger.payees)
    numbers: dict[str, int] = {}
    rows = [
        [numbers.setdefault(name, len(numbers)) for name in (each.key or "", each.value)]
        for each in context.statements
    ]
    return Statements(list(numbers), *np.array(rows, np.int64).T)


class Evidence(ABC):
    subject: str | None
    """The name that the question gives."""
    deciding: Places
    series: Sequence[int]
    """The statements among which the last deciding one has to be picked out. Empty if it does not hold the answer."""

    def __init__(self, case: CaseRecord, statements: Statements) -> None:
        assert case.in_scene
        self.case, self.statements, self._in_scene = case, statements, case.in_scene
        self.answers = frozenset(case.answers)
        self.is_count = case.answers[0].isdecimal()

    def needle(self, place: int) -> Needle:
        return self._in_scene.context.statements[place].needle("target", self._in_scene.haystack)

    @abstractmethod
    def lost(self, given: Names) -> Places:
        """Each statement without which the solver gives this."""

    def reversed(self, given: Names) -> Places:
        """The statements from which the solver gives this, if it takes each key for the value."""
        return []  # outside a ledger, no name that is asked about has both roles

    @abstractmethod
    def guesses(self) -> Sequence[str]:
        """What a random answer is drawn from."""


class _SceneEvidence(Evidence):
    def __init__(self, case: CaseRecord, statements: Statements) -> None:
        super().__init__(case, statements)
        placed = self._in_scene.context.statements
        assert isinstance(placed, tuple)
        self._texts = _texts_of_task(case.task, placed)
        targets = {(needle.position, needle.text) for needle in case.needles}
        self.deciding = [
            place for place, text in self._texts.items() if (placed[place].position, text) in targets
        ]
        names = (name for pair in statements.pairs(self.deciding) for name in pair)
        question = case.question.replace("?", " ").replace(",", " ").replace("'", " ")
        self.subject = next((name for name in names if f" {name} " in question), None)
        if case.task == "nth":
            self.series = [place for place in statements.with_key(self.subject or "") if place in self._texts]
        else:
            self.series = list(self._texts) if len(self.deciding) == 1 else []

    @cached_property
    def _losses(self) -> dict[Names, Places]:
        solve, losses = all_scene_tasks()[self.case.task].solve, defaultdict(list)
        for lost in self.deciding:
            kept = [text for place, text in self._texts.items() if place != lost]
            losses[frozenset(solve(kept, self.case.question) or ())].append(lost)
        return losses

    def lost(self, given: Names) -> Places:
        return self._losses.get(given, [])

    def guesses(self) -> Sequence[str]:
        return self._in_scene.candidates


@lru_cache(maxsize=16)  # a context has several questions of each task
def _texts_of_task(name: str, placed: tuple[PlacedStatement, ...]) -> dict[int, str]:
    tasks = all_scene_tasks()
    forms = [form for each in (name, *tasks[name].needs) for form in tasks[each].forms]
    return {
        place: each.text for place, each in enumerate(placed) if any(form.read(each.text) for form in forms)
    }


class _LedgerEvidence(Evidence):
    """A ledger may be huge, so the solver sees only the statements that touch the question, the answer or the reply."""

    def __init__(self, case: CaseRecord, statements: Statements) -> None:
        super().__init__(case, statements)
        self._task = LEDGER_TASKS[case.task]
        asked = self._task.question.read(case.question)
        self._fields = asked.groupdict() if asked else {}
        self.subject = self._fields.get("payer")
        self._paid = statements.with_key(self.subject) if self.subject else []
        if ordinal := self._fields.get("ordinal"):
            self.deciding, self.series = self._paid[: int(ordinal[:-2])], self._paid
        else:
            self.deciding = self._paid
            self.series = range(len(statements.keys)) if self.subject and not self.is_count else []

    def _solve(self, pairs: Sequence[tuple[str, str]]) -> Names:
        return frozenset(self._task.answer(pairs, self._fields))

    @cached_property
    def _with_one_lost(self) -> Names:
        """Whichever deciding statement is lost, the rest move up by one."""
        return self._solve(self.statements.pairs(self._paid[1:]))

    def lost(self, given: Names) -> Places:
        if self.subject:
            return self.deciding if given == self._with_one_lost else []
        if len(given) > len(self.answers) + 1:
            return []  # one loss adds at most one name
        names = given | self.answers
        groups = self.statements.by_pair(names)
        pairs, found = _without_cancelling(groups, names), []
        for pair, places in groups.items():
            # Any other payer would be left with more than it pays, and so be part of the solver's answer.
            if places and pair[0] in names:
                kept = pairs.copy()
                kept.remove(pair)
                # Only these names have all their statements here, so the solver is believed about no other.
                found += places if self._solve(kept) & names == given else []
        return sorted(found)

    def reversed(self, given: Names) -> Places:
        if self.subject:
            places, solved = self._received
            if self.is_count:
                return places if given == solved else []
            fits = len(given) == 1 and given <= solved
            return self.statements.between(min(given), self.subject) if fits else []
        if len(given) > 1 or given <= self.answers:
            return []
        groups = self.statements.by_pair(given)
        fits = given <= self._solve([(payee, payer) for payer, payee in _without_cancelling(groups, given)])
        return sorted(place for places in groups.values() for place in places) if fits else []

    @cached_property
    def _received(self) -> tuple[Places, Names]:
        places = self.statements.with_value(self.subject or "")
        return places, self._solve([(payee, payer) for payer, payee in self.statements.pairs(places)])

    def guesses(self) -> Sequence[str]:
        """A name as often as the ledger has it, since a model that guesses favours those that it sees most."""
        if self.is_count:
            return [str(count) for count in range(2 * int(self.case.answers[0]) + 2)]
        step = max(1, len(self.statements.keys) // 1024)
        sample = self.statements.pairs(list(range(0, len(self.statements.keys), step)))
        return [name for pair in sample for name in pair if name != self.subject]


def _without_cancelling(groups: dict[tuple[str, str], Places], names: Names) -> list[tuple[str, str]]:
    """A payment to another name and one from another change no balance, and make no pair. One of each is kept."""
    counts = {pair: len(places) for pair, places in groups.items()}
    for name in names:
        made, received = (name, OTHER_VALUE), (OTHER_KEY, name)
        spare = max(0, min(counts[made], counts[received]) - 1)
        counts[made] -= spare
        counts[received] -= spare
    return [pair for pair, count in counts.items() for _ in range(count)]


def evidence_for(case: CaseRecord, statements: Statements) -> Evidence:
    return (_LedgerEvidence if case.ledger else _SceneEvidence)(case, statements)
