"""Print how much of each text set's evidence is kept by a filter that never sees the question.

The filter keeps short sentences with a rare word, until it has a given share of the context's characters.
"""

import argparse
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import hayrick
from hayrick import Case

SHARES = (0.02, 0.1, 0.5)
LENGTHS = {"core/text": ("4K", "32K", "128K"), "gate/text": ("1K", "4K", "32K", "128K")}
LOADS = {"capacity/text": (128, 1024, 8192)}

SENTENCE = re.compile(r"\S.*?(?:[.?!](?=\s)|$)", re.MULTILINE)
WORD = re.compile(r"\w+")

Span = tuple[int, int]


def ranked_sentences(text: str) -> list[Span]:
    """By the surprisal of a sentence's rarest word, within this text, divided by its number of words."""
    words = {found.span(): WORD.findall(found[0].lower()) for found in SENTENCE.finditer(text)}
    counts = Counter(word for own in words.values() for word in own)
    total = counts.total()
    worth = {
        span: math.log(total / min(map(counts.__getitem__, own))) / len(own)
        for span, own in words.items()
        if own
    }
    return sorted(worth, key=worth.__getitem__, reverse=True)


def within_budget(ranked: Iterable[Span], characters: float) -> set[Span]:
    """Each sentence also pays for the space or line break after it."""
    kept = set()
    for start, end in ranked:
        characters -= end - start + 1
        if characters < 0:
            break
        kept.add((start, end))
    return kept


def statement_spans(text: str, case: Case) -> list[Span]:
    """In order, since one statement may be made twice."""
    spans, end = [], 0
    for needle in case.needles:
        start = text.index(needle.text, end)
        end = start + len(needle.text)
        spans.append((start, end))
    return spans


def evidence(case: Case) -> list[int]:
    """The places in `case.needles` of the statements that decide the answer."""
    needles = case.needles
    targets = [place for place, needle in enumerate(needles) if needle.role == "target"]
    # A ledger marks only the last few as targets, so the others are found by their names.
    if case.load and case.task in ("rank", "total"):
        return [place for place in range(targets[-1] + 1) if needles[place].key == needles[targets[-1]].key]
    if case.load and case.task == "balance":
        return [place for place, each in enumerate(needles) if case.answers[0] in (each.key, each.value)]
    return targets


@dataclass
class Kept:
    characters: int = 0
    statement_characters: int = 0
    statements: int = 0
    questions: int = 0
    """Those with evidence. Where the answer is that nothing is stated, there is none to lose."""
    statements_by_share: Counter[float] = field(default_factory=Counter)
    questions_by_share: Counter[float] = field(default_factory=Counter)

    def add_context(self, cases: Sequence[Case]) -> None:
        text = cases[0].prompt().removesuffix(cases[0].after)
        spans, ranked = statement_spans(text, cases[0]), ranked_sentences(text)
        if not set(spans) <= set(ranked):
            raise ValueError(f"{cases[0].id} has a statement that is not one sentence")
        needed = [places for places in map(evidence, cases) if places]
        self.characters += len(text)
        self.statement_characters += sum(end - start + 1 for start, end in spans)
        self.statements += len(spans)
        self.questions += len(needed)
        for share in SHARES:
            kept = within_budget(ranked, share * len(text))
            self.statements_by_share[share] += sum(span in kept for span in spans)
            self.questions_by_share[share] += sum(all(spans[p] in kept for p in places) for places in needed)

    def cells(self) -> list[str]:
        return [
            f"{self.statement_characters / self.characters:.1%}",
            " / ".join(f"{self.statements_by_share[share] / self.statements:.0%}" for share in SHARES),
            " / ".join(f"{self.questions_by_share[share] / self.questions:.0%}" for share in SHARES),
            f"{self.statements:,}; {self.questions:,}",
        ]


def measure(cases: Iterable[Case]) -> Kept:
    kept = Kept()
    for _, of_context in groupby(cases, key=lambda case: case.context):
        kept.add_context(list(of_context))
    return kept


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    shares = " / ".join(f"{share:.0%}" for share in SHARES)
    header = ["set", "size", "statements' share of the text", f"statements kept at {shares}"]
    header += [f"whole evidence kept at {shares}", "statements; questions"]
    print_row(*header)
    print_row(*["---"] * len(header))
    for name, lengths in LENGTHS.items():
        opened = hayrick.open(name, max_length=lengths[-1])
        for length in lengths:
            print_row(f"`{name}`", length, *measure(opened.cases(lengths=length)).cells())
    for name, loads in LOADS.items():
        opened = hayrick.open(name, max_load=loads[-1])
        for load in loads:
            cases = (case for case in opened.cases() if case.load == load)
            print_row(f"`{name}`", f"load {load:,}", *measure(cases).cells())


if __name__ == "__main__":
    main()
