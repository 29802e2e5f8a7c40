"""Making a withheld haystack again, from its pinned source or the user's copy."""

import shlex
from pathlib import Path

from hayrick._util.cache import cache_folder
from hayrick._util.extras import require_extras
from hayrick._util.files import remove
from hayrick._util.workers import Workers
from hayrick.builder.suites import recipe_of
from hayrick.errors import HayrickError
from hayrick.media import medium_of
from hayrick.media.haystack import MARKS, describe_shards, write_shards
from hayrick.sources.source import find_source
from hayrick.store.manifest import FileRecord, Manifest


def rebuild_haystack(
    manifest: Manifest, path: Path, folder: Path, supplied: Path | None, workers: Workers
) -> dict[str, FileRecord]:
    """Writes every shard into `folder`. `path` is the manifest's own."""
    name, cache = manifest["source"]["name"], cache_folder()
    recipe, medium = recipe_of(manifest, path), medium_of(manifest)
    require_extras(*medium.extras_to_build(recipe, supplied))
    try:
        # A substituted set may have been built from the pinned files in another order.
        recognise = not manifest["source"]["substituted"]
        source = find_source(recipe, medium.source_kind, supplied, cache, workers, recognise=recognise)
    except HayrickError as error:
        raise HayrickError(
            f"the haystack is withheld, and {error}. For scoring alone, use `score` or `download --no-haystack`"
        ) from None
    command = shlex.join(
        ["hayrick", "build", str(path), "--source", f"{name}={supplied}", "--out", "substituted"]
    )
    different = HayrickError(
        f"{supplied} is not the copy of {name!r} that this set was built from, so its cases would differ. "
        f"To build a set of your own from it, marked as substituted: {command}"
        if supplied
        else f"source {name!r} is no longer what this set was built from: give that copy with --source {name}=PATH"
    )
    # A film's content is its bytes, so a wrong one is refused before hours of it are decoded.
    is_known = medium.identified_by_source_bytes and not source.large
    if is_known and source.fingerprint != manifest["source"]["sha256"]:
        raise different
    haystack = medium.prepare(recipe, source, cache, workers)
    if haystack.content_sha256 != manifest["source"]["sha256"]:
        raise different
    if describe_shards(haystack, medium.storage) != manifest["haystack"]["shards"]:
        raise HayrickError(
            f"source {name!r} is the right one, but this machine's ffmpeg or Pillow makes other frames or samples "
            f"of it than the publisher's. Build the set here instead: hayrick build {shlex.quote(str(path))}"
        )
    records = write_shards(haystack, medium.storage, folder, workers)
    remove(folder / MARKS)
    return records
