"""Scoring the predictions for each set, and reporting on them."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from hayrick._util.workers import Workers
from hayrick.errors import HayrickError
from hayrick.scores.scored import Options, Scored, score_file
from hayrick.scores.verdicts import Verdict, judge, samples_of
from hayrick.selection import Selection
from hayrick.sets.choose import Need, announce_downloads, choose, with_own_ids
from hayrick.sets.members import Member
from hayrick.sets.named import NamedSets
from hayrick_scoring.predictions import sample_of
from hayrick_scoring.records import Prediction

if TYPE_CHECKING:
    from hayrick.report.write import Outputs
    from hayrick.scores.causes import Diagnosis

log = logging.getLogger(__name__)

_DRAWS_FOR_ONE_CASE = 500  # random wrong answers


def score_runs(
    sets: NamedSets, runs: Sequence[Path], selection: Selection, options: Options, workers: Workers
) -> list[dict[str, Scored]]:
    """For each run, its scores by set. Of several sets, a run has only those for which it has a file."""

    def lacks_predictions(member: Member) -> str | None:
        if any(sets.has_predictions(member, run) for run in runs):
            return None
        return f"there is no {member.file_stem}.jsonl"

    for run in runs:
        if not any(sets.has_predictions(member, run) for member in sets.members):
            raise HayrickError(f"{run} holds no predictions, such as {sets.members[0].file_stem}.jsonl")
    extras = ["inspect" for run in runs if run.suffix == ".eval"]
    chosen = choose(sets, selection, Need.ANSWERS, lacks_predictions, extras)
    announce_downloads(chosen)
    scores: list[dict[str, Scored]] = [{} for _ in runs]
    for each in with_own_ids(chosen, workers):
        # A score of ledgers is signed with the whole set's digest, whichever loads were asked.
        folder = each.member.obtain(None if each.member.loads else each.needed, workers)
        for run, by_set in zip(runs, scores, strict=True):
            if sets.has_predictions(each.member, run):
                path = sets.file_to_read(each.member, run)
                by_set[each.label] = score_file(folder, path, each.selection, options)
    for run, by_set in zip(runs, scores, strict=True):
        _warn_of_several_models(run, by_set)
    return scores


def _warn_of_several_models(run: Path, by_set: Mapping[str, Scored]) -> None:
    """It is no error, since a maker may serve one model under a name for each medium."""
    models = {label: scored.summary["model"] for label, scored in by_set.items() if scored.summary["model"]}
    if len(set(models.values())) > 1:
        listed = ", ".join(f"{model!r} on {label}" for label, model in models.items())
        log.warning("warning: %s holds the runs of several models: %s", run, listed)


def scores_json(sets: NamedSets, by_set: Mapping[str, Scored]) -> dict[str, Any]:
    """What `hayrick score --json` prints."""
    result = sets.as_json({label: scored.summary for label, scored in by_set.items()})
    if sets.is_several:
        from hayrick.scores.media_capacity import media_ratios
        from hayrick.scores.media_difference import media_differences  # scoring one set starts without NumPy

        result["media_differences"] = media_differences(list(by_set.values()))
        result["media_ratios"] = media_ratios(list(by_set.values()))
    return result


class ShownReply(NamedTuple):
    prediction: Prediction
    verdict: Verdict
    diagnosis: "Diagnosis | None"


def replies_to(sets: NamedSets, case_id: str, run: Path, workers: Workers) -> list[ShownReply]:
    """A run's replies to one case, each with its cause if it is wrong."""
    from hayrick.scores.causes import diagnosers

    # A row with no output is left out, since no score rests on it here.
    (by_set,) = score_runs(sets, [run], Selection(ids=[case_id]), Options(blank="missing"), workers)
    shown = []
    for scored in by_set.values():
        assert scored.folder
        diagnoser = dict(diagnosers(scored.folder, scored.cases, _DRAWS_FOR_ONE_CASE)).get(case_id)
        for case in scored.cases:
            for sample in sorted(samples_of(scored.predictions[case["id"]]), key=sample_of):
                diagnosis = diagnoser.diagnose(sample) if diagnoser else None
                shown.append(ShownReply(sample, judge(case, sample), diagnosis))
    return shown


def report_on(
    sets: NamedSets,
    predictions: Sequence[str],
    selection: Selection,
    options: Options,
    outputs: "Outputs",
    workers: Workers,
) -> list[Path]:
    """Each of `predictions` is PATH or MODEL=PATH. Gives the files written."""
    from hayrick.report.runs import SuiteReport, named_files
    from hayrick.report.write import check_outputs, write_report

    paths = named_files(predictions)
    check_outputs(outputs, paths.values())
    scores = score_runs(sets, list(paths.values()), selection, options, workers)
    labels = [sets.label(member) for member in sets.members]
    report = SuiteReport.of(dict(zip(paths, scores, strict=True)), labels, strict=outputs.strict)
    return write_report(report, outputs)
