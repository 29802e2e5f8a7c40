"""The causes of a set's misses, added up by kind and by depth."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hayrick.errors import HayrickError
from hayrick.scores.causes import NEVER_GUESSED, Diagnosis, Kind, diagnosers, has_causes
from hayrick.scores.scored import Scored
from hayrick.store.answers import AnswerLine

DEPTH_BANDS = [f"{start} to {start + 20}%" for start in range(0, 100, 20)]
_DRAWS = 20  # random wrong answers for each miss


class Misses(NamedTuple):
    by_run: list[dict[str, Diagnosis]]
    """By id."""
    obstacle: str = ""
    """Why the set's statements could not be read."""


class Count(NamedTuple):
    found: int
    by_chance: float | None
    """How many there would be if the same wrong answers had been random."""


class Column(NamedTuple):
    """The misses of one task, or of all."""

    task: str | None
    misses: int
    counts: dict[Kind, Count]


def diagnose_misses(runs: Sequence[Scored]) -> Misses:
    """The runs are on the same cases."""
    missed = [{each["id"] for each in run.verdicts if each.get("strict", 1) < 1} for run in runs]
    cases = [case for case in runs[0].cases if any(case["id"] in ids for ids in missed)]
    by_run: list[dict[str, Diagnosis]] = [{} for _ in runs]
    if not runs[0].folder:
        return Misses(by_run)
    try:
        for case_id, diagnoser in diagnosers(runs[0].folder, cases, _DRAWS):
            for run, ids, found in zip(runs, missed, by_run, strict=True):
                if case_id in ids and (diagnosis := diagnoser.diagnose(run.predictions[case_id])):
                    found[case_id] = diagnosis
    except HayrickError as error:  # scores need only answers.jsonl, so the rest of the report stands
        return Misses([{} for _ in runs], str(error).replace(str(runs[0].folder), runs[0].folder.name))
    return Misses(by_run)


def by_kind(cases: Sequence[AnswerLine], found: Mapping[str, Diagnosis]) -> list[Column]:
    """All tasks together, and then each that has a miss, if there are several."""
    by_task = defaultdict(list)
    for case in cases:
        if case["id"] in found:
            by_task[case["task"]].append(found[case["id"]])
    columns = [_column(task, own) for task, own in by_task.items()]
    return [_column(None, list(found.values())), *columns] if len(columns) > 1 else columns


def _column(task: str | None, diagnoses: Sequence[Diagnosis]) -> Column:
    counts, expected = Counter(each.kind for each in diagnoses), dict.fromkeys(Kind, 0.0)
    for diagnosis in diagnoses:
        for kind, share in diagnosis.chance.items():
            expected[kind] += share
    rows = {kind: Count(counts[kind], None if kind in NEVER_GUESSED else expected[kind]) for kind in Kind}
    return Column(task, len(diagnoses), rows)


def lost_by_depth(found: Mapping[str, Diagnosis]) -> list[Count]:
    """For each band, the misses that name one of its statements, and no other, as lost."""
    counts, expected = [0] * len(DEPTH_BANDS), [0.0] * len(DEPTH_BANDS)
    for diagnosis in found.values():
        if diagnosis.kind is Kind.LOST:
            counts[_band(diagnosis.causes[0].statements[0].depth)] += 1
        for depth, share in diagnosis.chance_depths:
            expected[_band(depth)] += share
    return list(map(Count, counts, expected))


def missed_by_depth(run: Scored) -> list[tuple[int, int]]:
    """For each band, how many questions about one of its statements alone were missed, and how many were scored."""
    marks: list[list[float]] = [[] for _ in DEPTH_BANDS]
    for case, verdict in zip(run.cases, run.verdicts, strict=True):
        # A balance or a count needs the rest of the context too, however few statements it lists.
        is_lookup = has_causes(case) and case["task"] != "balance" and not case["answers"][0].isdecimal()
        targets = [needle for needle in case["needles"] if needle["role"] == "target"]
        if is_lookup and len(targets) == 1 and "strict" in verdict:
            marks[_band(targets[0]["depth"])].append(1 - verdict["strict"])  # the mean of its samples
    return [(round(sum(band)), len(band)) for band in marks]


def _band(depth: float) -> int:
    return min(int(depth * len(DEPTH_BANDS) / 100), len(DEPTH_BANDS) - 1)
