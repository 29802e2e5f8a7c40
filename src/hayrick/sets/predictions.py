"""Where the predictions for each set lie, and scoring, reporting on and comparing them."""

import json
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

from hayrick._util.workers import Workers
from hayrick.errors import HayrickError
from hayrick.scores.scored import Options, Scored, score_file
from hayrick.scores.verdicts import Verdict, judge, samples_of
from hayrick.selection import Selection
from hayrick.sets.choose import announce_downloads, choose, require_extras_for, with_own_ids
from hayrick.sets.find import Suite
from hayrick.sets.loads import build_for_scores, is_built_by_load
from hayrick.sets.members import Member
from hayrick_scoring.predictions import ANOTHER_SET, sample_of
from hayrick_scoring.records import Prediction

if TYPE_CHECKING:
    from hayrick.report.write import Outputs
    from hayrick.scores.causes import Diagnosis
    from hayrick.scores.comparison import Comparison

log = logging.getLogger(__name__)

WrittenPath = str | os.PathLike[str]
"""A path as its user wrote it, since `Path` drops a final slash."""

_SUFFIXES = (".jsonl", ".csv", ".tsv", ".json")
_DRAWS_FOR_ONE_CASE = 500  # random wrong answers


def predictions_file(suite: Suite, member: Member, given: Path) -> Path:
    """A folder holds `<name>-<version>.jsonl` for each set. One set may be given its file, or such a folder."""
    if suite.is_several and (given.is_file() or (not given.exists() and given.suffix.lower() in _SUFFIXES)):
        raise HayrickError(
            f"{given} names a file, but several sets need a folder, with a file such as {member.file_stem}.jsonl "
            "for each: give a folder, or name one set"
        )
    name = f"{member.file_stem}.jsonl"
    present = (path for path in (given / name, given / f"{name}.gz") if path.is_file())
    return next(present, suite.own_path(given, name))


def _has_run(suite: Suite, member: Member, run: Path) -> bool:
    """What is given for a set by itself is always read, so that an error says what is wrong with it."""
    return not suite.is_several or predictions_file(suite, member, run).is_file()


def file_to_write(suite: Suite, member: Member, out: WrittenPath) -> Path:
    """One set may join the others in a folder, or start one that is written with a final slash."""
    path = Path(out).expanduser()
    if path.is_dir() or (os.fspath(out).endswith(("/", os.sep)) and not path.exists()):
        return path / f"{member.file_stem}.jsonl"
    return predictions_file(suite, member, path)


@contextmanager
def as_file(predictions: Iterable[Mapping[str, Any]]) -> Iterator[Path]:
    """A list is scored as a file with a line for each item. An error names the item, and not that file."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "predictions.jsonl"
        with path.open("w", encoding="utf-8") as file:
            for row in [predictions] if isinstance(predictions, Mapping) else predictions:
                print(json.dumps(row, default=_plain_value), file=file)
        try:
            yield path
        except HayrickError as error:
            message = str(error).replace(f"{path}: line", "prediction").replace(str(path), "the predictions")
            raise HayrickError(message) from None


def _plain_value(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # NumPy's and torch's
        return value.tolist()
    raise HayrickError(
        f"a prediction is a dict of text and numbers, and cannot hold a {type(value).__name__}"
    )


def score_runs(
    suite: Suite,
    runs: Sequence[Path],
    selection: Selection,
    options: Options,
    workers: Workers,
    rivals: Sequence[Path] = (),
) -> list[dict[str, Scored]]:
    """For each run, its scores by set. Of several sets, a run has only those for which it has a file.

    The scores cover any loads that the runs of `rivals` reached, too.
    """

    def lacks_predictions(member: Member) -> str | None:
        return (
            None
            if any(_has_run(suite, member, run) for run in runs)
            else f"there is no {member.file_stem}.jsonl"
        )

    for run in runs:
        if not any(_has_run(suite, member, run) for member in suite.members):
            raise HayrickError(f"{run} holds no predictions, such as {suite.members[0].file_stem}.jsonl")
    chosen = choose(suite, selection, lacks_predictions)
    require_extras_for(chosen, *("inspect" for run in runs if run.suffix == ".eval"), render=False)
    announce_downloads(chosen, render=False)
    scores: list[dict[str, Scored]] = [{} for _ in runs]
    for each in with_own_ids(chosen, workers):
        needed = each.needed(render=False)
        if is_built_by_load(each.member):
            files = [predictions_file(suite, each.member, run) for run in (*runs, *rivals)]
            needed = build_for_scores(each.member, each.selection, files, options.encoding)
        folder = each.member.obtain(needed, workers)
        for run, by_set in zip(runs, scores, strict=True):
            if _has_run(suite, each.member, run):
                path = predictions_file(suite, each.member, run)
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


def scores_json(suite: Suite, by_set: Mapping[str, Scored]) -> dict[str, Any]:
    """What `hayrick score --json` prints."""
    result = suite.as_json({label: scored.summary for label, scored in by_set.items()})
    if suite.is_several:
        from hayrick.scores.media_capacity import media_ratios
        from hayrick.scores.media_difference import media_differences  # scoring one set starts without NumPy

        result["media_differences"] = media_differences(list(by_set.values()))
        result["media_ratios"] = media_ratios(list(by_set.values()))
    return result


class ShownReply(NamedTuple):
    prediction: Prediction
    verdict: Verdict
    diagnosis: "Diagnosis | None"


def replies_to(suite: Suite, case_id: str, run: Path, workers: Workers) -> list[ShownReply]:
    """A run's replies to one case, each with its cause if it is wrong."""
    from hayrick.scores.causes import diagnosers

    # A row with no output is left out, since no score rests on it here.
    (by_set,) = score_runs(suite, [run], Selection(ids=[case_id]), Options(blank="missing"), workers)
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
    suite: Suite,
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
    scores = score_runs(suite, list(paths.values()), selection, options, workers)
    labels = [suite.label(member) for member in suite.members]
    report = SuiteReport.of(dict(zip(paths, scores, strict=True)), labels, strict=outputs.strict)
    return write_report(report, outputs)


