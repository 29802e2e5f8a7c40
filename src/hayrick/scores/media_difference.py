"""What a model loses by seeing or hearing a scene in place of reading it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TypedDict

from hayrick._util.strings import plural
from hayrick.recipe import MAX_SCENES_PER_LENGTH
from hayrick.scores.matching import Both, across_media, by_question
from hayrick.scores.paired import Pair, difference_of, points_text
from hayrick.scores.scored import Scored
from hayrick.scores.summary_text import aligned, printable
from hayrick.scores.tallies import Figure, figure_of, less, observed
from hayrick_scoring.intervals import estimate_of

_FEWEST_SCENES = 2  # the scene is the unit wherever there is a spread


class PooledDifference(TypedDict):
    """On the questions that both sets scored. Each list has an entry for each set."""

    cases: int
    scenes: int
    scores: list[Figure]
    difference: Figure
    """The second set's less the first's."""


class RankDifference(PooledDifference):
    """At the n-th length of both sets."""

    rank: int
    """0 is the base."""
    lengths: list[int]
    from_base: list[Figure] | None
    """Each score less its base's, so a fall is negative. None at the base, or if that was not scored."""
    difference_from_base: Figure | None
    """Negative if the second set falls further."""


class MediaDifference(TypedDict):
    sets: list[str]
    modalities: list[str]
    units: list[str]
    by_rank: list[RankDifference]
    all_lengths: PooledDifference
    left_out: int
    """The shared questions that were not scored in both. A refusal says nothing of what a model perceives."""


def media_differences(results: Sequence[Scored]) -> list[MediaDifference]:
    """For each two sets of different media that hold the same scenes. Text comes first."""
    with_scenes = [each for each in results if "scene" in each.cases[0] and "load" not in each.cases[0]]
    found = []
    for first, second in across_media(with_scenes):
        shared = _shared_questions(first, second)
        if scored := [(own, other) for own, other in shared if "strict" in own and "strict" in other]:
            found.append(_media_difference(first, second, scored, len(shared) - len(scored)))
    return found


def media_difference_lines(differences: Sequence[MediaDifference]) -> list[str]:
    lines = []
    for each in differences:
        first, second = each["modalities"]
        names = [printable(name) for name in each["sets"]]
        lines.append(f"{names[1]} against {names[0]} on the same scenes, with differences in points [95%]")
        falls = [f"{medium} from its base" for medium in (first, second)]
        rows = [[*each["units"], "cases", first, second, f"{second} less {first}", *falls]]
        rows += [
            _cells([f"{n:,}" for n in rank["lengths"]], rank, rank["from_base"]) for rank in each["by_rank"]
        ]
        if len(each["by_rank"]) > 1:
            rows.append(_cells(["all", "all"], each["all_lengths"], None))
        lines += aligned(rows, str.rjust)
        if each["left_out"]:
            lines.append(f"left out, as they were not scored in both: {plural(each['left_out'], 'case')}")
        lines.append("")
    return lines


def _cells(lengths: list[str], row: PooledDifference, falls: list[Figure] | None) -> list[str]:
    changes = [points_text(each["value"], each["interval"]) for each in (row["difference"], *(falls or []))]
    return [
        *lengths,
        f"{row['cases']:,}",
        *(f"{figure['value']:.1%}" for figure in row["scores"]),
        *changes,
        *([] if falls else ["", ""]),
    ]


def _shared_questions(first: Scored, second: Scored) -> list[Both]:
    """None at all, unless the two agree on every scene that both have."""
    others = by_question(second)
    shared = [(verdict, others[key]) for key, verdict in by_question(first).items() if key in others]
    in_first, in_second = (
        Counter((case["scene"], case["task"]) for case in scored.cases) for scored in (first, second)
    )
    return shared if len(shared) == (in_first & in_second).total() else []


def _media_difference(first: Scored, second: Scored, shared: list[Both], left_out: int) -> MediaDifference:
    by_rank = defaultdict(list)
    for verdicts in shared:
        by_rank[verdicts[0]["scene"] // MAX_SCENES_PER_LENGTH].append(verdicts)
    ranks = [_rank_difference(rank, by_rank[rank]) for rank in sorted(by_rank)]
    base, *longer = ranks
    if base["rank"] == 0:
        for each in longer:
            each["from_base"] = list(map(less, each["scores"], base["scores"]))
            each["difference_from_base"] = less(each["difference"], base["difference"])
    manifests = first.manifest, second.manifest
    return {
        "sets": [manifest["name"] for manifest in manifests],
        "modalities": [manifest["modality"] for manifest in manifests],
        "units": [manifest["unit"] for manifest in manifests],
        "by_rank": ranks,
        "all_lengths": _pooled_difference(shared),
        "left_out": left_out,
    }


def _rank_difference(rank: int, shared: list[Both]) -> RankDifference:
    return {
        "rank": rank,
        "lengths": [verdict["length"] for verdict in shared[0]],
        **_pooled_difference(shared),
        "from_base": None,
        "difference_from_base": None,
    }


def _pooled_difference(shared: list[Both]) -> PooledDifference:
    pairs = [
        Pair(own["id"], own["task"], own["length"], own["haystack"], own["strict"], other["strict"])
        for own, other in shared
    ]
    difference = difference_of(pairs, fewest_haystacks=_FEWEST_SCENES)
    return {
        "cases": len(pairs),
        "scenes": len({pair.haystack for pair in pairs}),
        "scores": [figure_of(estimate_of(observed(side, "strict"))) for side in zip(*shared, strict=True)],
        "difference": {"value": difference["difference"], "interval": difference["interval"]},
    }
