"""What a build would take, worked out with no download and no decoding."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hayrick._util.cache import cache_folder
from hayrick._util.extras import require_extras
from hayrick.builder.suites import Variant, recipes_with_sources
from hayrick.errors import HayrickError
from hayrick.media import MEDIA, extras_to_build
from hayrick.media.needed import needed_length
from hayrick.recipe import Recipe
from hayrick.sources import voxpopuli
from hayrick.sources.archives import has_wheel
from hayrick.sources.catalog import find_pin
from hayrick.sources.listing import is_archive
from hayrick.sources.source import local_files, local_path, named_pin

_STATEMENT_BYTES = 7
_LEDGER_CASE_BYTES = 2_000
_LEDGER_CLIPS_BYTES = 5_000_000


@dataclass(frozen=True)
class Estimate:
    download_bytes: int | None
    """None when it cannot be known beforehand."""
    disk_bytes: int | None
    """For the download, the cache and the set together."""


def estimate_all(
    names: Sequence[str], sources: Mapping[str, Path], variant: Variant
) -> Iterator[tuple[Recipe, Estimate | HayrickError]]:
    """Each named recipe, with what it would take or why it cannot be built."""
    for recipe, supplied in recipes_with_sources(names, sources, variant):
        try:
            require_extras(*extras_to_build(recipe, supplied))
            yield recipe, estimate(recipe, supplied)
        except HayrickError as error:
            yield recipe, error


def _ledgers_estimate(recipe: Recipe) -> Estimate:
    medium, statements = MEDIA[recipe.modality], sum(recipe.loads) * recipe.grids[0].trials
    pin = find_pin(medium.ledger_source or "")
    download = pin.download_bytes if pin and not has_wheel(pin, cache_folder()) else 0
    per_statement = _STATEMENT_BYTES * (1 + medium.has_frames + medium.has_sound)
    tables = statements * per_statement + recipe.case_count * _LEDGER_CASE_BYTES
    return Estimate(download, download + tables + medium.has_sound * _LEDGER_CLIPS_BYTES)


def estimate(recipe: Recipe, supplied: Path | None) -> Estimate:
    """Raises if the source is missing."""
    if recipe.loads:
        return _ledgers_estimate(recipe)
    pin, root = named_pin(recipe), local_path(recipe, supplied)
    medium = MEDIA[recipe.modality]
    per_second = medium.scale(recipe.options).units_per_second
    needed = float(needed_length(recipe, per_second) / per_second) if per_second else 0  # in seconds
    download = unpacked = 0
    if root:
        files = local_files(root, recipe, medium.source_kind)
        source_bytes = sum(path.stat().st_size for path in files)
        unpacked = sum(path.stat().st_size for path in files if is_archive(path))
        seconds = medium.estimate_seconds(files)
    elif pin is None or pin.film_hosts:
        return Estimate(None, None)
    elif pin.dataset:
        seconds = math.ceil(needed / voxpopuli.ROW_GROUP_SECONDS) * voxpopuli.ROW_GROUP_SECONDS
        download = source_bytes = round(seconds * voxpopuli.BYTES_PER_SECOND)
    else:
        seconds, source_bytes = pin.seconds, pin.source_bytes
        fetched = pin.downloads and all(file.is_cached(cache_folder()) for file in pin.remote_files)
        download = 0 if fetched or has_wheel(pin, cache_folder()) else pin.download_bytes
    if pin and pin.dataset:
        seconds = min(seconds, needed)
    haystack = medium.estimate_haystack_bytes(recipe, source_bytes, seconds)
    cases = recipe.case_count * medium.stored_case_bytes
    return Estimate(download, round(download + unpacked + 2 * haystack + cases))
