"""Finding the same question in two sets, where its case has another id."""

from collections import Counter
from collections.abc import Hashable, Iterable

from hayrick.errors import HayrickError
from hayrick.results.scored import Scored
from hayrick.results.verdicts import Verdict
from hayrick.store.answers import AnswerLine
from hayrick.store.manifest import Manifest
from hayrick_scoring.values import needles_of


def seed_of(manifest: Manifest) -> int:
    return int(manifest["recipe"].get("seed", 0))


def by_question(scored: Scored) -> dict[Hashable, "Verdict"]:
    """Under keys that neither a tokenizer nor, in a scene, a medium changes."""
    return dict(zip(_question_keys(scored.cases), scored.verdicts, strict=True))


def counterparts(baseline: Scored, candidate: Scored) -> list["Verdict | None"]:
    """The candidate's verdict on each of the baseline's cases, or None where its set has no such case."""
    _refuse_unrelated(baseline.manifest, candidate.manifest)
    by_id, by_key = {verdict["id"]: verdict for verdict in candidate.verdicts}, by_question(candidate)
    found = []
    for key, own in by_question(baseline).items():
        other = by_id.get(own["id"]) or by_key.get(key)
        found.append(other if other and other["length"] == own["length"] else None)
    if not any(found):
        raise HayrickError(
            f"the two builds of {baseline.manifest['name']} share no question: "
            "build both from one recipe, changing only --tokenizer"
        )
    return found


def _refuse_unrelated(baseline: Manifest, candidate: Manifest) -> None:
    if (baseline["name"], baseline["modality"]) != (candidate["name"], candidate["modality"]):
        raise HayrickError(
            f"the candidate's set, {candidate['name']}, is no twin of {baseline['name']}: "
            "build both from one recipe, changing only --tokenizer"
        )
    if seed_of(baseline) != seed_of(candidate):
        raise HayrickError(
            f"the two builds of {baseline['name']} have different seeds, so they ask different questions: "
            "build both with one --seed"
        )


def _question_keys(cases: Iterable["AnswerLine"]) -> list[Hashable]:
    """A question that is asked twice is told apart by its turn."""
    seen: Counter[Hashable] = Counter()
    keys: list[Hashable] = []
    for case in cases:
        place = case["scene"] if "scene" in case else (case["length"], case["depth"], case["trial"])
        targets = tuple((needle["key"], needle["value"]) for needle in needles_of(case, "target"))
        asked = place, case["task"], case["question"], tuple(case["answers"]), targets
        keys.append((asked, seen[asked]))
        seen[asked] += 1
    return keys
