"""Asking a set of ledgers one load at a time, and dropping each task where the scorer stops counting it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import cast

from hayrick.scores.verdicts import Verdict
from hayrick.store.answers import AnswerLine
from hayrick_scoring.capacity import climb_of
from hayrick_scoring.records import Record

_TRIES = 2  # of a case that ends in an error, besides a client's own retries


class Climb:
    """Each round follows from the verdicts so far, so a climb that was stopped can go on."""

    def __init__(self, lines: Sequence[AnswerLine]) -> None:
        self._lines = lines
        self._tries: Counter[str] = Counter()

    def next_loads(self, verdicts: Mapping[str, Verdict]) -> dict[str, int]:
        """For each task that is not dropped, the lowest load that it has yet to finish."""
        first, judged = cast(Record, self._lines[0]), cast(list[Record], list(verdicts.values()))
        tasks = dict.fromkeys(line["task"] for line in self._lines)
        return {task: load for task in tasks if (load := climb_of(first, task, judged).next_load)}

    def next_round(self, verdicts: Mapping[str, Verdict]) -> list[AnswerLine]:
        """Cases of one load, or none if these lines can take no task further."""
        loads = self.next_loads(verdicts)
        due = [
            line
            for line in self._lines
            if line["load"] == loads.get(line["task"])
            and self._tries[line["id"]] < _TRIES
            and (line["id"] not in verdicts or verdicts[line["id"]]["status"] == "error")
        ]
        lowest = min((line["load"] for line in due), default=None)
        chosen = [line for line in due if line["load"] == lowest]
        self._tries.update(line["id"] for line in chosen)
        return chosen
