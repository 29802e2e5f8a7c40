"""One file of predictions scored against a set."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import cast

from hayrick.errors import HayrickError
from hayrick.media import medium_of, renderer_of, scale_of
from hayrick.media.lengths import Scale
from hayrick.recipe import seed_advice
from hayrick.scores import DEFAULT_THRESHOLD
from hayrick.scores.cells import Cell, cells_of, rounded_depths
from hayrick.scores.cuts import CUT, FEW_TOKENS, CutDetector
from hayrick.scores.formats import ToolRow, prediction_rows
from hayrick.scores.summary import Scores, summarise
from hayrick.scores.verdicts import (
    Verdict,
    details_of,
    judge,
    samples_of,
    settings_of,
    with_details_of_equal_lines,
    with_logprob,
)
from hayrick.selection import Selection
from hayrick.store.answers import AnswerLine
from hayrick.store.manifest import ANSWERS, Manifest, read_answers, read_manifest
from hayrick_scoring.nll import prediction_or_losses
from hayrick_scoring.predictions import ANOTHER_SET, check_cases, join, sample_of
from hayrick_scoring.records import SCORED, Prediction, Rows, ScoringError
from hayrick_scoring.rules import RULES


@dataclass(frozen=True)
class Options:
    """The flags of `hayrick score`."""

    blank: str | None = None
    skip_unknown: bool = False
    threshold: float = DEFAULT_THRESHOLD
    encoding: str | None = None


@dataclass(frozen=True)
class Scored:
    cases: list[AnswerLine]
    predictions: dict[str, Prediction]
    """By id. Of several samples, the one that scored least, with the others as its `repeats`."""
    verdicts: list[Verdict]
    """One for each case."""
    summary: Scores
    scale: Scale
    manifest: Manifest
    folder: Path | None = None
    """Of the set."""

    @cached_property
    def chances(self) -> dict[str, float]:
        """By id, the strict score of the best known way to guess, or 0 if the set does not say."""
        rates = self.manifest.get("chance") or []
        by_place = {
            (grid["task"], length): rate
            for grid, rate in zip(self.manifest["recipe"].get("grid", []), rates, strict=False)
            if rate
            for length in grid.get("lengths", [])
        }
        return {
            case["id"]: case.get("chance", by_place.get((case["task"], case["length"]), 0.0))
            for case in self.cases
        }

    @cached_property
    def guesses(self) -> dict[str, float]:
        """By id, what a case scores if it was too long. Where declining is right, a refusal earns nothing."""
        return {case_id: chance if chance < 1 else 0.0 for case_id, chance in self.chances.items()}

    def cells(self, task: str) -> dict[tuple[int, float | None], Cell]:
        """By length and depth."""
        judged = (pair for pair in zip(self.cases, self.verdicts, strict=True) if pair[0]["task"] == task)
        return cells_of(judged, rounded_depths, strict=False)


def standing_predictions(
    rows: Rows, case_ids: set[str], options: Options
) -> tuple[dict[str, Prediction], int]:
    """The predictions by id, and how many unknown ids were skipped."""
    predictions = [with_logprob(prediction_or_losses(where, row, options.blank), row) for where, row in rows]
    lines = defaultdict(list)
    for prediction in predictions:
        lines[prediction.id, sample_of(prediction)].append(prediction)
    standing = join(predictions, case_ids, options.skip_unknown)
    found = {}
    for key, prediction in standing.items():
        if key in case_ids:
            first, *repeats = (
                with_details_of_equal_lines(each, lines[key, sample_of(each)])
                for each in samples_of(prediction)
            )
            found[key] = first._replace(repeats=tuple(repeats))
    return found, len(standing) - len(found)


def _noting_tool_rows(rows: Rows, places: set[str]) -> Rows:
    for where, row in rows:
        if isinstance(row, ToolRow):
            places.add(where)
        yield where, row


def _doubted_replies(
    folder: Path,
    manifest: Manifest,
    cases: list[AnswerLine],
    predictions: Iterable[Prediction],
    tool_places: set[str],
) -> dict[str, Prediction]:
    """By id, the replies whose prompts may have been cut, each with a warning. All are judged, whatever is selected.

    A cut prompt in another tool's result is too long, as in a run. A plain line keeps its status, as in `score.py`.
    """
    by_model = defaultdict(list)  # each has its own tokenizer and window
    for each in predictions:
        if each.status in SCORED and "prompt_tokens" in (details := details_of(each)):
            by_model[settings_of(each.fields).get("model")].append((each, details))
    sizes = _content_bytes(folder) if by_model and tool_places else {}
    doubted = {}
    for replies in by_model.values():
        detector = CutDetector(manifest, cases, lambda case_id: sizes.get(case_id, 0))
        for each, details in replies:
            detector.add(each.id, details["prompt_tokens"], details.get("cached_tokens"))
        detector.finish()
        for each, details in replies:
            finding, fields = detector.finding(each.id), dict(each.fields)
            if finding == "cut" and each.where in tool_places:
                each = each._replace(status="too_long", output="", repeats=())
                warning, fields["reason"] = CUT, detector.cut_reason(each.id)
            elif finding == "cut" or detector.has_few_tokens(each.id):
                warning = FEW_TOKENS
            elif finding == "unclear":
                warning = detector.unclear_warning
            else:
                continue
            fields["warnings"] = list(dict.fromkeys([*details.get("warnings", []), warning]))
            doubted[each.id] = each._replace(fields=fields)
    return doubted


def _worst_first(case: AnswerLine, prediction: Prediction) -> Prediction:
    """So that where one reply is shown for a case, it is a miss if there is one."""
    if not prediction.repeats:
        return prediction
    worst, *others = sorted(samples_of(prediction), key=lambda each: judge(case, each)["strict"])
    return worst._replace(repeats=tuple(others))


def _content_bytes(folder: Path) -> dict[str, int]:
    from hayrick.store.reader import StoredSet  # scoring a plain file starts without pyarrow

    stored = StoredSet(folder)
    if not medium_of(stored.manifest).has_plain_prompt:
        return {}  # only text is judged by its size
    renderer = renderer_of(stored)
    return {case.id: renderer.content_bytes(case) for case in stored.cases()}


def score_file(
    folder: Path,
    path: Path,
    selection: Selection,
    options: Options,
    answers: list[AnswerLine] | None = None,
) -> Scored:
    """`answers` are the set's, if the caller has read them already."""
    manifest = read_manifest(folder)
    try:
        lines = enumerate(answers or read_answers(folder, manifest), 1)
        rows = ((f"{folder / ANSWERS}: line {number}", dict(line)) for number, line in lines)
        everything = cast(list[AnswerLine], check_cases(rows, RULES))
        case_ids = {case["id"] for case in everything}
        tool_places: set[str] = set()
        given = _noting_tool_rows(prediction_rows(path, options.encoding, case_ids), tool_places)
        found, skipped = standing_predictions(given, case_ids, options)
        found |= _doubted_replies(folder, manifest, everything, found.values(), tool_places)
        cases = selection.apply(everything, manifest)
        verdicts = [judge(case, found.get(case["id"])) for case in cases]
        found |= {case["id"]: _worst_first(case, found[case["id"]]) for case in cases if case["id"] in found}
    except ScoringError as error:
        advice = seed_advice(manifest["recipe"]) if str(error).endswith(ANOTHER_SET) else ""
        raise HayrickError(f"{error}{advice}") from None
    if skipped and not found:
        raise HayrickError(
            f"{path}: no usable row: none of its ids is in this set{seed_advice(manifest['recipe'])}"
        )
    if all(verdict["status"] == "missing" for verdict in verdicts):
        raise HayrickError(f"{path}: line 1: no usable row{' for the selected cases' if found else ''}")
    summary = summarise(cases, verdicts, options.threshold, skipped)
    scale = scale_of(manifest, max(case["length"] for case in cases))
    return Scored(cases, found, verdicts, summary, scale, manifest, folder)
