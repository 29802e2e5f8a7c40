"""Comparing a candidate's run with a baseline's, on the same sets or on their twins."""

from pathlib import Path

from hayrick._util.workers import Workers
from hayrick.errors import HayrickError
from hayrick.scores.compare import compare
from hayrick.scores.comparison import Comparison
from hayrick.scores.scored import Options, Scored, score_file
from hayrick.selection import Selection
from hayrick.sets.members import Member
from hayrick.sets.named import NamedSets
from hayrick.sets.predictions import score_runs
from hayrick_scoring.predictions import ANOTHER_SET


def compare_runs(
    sets: NamedSets,
    baseline: Path,
    candidate: Path,
    twins: NamedSets | None,
    selection: Selection,
    options: Options,
    workers: Workers,
    tolerance: float,
) -> Comparison:
    """On each set that the baseline ran. The candidate ran the same sets, or their `twins`."""
    candidate_sets = twins or sets
    if candidate_sets.is_several != sets.is_several:
        raise HayrickError("--candidate-set must name one set for one, or several for several")

    def score_candidate(member: Member, of_baseline: Scored) -> Scored | None:
        twin = _twin_of(member, twins) if twins else member
        if not candidate_sets.has_predictions(twin, candidate):
            if not twins:
                _refuse_run_on_twin(sets, member, candidate)
            return None
        path = candidate_sets.file_to_read(twin, candidate)
        # The baseline's cases are those compared, and a twin has other ids for them.
        own = _as_far_as(of_baseline)
        folder = twin.obtain(own if twin.is_built_in_parts and not twin.loads else None, workers)
        try:
            return score_file(folder, path, own, options)
        except HayrickError as error:
            if twins or ANOTHER_SET not in str(error):
                raise
            raise HayrickError(f"{error}\nFor a run on a twin, give --candidate-set") from None

    (by_set,) = score_runs(sets, [baseline], selection, options, workers)
    pairs = []
    for member in sets.members:
        if scored := by_set.get(sets.label(member)):
            pairs.append((scored, score_candidate(member, scored)))
    extra = _names_run(candidate_sets, candidate) - _names_run(sets, baseline)
    only_in_candidate = [
        sets.label(each) for each in sets.members if each.name in extra and each.asks_questions
    ]
    return compare(pairs, only_in_candidate, tolerance)


def _as_far_as(scored: Scored) -> Selection:
    if "load" in scored.cases[0]:
        return Selection(max_load=max(case["load"] for case in scored.cases))
    return Selection(max_length=max(case["length"] for case in scored.cases))


def _names_run(sets: NamedSets, run: Path) -> set[str]:
    return {member.name for member in sets.members if sets.has_predictions(member, run)}


def _refuse_run_on_twin(sets: NamedSets, member: Member, run: Path) -> None:
    own_stems = {each.file_stem for each in sets.members}
    for path in sorted(run.glob(f"{member.file_stem}-*.jsonl")):
        if path.stem not in own_stems:
            raise HayrickError(
                f"{path} is not for {member.file_stem}: for a run on a twin, give --candidate-set"
            )


def _twin_of(member: Member, twins: NamedSets) -> Member:
    found = [twin for twin in twins.members if twin.name == member.name or not twins.is_several]
    if len(found) != 1:
        raise HayrickError(f"--candidate-set must hold one twin of {member.name}, but has {len(found)}")
    return found[0]
