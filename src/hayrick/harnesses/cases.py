"""What the harnesses share: the cases that their options ask for, and the verdicts on them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from inspect import currentframe
from typing import TYPE_CHECKING, Any, cast

import hayrick
from hayrick._util.extras import require_extras
from hayrick.errors import HayrickError, suggest
from hayrick.media import medium_of
from hayrick.scores.replies import Reply
from hayrick.scores.verdicts import Verdict, judge
from hayrick.selection import Selection
from hayrick.store.answers import AnswerLine
from hayrick.store.manifest import read_answers, read_manifest
from hayrick_scoring.capacity import capacity_of, climb_of
from hayrick_scoring.records import Prediction, Record

if TYPE_CHECKING:  # Inspect imports this module in every run, whatever the task
    from hayrick.api import HaystackSet

_OPTIONS = ("set", "revision", "source", *(field.name for field in fields(Selection)))
_LISTS = ("ids", "lengths", "depths")

Aggregations = dict[str, Callable[[list[Any]], float]]
"""By a metric's name, what makes its figure from the value that each case gave."""


@dataclass(frozen=True)
class Chosen:
    haystack: "HaystackSet"
    answers: dict[str, AnswerLine]
    """By id, shortest first."""
    has_plain_prompt: bool

    @property
    def identity(self) -> dict[str, Any]:
        return {key: getattr(self.haystack, key) for key in ("name", "version", "digest", "revision")}

    def task_config(self, config: Record) -> Record:
        """What a harness read from the task's YAML, with the set named in it."""
        metadata = (config.get("metadata") or {}) | {"version": self.haystack.version, "set": self.identity}
        return {key: value for key, value in config.items() if key != "class"} | {"metadata": metadata}

    def capacity_aggregations(self) -> Aggregations:
        """A capacity is no mean over cases, so each case's value is its verdict."""
        cases = list(self.answers.values())

        def figure(name: str, verdicts: list[Record]) -> float:
            return capacity_metrics(cases, verdicts)[name]

        return {name: partial(figure, name) for name in capacity_metrics(cases, [])}


def choose(set: str, revision: str | None = None, source: str | None = None, **conditions: Any) -> Chosen:
    """Open the set and select from it. NLL cases are left out, as they ask for no reply."""
    for name, value in conditions.items():
        if name not in _OPTIONS:
            raise HayrickError(f"hayrick has no option {name!r}: {suggest(name, _OPTIONS)}")
        if name in _LISTS and isinstance(
            value, str
        ):  # some harnesses split a list at its commas, and some do not
            conditions[name] = value.split(",")
    selection = Selection.of(**conditions)
    haystack = hayrick.open(
        set, revision=revision, source=source, max_length=selection.max_length, max_load=selection.max_load
    )
    if isinstance(haystack, hayrick.HaystackSuite):
        raise HayrickError(
            f"{set} is a suite, and a harness takes one set: download it, or name one of its sets"
        )
    manifest = read_manifest(haystack.path)
    require_extras(*medium_of(manifest).extras)
    lines = selection.apply(read_answers(haystack.path, manifest), manifest)
    answers = {line["id"]: line for line in lines if line["rule"] != "nll"}
    if not answers:
        raise HayrickError(f"{set}: these are all NLL cases, which ask for no reply: use `hayrick nll`")
    return Chosen(haystack, answers, medium_of(manifest).has_plain_prompt)


def choose_by_options(options: Any, example: str) -> Chosen:
    """From a set's name, or an object of `choose`'s arguments."""
    options = {"set": options} if isinstance(options, str) else options
    if not isinstance(options, dict) or "set" not in options:
        raise HayrickError(f"name a set: {example}")
    return choose(**options)


def evaluators_model(*kinds: type) -> Any:
    """A harness never hands a task its model, so it is taken from the evaluator's frame."""
    frame = currentframe()
    while frame:
        if isinstance(model := frame.f_locals.get("lm"), kinds):
            return model
        frame = frame.f_back
    raise HayrickError(
        "no model was found to check the prompts against: run the task with the harness's evaluate"
    )


def verdict_of(case: AnswerLine, reply: Reply) -> Verdict:
    return judge(case, Prediction(case["id"], reply.status, reply.output, where=case["id"]))


def capacity_metrics(cases: Sequence[AnswerLine], verdicts: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    """For ledgers: each task's capacity in statements, and the whole set's. NaN where there is no figure."""
    first = cast(Record, cases[0])
    if "load" not in first:
        return {}
    climbs = {task: climb_of(first, task, verdicts) for task in first["cases_per_load"]}
    tasks = dict.fromkeys(case["task"] for case in cases)
    groups = {f"{task}_capacity": [climbs[task]] for task in tasks} | {"capacity": list(climbs.values())}
    metrics = {}
    for name, group in groups.items():
        found = capacity_of(group)
        metrics[name] = found["statements"] if found else math.nan
        metrics[f"{name}_is_bound"] = float(bool(found["limited_by"])) if found else math.nan
    whole = capacity_of(groups["capacity"])
    metrics["capacity_low"], metrics["capacity_high"] = whole["interval"] if whole else (math.nan, math.nan)
    return metrics


def metric_names(task: str) -> tuple[str, str]:
    """Of a task's score and its strict score."""
    return f"{task}_score", f"{task}_strict_score"
