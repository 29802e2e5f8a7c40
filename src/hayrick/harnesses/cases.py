"""What the harnesses share: the cases that their options ask for, and the verdicts on them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from inspect import currentframe, signature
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

Several = str | float | Sequence[str | float] | None
"""A list, one value, or values with commas between: each harness parses options in its own way."""


@dataclass(frozen=True)
class Chosen:
    haystack: "HaystackSet"
    answers: dict[str, AnswerLine]
    """By id, shortest first."""
    has_plain_prompt: bool

    @property
    def identity(self) -> dict[str, Any]:
        return {key: getattr(self.haystack, key) for key in ("name", "version", "digest", "revision")}


def choose(
    set: str,
    revision: str | None = None,
    source: str | None = None,
    ids: Several = None,
    task: str | None = None,
    lengths: Several = None,
    depths: Several = None,
    max_length: int | str | None = None,
    max_load: int | str | None = None,
) -> Chosen:
    """Open the set and select from it. NLL cases are left out, as they ask for no reply."""
    try:
        percentages = [float(depth) for depth in _listed(depths)]
    except ValueError:
        raise HayrickError(f"depths are numbers from 0 to 100, such as 0,50,100, not {depths!r}") from None
    haystack = hayrick.open(set, revision=revision, source=source, max_length=max_length, max_load=max_load)
    if isinstance(haystack, hayrick.HaystackSuite):
        raise HayrickError(
            f"{set} is a suite, and a harness takes one set: download it, or name one of its sets"
        )
    selection = Selection(_listed(ids), task, _listed(lengths), percentages, max_length, max_load)
    manifest = read_manifest(haystack.path)
    require_extras(*medium_of(manifest).extras)
    lines = selection.apply(read_answers(haystack.path, manifest), manifest)
    answers = {line["id"]: line for line in lines if line["rule"] != "nll"}
    if not answers:
        raise HayrickError(f"{set}: these are all NLL cases, which ask for no reply: use `hayrick nll`")
    return Chosen(haystack, answers, medium_of(manifest).has_plain_prompt)


def choose_by_options(options: Any, where: str, example: str) -> Chosen:
    """From a set's name, or an object of `choose`'s arguments."""
    options = {"set": options} if isinstance(options, str) else options
    if not isinstance(options, dict) or "set" not in options:
        raise HayrickError(f"name a set: {example}")
    known = signature(choose).parameters
    for name in options.keys() - known.keys():
        raise HayrickError(f"{where}: hayrick has no option {name!r}: {suggest(name, known)}")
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


def _listed(values: Several) -> list[str]:
    if values is None:
        return []
    items = values if isinstance(values, list | tuple) else str(values).split(",")
    return [str(item).strip() for item in items]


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
