"""Ways to score on the paper's tasks without doing them. Unlike the solver, these may read a case's record."""

from collections import Counter
from collections.abc import Sequence

from fairness.paper_solvers import ASKED_EACH, answer
from fairness.sets import Replies
from hayrick import Case
from hayrick.media.audio import SAMPLE_RATE

# The most words of the bank that a strict reply may try, if one of them is right.
_GUESSES = 3


def constant_guess(cases: Sequence[Case], bank: Sequence[str]) -> Replies:
    """For cases of one task. Each half gets the other half's commonest answers, so no case sees its own."""
    replies = {}
    for known, asked in ((cases[::2], cases[1::2]), (cases[1::2], cases[::2])):
        common = Counter(value for case in known for value in case.answers).most_common()
        for case in asked:
            best = [value for value, _ in common]
            if case.task == "multi-needle":
                replies[case.id] = _listed(case, best[:1] * len(case.answers))
            else:
                replies[case.id] = _listed(case, best[: _GUESSES if best[0] in bank else len(case.answers)])
    return replies


def whole_bank(cases: Sequence[Case], bank: Sequence[str]) -> Replies:
    """Every answer that there could be. Text has 9 million numbers, so there only counts are listed."""
    counts = [str(number) for number in range(1, 1 + max(len(case.needles) for case in cases))]
    lists = {case.id: counts if case.task == "count" else bank for case in cases}
    return {id: ", ".join(values) for id, values in lists.items() if values}


def every_value(cases: Sequence[Case]) -> Replies:
    """All the values, with no regard to their keys; for `order`, with no regard to their places."""
    replies = {}
    for case in cases:
        if case.task not in ("needle", "count"):
            values = _values(case)
            replies[case.id] = _listed(case, sorted(values) if case.task == "order" else values)
    return replies


def first_value(cases: Sequence[Case]) -> Replies:
    """Where there are decoys, the first value to appear."""
    return {case.id: _values(case)[0] for case in cases if case.task in ("distractors", "chain")}


def by_place(cases: Sequence[Case]) -> Replies:
    """For `distractors`: if decoys lay one to a stretch, the target would be in the one that holds two needles."""
    replies = {}
    for case in cases:
        if case.task == "distractors":
            needles, decoys = sorted(case.needles, key=lambda needle: needle.position), len(case.needles) - 1
            stretches = [min(decoys - 1, int(needle.depth * decoys / 100)) for needle in needles]
            replies[case.id] = needles[stretches.index(max(stretches, key=stretches.count))].value
    return replies


def last_tenth_of_record(case: Case) -> str:
    """The reasoner on the needles that start in the last tenth, as if it perceived them without fault."""
    size = case.length * (SAMPLE_RATE if case.modality == "audio" else 1)
    return answer(case.question, (each.text for each in case.needles if each.position >= size * 9 // 10))


def last_tenth_predicted(cases: Sequence[Case]) -> float:
    """From the recorded depths alone: a case needs all of its targets, but `multi-needle` gives a share."""
    total = 0.0
    for case in cases:
        deep = [needle.depth >= 90 for needle in case.needles if needle.role == "target"]
        total += sum(deep) / len(deep) if case.task == "multi-needle" else all(deep)
    return total / len(cases)


def _values(case: Case) -> list[str]:
    """In order of appearance. A link's value is a key, which nobody would give as an answer."""
    keys = {needle.key for needle in case.needles}
    needles = sorted(case.needles, key=lambda needle: needle.position)
    return [needle.value for needle in needles if needle.value not in keys]


def _listed(case: Case, values: Sequence[str]) -> str:
    if asked := ASKED_EACH.search(case.question):
        return "\n".join(f"{key}: {value}" for key, value in zip(asked[1].split(", "), values, strict=True))
    return ", ".join(values)
