"""One file of predictions scored against a set, and its verdicts gathered by length and depth."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import cast

from hayrick.errors import HayrickError
from hayrick.media import scale_of
from hayrick.media.lengths import Scale
from hayrick.recipe import seed_advice
from hayrick.results import DEFAULT_THRESHOLD
from hayrick.results.cells import Cell, cells_of, rounded_depths
from hayrick.results.formats import prediction_rows
from hayrick.results.summary import Scores, summarise
from hayrick.results.verdicts import Verdict, judge, with_details_of_repeats
from hayrick.selection import Selection
from hayrick.store.answers import AnswerLine
from hayrick.store.manifest import ANSWERS, Manifest, read_answers, read_manifest
from hayrick_scoring.nll import prediction_or_losses
from hayrick_scoring.predictions import ANOTHER_SET, check_cases, join
from hayrick_scoring.records import Prediction, Rows, ScoringError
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
    """By id."""
    verdicts: list[Verdict]
    """One for each case."""
    summary: Scores
    scale: Scale
    manifest: Manifest

    @cached_property
    def chances(self) -> dict[str, float]:
        """By id, the strict score of the best known way to guess, or 0 if the set does not say."""
        rates = self.manifest.get("chance") or []
        by_place = {
            (grid["task"], length): rate
            for grid, rate in zip(self.manifest["recipe"].get("grid", []), rates, strict=False)
            if rate
            for length in grid["lengths"]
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
    predictions = [prediction_or_losses(where, row, options.blank) for where, row in rows]
    lines = defaultdict(list)
    for prediction in predictions:
        lines[prediction.id].append(prediction)
    standing = join(predictions, case_ids, options.skip_unknown)
    found = {
        key: with_details_of_repeats(each, lines[key]) for key, each in standing.items() if key in case_ids
    }
    return found, len(standing) - len(found)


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
        found, skipped = standing_predictions(
            prediction_rows(path, options.encoding, case_ids), case_ids, options
        )
        cases = selection.apply(everything, manifest)
        verdicts = [judge(case, found.get(case["id"])) for case in cases]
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
    return Scored(cases, found, verdicts, summary, scale, manifest)
