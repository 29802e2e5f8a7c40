"""What every part of scoring shares."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Optional

VERSION = "3"
SCORED = ("ok", "truncated")
UNSCORED = ("too_long", "error", "missing")
Record = dict[str, Any]  # a row of a file, not yet checked
Rows = Iterable[tuple[str, Record]]  # each with the file and line that it came from
Case = Mapping[str, Any]  # a line of answers.jsonl
Verdict = Mapping[str, Any]  # a case with its status and, if it was scored, `score` and `strict`


class ScoringError(ValueError):
    """Input that cannot be scored. The message says where, and what to do."""


class Prediction(NamedTuple):
    id: str
    status: str
    output: str = ""
    where: str = ""  # the file and line, for error messages
    fields: Mapping[str, Any] = {}  # the whole row, by column name
    repeats: Sequence[Any] = ()  # the predictions of the case's other scored samples
    measured: Sequence[Any] = ()  # what a row of losses has in place of an output


class Judgement(NamedTuple):
    """What a rule made of a reply."""

    score: float  # from 0 to 1
    strict: float
    answer: str  # the part of the reply that was read
    readable: bool = True  # it marks an answer or names one, right or wrong
    by_target: Sequence[tuple[bool, bool]] = ()  # `score` and `strict`, where needles are judged apart


Rule = Callable[[Case, Prediction], Optional[Judgement]]
Figure = Callable[[Record, Sequence[Verdict]], list[str]]  # adds to the scores, and gives lines to print
