"""A second solver for each task, with its own parsing and method, so that it shares no mistake with the first."""

import re

from fairness.core_view import rank_in, steps_in
from hayrick.tasks.scene_task import descriptions


def solve(task: str, prompt: str, question: str) -> list[str]:
    return SOLVERS[task](prompt, question)


def _found(pattern: str, prompt: str) -> list[tuple[str, str]]:
    """The two names on each line that is this sentence and no more."""
    return re.findall("\n" + pattern.replace("_", "([a-z ]+)") + r"\.(?=\n)", prompt)


def _name_in(question: str) -> str:
    words = [word for word in re.findall(r"[a-z]+", question) if word in descriptions()]
    return " ".join(dict.fromkeys(words))


def _word_for(name: str, prompt: str) -> list[str]:
    return [word for key, word in _found("The word for _ is _", prompt) if key == name]


def _lookup(prompt: str, question: str) -> list[str]:
    return _word_for(_name_in(question), prompt) or ["none"]


def _indirect(prompt: str, question: str) -> list[str]:
    places = {word: question.find(text) for word, text in descriptions().items() if text in question}
    return _word_for(" ".join(sorted(places, key=places.get)), prompt)


def _nth(prompt: str, question: str) -> list[str]:
    name, left = _name_in(question), rank_in(question)
    for speaker, word in _found("The _ says _", prompt):
        if speaker == name:
            left -= 1
            if left == 0:
                return [word]
    return []


def _swap(prompt: str, question: str) -> list[str]:
    """Backwards, to whoever had the item first."""
    owner = _name_in(question)
    for one, other in reversed(_found("The _ swaps with the _", prompt)):
        owner = {one: other, other: one}.get(owner, owner)
    return [item for holder, item in _found("The _ holds the _", prompt) if holder == owner]


def _walk(prompt: str, question: str) -> list[str]:
    """Depth first."""
    edges = _found("The _ leads to the _", prompt)

    def ends(node: str, steps: int) -> list[str]:
        if steps == 0:
            return [node]
        return [end for start, following in edges if start == node for end in ends(following, steps - 1)]

    return ends(_name_in(question), steps_in(question))


def _tally(prompt: str, question: str) -> list[str]:
    """The visits that are a visitor's first."""
    name = _name_in(question)
    visitors = [visitor for visitor, place in _found("The _ visits the _", prompt) if place == name]
    return [str(sum(visitor not in visitors[:number] for number, visitor in enumerate(visitors)))]


SOLVERS = {
    "lookup": _lookup,
    "indirect": _indirect,
    "nth": _nth,
    "swap": _swap,
    "walk": _walk,
    "tally": _tally,
}