def compare_runs(
    suite: Suite,
    baseline: Path,
    candidate: Path,
    twins: Suite | None,
    selection: Selection,
    options: Options,
    workers: Workers,
    tolerance: float,
) -> "Comparison":
    """On each set that the baseline ran. The candidate ran the same sets, or their `twins`."""
    from hayrick.scores.compare import compare

    if twins and twins.is_several != suite.is_several:
        raise HayrickError("--candidate-set must name one set for one, or several for several")
    (by_set,) = score_runs(suite, [baseline], selection, options, workers, [candidate])
    pairs: list[tuple[Scored, Scored | None]] = []
    for member in suite.members:
        if scored := by_set.get(suite.label(member)):
            twin = _twin_of(member, twins) if twins else member
            path = predictions_file(twins or suite, twin, candidate)
            if not _has_run(twins or suite, twin, candidate):
                if not twins:
                    _refuse_run_on_twin(suite, member, candidate)
                pairs.append((scored, None))
                continue
            # The baseline's cases are those compared, and a twin has other ids for them.
            own = _as_far_as(scored)
            needed = own if twin.is_built_in_parts else None
            if is_built_by_load(twin):
                files = [predictions_file(suite, member, baseline), path]
                needed = build_for_scores(twin, own, files, options.encoding)
            folder = twin.obtain(needed, workers)
            try:
                pairs.append((scored, score_file(folder, path, own, options)))
            except HayrickError as error:
                if twins or ANOTHER_SET not in str(error):
                    raise
                raise HayrickError(f"{error}\nFor a run on a twin, give --candidate-set") from None
    return compare(pairs, _only_in_candidate(suite, baseline, candidate, twins), tolerance)


def _as_far_as(scored: Scored) -> Selection:
    if "load" in scored.cases[0]:
        return Selection(max_load=max(case["load"] for case in scored.cases))
    return Selection(max_length=max(case["length"] for case in scored.cases))


def _only_in_candidate(suite: Suite, baseline: Path, candidate: Path, twins: Suite | None) -> list[str]:
    """The sets of a suite for which only the candidate has a file of replies."""
    asked = twins or suite
    ran = {member.name for member in asked.members if _has_run(asked, member, candidate)}
    ran -= {member.name for member in suite.members if _has_run(suite, member, baseline)}
    return [suite.label(member) for member in suite.members if member.name in ran and member.asks_questions]


def _refuse_run_on_twin(suite: Suite, member: Member, run: Path) -> None:
    own_stems = {each.file_stem for each in suite.members}
    for path in sorted(run.glob(f"{member.file_stem}-*.jsonl")):
        if path.stem not in own_stems:
            raise HayrickError(
                f"{path} is not for {member.file_stem}: for a run on a twin, give --candidate-set"
            )


def _twin_of(member: Member, twins: Suite) -> Member:
    found = [twin for twin in twins.members if twin.name == member.name or not twins.is_several]
    if len(found) != 1:
        raise HayrickError(f"--candidate-set must hold one twin of {member.name}, but has {len(found)}")
    return found[0]
