"""What a report is made from: each model's name and scores."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from hayrick._util.strings import encodable
from hayrick.errors import HayrickError
from hayrick.media.lengths import Scale
from hayrick.report.misses import Misses, diagnose_misses
from hayrick.scores.scored import Scored
from hayrick.scores.summary import Capacity, Scores, TierCounts
from hayrick.scores.verdicts import Verdict, judge
from hayrick.store.answers import AnswerLine
from hayrick.store.manifest import Manifest
from hayrick_scoring.intervals import level_of
from hayrick_scoring.records import SCORED
from hayrick_scoring.totals import not_needed

_LOADS = Scale("ledger", "statements", limit=2**20, examples="256")
NEARLY_ALL = 0.95
"""A run with this share of another's cases counts as being as whole, so that a few errors do not set it apart."""


@dataclass(frozen=True)
class Run:
    name: str
    scored: Scored
    number: int = 0
    """The model's place among those given, which sets its colour in every set."""

    @property
    def summary(self) -> Scores:
        return self.scored.summary

    def verdicts(self, task: str | None) -> list[Verdict]:
        return [verdict for _, verdict in self.judged(task)]

    def judged(self, task: str | None) -> list[tuple[AnswerLine, Verdict]]:
        """The cases of one task, with their verdicts. None stands for all that ask a question."""
        pairs = zip(self.scored.cases, self._shown_verdicts, strict=True)
        return [pair for pair in pairs if (pair[0]["task"] == task if task else pair[0]["rule"] != "nll")]

    @cached_property
    def _shown_verdicts(self) -> list[Verdict]:
        """The loads that a climb left out have a status of their own, even if a quick look asked a few cases."""
        verdicts, cases = self.scored.verdicts, self.scored.cases
        if not self.summary["by_load"]:
            return verdicts
        dropped = {(each["task"], each["load"]) for each in not_needed(cases[0], verdicts)}
        return [
            {**judge(case, None), "status": "not_needed"} if (each["task"], each["load"]) in dropped else each
            for case, each in zip(cases, verdicts, strict=True)
        ]

    def has_run(self, task: str) -> bool:
        return any(verdict["status"] != "missing" for verdict in self.verdicts(task))

    def capacity(self, task: str | None) -> Capacity | None:
        return self.summary["by_task"][task]["capacity"] if task else self.summary["capacity"]

    @property
    def headlines(self) -> dict[str, tuple[float, list[float]]]:
        """The score and interval of each tier that was finished, shortest first."""
        return {
            tier: (figure["score"], figure["interval"])
            for tier, figure in (self.summary["headline"] or {}).items()
            if figure["score"] is not None and figure["interval"]
        }

    @property
    def whole_tier(self) -> tuple[str, int] | None:
        """The name and size of the tier whose cases, and no others, were all run."""
        coverage, tiers = self.summary["coverage"], self.summary["tiers"]
        if coverage["partial"] or self.summary["counts"]["error"] or not (coverage["tier"] and tiers):
            return None
        return coverage["tier"], tiers[coverage["tier"]]["cases"]

    def count_scored(self, task: str | None) -> int:
        return sum(verdict["status"] in SCORED for verdict in self.verdicts(task))


