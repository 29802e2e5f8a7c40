"""What a public release would give away that its publisher may mean to keep."""

from collections.abc import Sequence

from hayrick.builder.suites import is_twin
from hayrick.errors import HayrickError
from hayrick.store.manifest import Manifest
from hayrick.store.reader import StoredSet

_OWN_NEEDLE_KEYS = {"needle", "link", "question", "keys", "values"}


def refuse_to_reveal(sets: Sequence[StoredSet]) -> None:
    """Raises if any of the sets should not go public without its publisher's word."""
    risks = [f"{stored.folder} {risk}" for stored in sets for risk in _risks(stored)]
    if risks:
        advice = "Nothing was published. Give --private, or --reveal-answers to make that public"
        raise HayrickError("\n".join([*risks, advice]))


def _risks(stored: StoredSet) -> list[str]:
    risks = []
    if is_twin(stored.manifest, stored.folder):
        risks.append("is a private twin: anyone could read its seed, its questions and its answers")
    if stored.manifest["source"]["restricted"] and (own := _own_material(stored.manifest)):
        risks.append(f"has your own {own} on a restricted source: anyone could read them, with the answers")
    return risks


def _own_material(manifest: Manifest) -> str | None:
    """These go whole even when the haystack is withheld, and may tell what the source holds."""
    recipe = manifest["recipe"]
    keys = {key for grid in recipe["grid"] for key in grid}
    if "rows" in keys:
        return "questions"
    if "clips" in recipe:
        return "recordings of needles"
    return "needles or questions" if keys & _OWN_NEEDLE_KEYS else None
