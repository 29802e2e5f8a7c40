"""From what a user writes for SETS to the sets: a path, a bundled suite or set, or a name on the Hub."""

import json
import os
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path

from hayrick import bundled
from hayrick.errors import HayrickError, suggest
from hayrick.media import MEDIA
from hayrick.sets.members import FolderMember, HubMember, Member, RecipeMember
from hayrick.sets.named import NamedSets
from hayrick.store.manifest import MANIFEST, read_manifest

SUITE_FILE = "suite.json"

Sources = Mapping[str | None, Path]
"""The user's own copies of sources, by name. One under None is for whatever source a set has."""


def find_sets(written: str, sources: Sources) -> NamedSets:
    path = Path(os.path.expanduser(written))  # noqa: PTH111 (Path.expanduser raises on a name like ~7B)
    if (path / MANIFEST).is_file():
        return NamedSets([FolderMember(path)], is_several=False)
    if folders := sorted(found.parent for found in path.glob(f"[!.]*/{MANIFEST}")):
        return _local_sets([FolderMember(folder) for folder in folders], path)
    is_recipe = path.is_file() and path.suffix.lower() == ".toml"
    if is_recipe or bundled.recipes_in(path):
        return _local_sets(_recipe_members(str(path), sources), path)
    if written in bundled.recipes():
        return _local_sets(_recipe_members(written, sources), bundled.SUITES / written)
    if _may_be_repository(written, path):
        return find_on_hub(written, sources)
    if path.exists() or any(path.parent.glob(f"[!.]*/{MANIFEST}")):
        read_manifest(path)  # says what is wrong with it
    raise HayrickError(
        f"{written} is not a set, a recipe, a bundled suite or OWNER/NAME on the Hub: "
        f"{suggest(written, [name for name in bundled.recipes() if '/' in written or '/' not in name])}"
    )


def find_on_hub(written: str, sources: Sources, revision: str | None = None) -> NamedSets:
    """`written` is OWNER/NAME or OWNER/NAME@TAG."""
    from hayrick.hub.download import find_published

    repo, _, tag = written.partition("@")
    if tag and revision and tag != revision:
        raise HayrickError(f"{written} names one revision, and {revision} another: give only one")
    published = find_published(repo, tag or revision)
    members: list[Member] = [HubMember(each, sources) for each in published.sets]
    return NamedSets(_in_order(members), published.is_suite, published=published)


def _may_be_repository(written: str, path: Path) -> bool:
    """A misspelt folder or bundled set, such as "core/txet", must not be asked of the Hub."""
    if written.count("/") != 1 or written[0] in "/.~" or path.exists() or written.endswith(("/", ".toml")):
        return False
    if "@" in written:
        return True
    of_that_suite = [name for name in bundled.recipes() if name.startswith(written.split("/")[0] + "/")]
    is_misspelt = bool(get_close_matches(written, of_that_suite, cutoff=0.8))
    return not is_misspelt and not any(path.parent.glob(f"[!.]*/{MANIFEST}"))


def _recipe_members(name: str, sources: Sources) -> list[Member]:
    from hayrick.builder.suites import Variant, recipes_with_sources

    named = {source: path for source, path in sources.items() if source}
    pairs = recipes_with_sources([name], named, Variant())
    return [RecipeMember(recipe, supplied or sources.get(None)) for recipe, supplied in pairs]


def _local_sets(members: list[Member], folder: Path) -> NamedSets:
    """Two builds of one recipe to different lengths each keep a file of predictions of their own."""
    shortened = [member.file_stem for member in members]
    for member in members:
        if shortened.count(member.file_stem) > 1:
            member.file_stem = member.full_stem
    stems = [member.file_stem for member in members]
    if repeated := [stem for stem in stems if stems.count(stem) > 1]:
        raise HayrickError(f"{folder} holds two copies of {repeated[0]}: move one, or name a single set")
    if not (folder / SUITE_FILE).is_file():
        return NamedSets(_in_order(members), len(members) > 1)
    try:
        stated = json.loads((folder / SUITE_FILE).read_bytes())
        return NamedSets(_in_order(members), True, str(stated["version"]), stated.get("description"))
    except (ValueError, KeyError, TypeError):
        raise HayrickError(f"""{folder / SUITE_FILE} must be JSON such as {{"version": "1.0.0"}}""") from None


def _in_order(members: list[Member]) -> list[Member]:
    """By medium as registered, and then the shortest first, so that the cheapest results come first."""
    media = {name: rank for rank, name in enumerate(MEDIA)}

    def order(member: Member) -> tuple[int, bool, int, int]:
        return media.get(member.modality, len(media)), bool(member.loads), member.sizes[-1], member.sizes[0]

    return sorted(members, key=order)
