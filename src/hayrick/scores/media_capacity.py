"""One model's capacities in several media, and how they compare on the loads that two sets share."""

from collections.abc import Sequence
from typing import cast

from hayrick.scores.capacity_ratio import CapacityRatio, capacity_ratio
from hayrick.scores.matching import across_media, by_medium
from hayrick.scores.scored import Scored
from hayrick.scores.summary_text import printable
from hayrick_scoring.capacity import capacity_text
from hayrick_scoring.records import Record


class MediaRatio(CapacityRatio):
    """The second set's capacity over the first's, on the loads up to `to_load`."""

    sets: list[str]
    modalities: list[str]


def ledger_sets(results: Sequence[Scored]) -> list[Scored]:
    """Text comes first."""
    return by_medium(scored for scored in results if scored.summary["by_load"])


def media_ratios(results: Sequence[Scored]) -> list[MediaRatio]:
    """For each two sets of different media that hold the same ledgers."""
    found: list[MediaRatio] = []
    for first, second in across_media(ledger_sets(results)):
        if not (loads := _shared_loads(first, second)):
            continue
        if ratio := capacity_ratio(first.verdicts, second.verdicts, {**first.cases[0], "loads": loads}):
            ratio["to_load"] = ratio["to_load"] or loads[-1]
            sets = [first.manifest["name"], second.manifest["name"]]
            modalities = [first.manifest["modality"], second.manifest["modality"]]
            found.append({"sets": sets, "modalities": modalities, **ratio})
    return found


def _shared_loads(first: Scored, second: Scored) -> list[int]:
    """None at all, unless both start at one load, and ask as many questions of each ledger."""
    own, other = first.cases[0], second.cases[0]
    is_same = own["loads"][0] == other["loads"][0] and own["cases_per_load"] == other["cases_per_load"]
    return [load for load in own["loads"] if load in other["loads"]] if is_same else []


def media_capacity_lines(results: Sequence[Scored]) -> list[str]:
    if len(sets := ledger_sets(results)) < 2:
        return []
    lines = ["capacity over all tasks, in each set:"]
    names = [printable(scored.manifest["name"]) for scored in sets]
    for name, scored in zip(names, sets, strict=True):
        text = capacity_text(cast(Record | None, scored.summary["capacity"]), scored.cases[0]["loads"][0])
        lines.append(f"  {name:<{max(map(len, names))}}  {text}")
    for found in media_ratios(sets):
        (first, second), (low, high) = map(printable, found["sets"]), found["interval"]
        lines.append(
            f"{second} has {found['ratio']:.2f} times the capacity of {first} [95%: {low:.2f} to {high:.2f}], "
            f"on the same ledgers up to a load of {found['to_load']:,}"
        )
    return [*lines, ""]