@dataclass(frozen=True)
class Report:
    """One set."""

    runs: list[Run]
    """All scored on the same cases, in the same order."""
    strict: bool = False

    @property
    def axis(self) -> Literal["length", "load"]:
        """What grows from case to case."""
        return "load" if "load" in self.runs[0].scored.cases[0] else "length"

    @property
    def scale(self) -> Scale:
        """Of the axis."""
        return _LOADS if self.axis == "load" else self.runs[0].scored.scale

    @property
    def tasks(self) -> list[str]:
        return list(self.runs[0].summary["by_task"])

    @property
    def tiers(self) -> dict[str, TierCounts]:
        """Each has a headline. The counts of cases scored are the first run's."""
        return self.runs[0].summary["tiers"] or {}

    @property
    def manifest(self) -> Manifest:
        return self.runs[0].scored.manifest

    @property
    def set_name(self) -> str:
        return "{set} {version}".format_map(self.runs[0].summary)

    @property
    def score_key(self) -> Literal["score", "strict"]:
        """Where a verdict has the score that is drawn."""
        return "strict" if self.strict else "score"

    @property
    def has_scenes(self) -> bool:
        """Only then may its tasks be averaged."""
        return "scene" in self.runs[0].scored.cases[0]

    @cached_property
    def misses(self) -> Misses:
        return diagnose_misses([run.scored for run in self.runs])

    def cases(self, task: str | None) -> list[AnswerLine]:
        return [case for case, _ in self.runs[0].judged(task)]

    def levels(self, task: str | None) -> list[int]:
        """The lengths or loads of its cases, in order."""
        return sorted(set(map(level_of, self.cases(task))))

    def metric(self, task: str | None) -> str:
        return f"strict {metric_name(task)}" if self.strict else metric_name(task)

    def run_of(self, model: str) -> Run | None:
        return next((run for run in self.runs if run.name == model), None)

    def scored_fewer(self, run: Run, task: str | None) -> bool:
        """Than another run did, so that its mean is over other cases, and often over shorter ones."""
        return run.count_scored(task) < NEARLY_ALL * max(other.count_scored(task) for other in self.runs)


@dataclass(frozen=True)
class SuiteReport:
    """One set or several."""

    models: list[str]
    sets: dict[str, Report]
    """By label. Each has only the models that ran it."""

    @classmethod
    def of(cls, scores: Mapping[str, Mapping[str, Scored]], labels: Sequence[str], *, strict: bool) -> Self:
        """`scores` is by model and then by set, and `labels` puts the sets in order."""
        sets = {}
        for label in labels:
            numbered = enumerate(scores.items())
            if runs := [Run(name, own[label], number) for number, (name, own) in numbered if label in own]:
                sets[label] = Report(runs, strict)
        return cls(list(scores), sets)

    @property
    def title(self) -> str:
        return ", ".join(self.sets) if len(self.sets) > 1 else next(iter(self.sets.values())).set_name

    @property
    def with_questions(self) -> dict[str, Report]:
        """The sets that measure more than loss."""
        return {label: each for label, each in self.sets.items() if each.tasks}

    def along(self, axis: str) -> "SuiteReport":
        """The sets that have that axis."""
        sets = {label: each for label, each in self.sets.items() if each.axis == axis}
        return SuiteReport(self.models, sets)

    def only(self, label: str) -> "SuiteReport":
        report = self.sets[label]
        return SuiteReport([run.name for run in report.runs], {label: report})


def metric_name(task: str | None) -> str:
    return "recall" if task == "needle" else "score"


def named_files(written: Sequence[str]) -> dict[str, Path]:
    """Each PATH or MODEL=PATH, under a name that no other has."""
    given = [_split(item) for item in written]
    chosen = Counter(name for name, _ in given if name)
    files: dict[str, Path] = {}
    for number, (name, path) in enumerate(given):
        if not name:
            others = [other for n, (named, other) in enumerate(given) if n != number and not named]
            taken = set(chosen).union(*map(_possible_names, others))
            name = next((free for free in _possible_names(path) if free not in taken), str(path))
        if (name := encodable(name)) in files:
            raise HayrickError(f"two files are named {name!r}: name each one, as in MODEL=FILE")
        files[name] = path
    return files


def _split(written: str) -> tuple[str, Path]:
    """Names and paths may both hold "=", as in lr=0.1/out.jsonl, so what exists decides."""
    whole = _path(written)
    splits = [
        (written[:at].strip(), _path(written[at + 1 :]))
        for at, character in enumerate(written[:-1])
        if character == "=" and written[:at].strip()
    ]
    if not splits or whole.exists():
        return "", whole
    return next((split for split in splits if split[1].exists()), splits[0])


def _path(written: str) -> Path:
    return Path(os.path.expanduser(written))  # noqa: PTH111 (Path.expanduser raises on a name like ~7B)


def _possible_names(path: Path) -> list[str]:
    """Shortest first."""
    parts = path.absolute().parts[1:]
    starts = range(len(parts) - 1, -1, -1)
    # A folder such as gpt-4.1 has no suffix to drop.
    endings = (
        [path.absolute().name] if path.is_dir() else [Path(path.name.removesuffix(".gz")).stem, path.name]
    )
    return ["/".join([*parts[start:-1], last]) for start in starts for last in endings]
