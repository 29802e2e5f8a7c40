"""Building sets from recipes."""

import json
import logging
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hayrick._util.cache import CACHE_VERSION, cache_folder
from hayrick._util.extras import require_extras
from hayrick._util.files import temporary_lock
from hayrick._util.hashing import hash_bytes, hash_data
from hayrick._util.workers import Workers
from hayrick.builder.plan import Planner
from hayrick.builder.suites import Variant, recipes_with_sources
from hayrick.builder.verify import damaged_files
from hayrick.builder.write import write_set
from hayrick.errors import HayrickError, located
from hayrick.media import MEDIA, extras_to_build
from hayrick.media.haystack import Prepared, describe_shards
from hayrick.recipe import Recipe, seed_advice
from hayrick.sources.catalog import find_pin, is_open, license_id
from hayrick.sources.source import Source, find_source, local_path
from hayrick.store.ledgers import LEDGERS_FILE, ledger_writer
from hayrick.store.manifest import (
    MANIFEST,
    Basis,
    Manifest,
    SourceRecord,
    basis_of,
    digest_of,
    read_manifest,
)
from hayrick.store.rows import case_row, format_version
from hayrick.version import VERSION

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Built:
    folder: Path
    manifest: Manifest
    written: bool
    """False when the set was there already."""


@dataclass(frozen=True)
class Failed:
    name: str
    error: HayrickError | OSError


def build_all(
    names: Sequence[str], sources: Mapping[str, Path], variant: Variant, out: Path, workers: Workers
) -> Iterator[Built | Failed]:
    """Build each named recipe or suite. One failure does not stop the others."""
    named = list(recipes_with_sources(names, sources, variant))
    require_extras(*(extra for recipe, supplied in named for extra in extras_to_build(recipe, supplied)))
    # A recipe that lacks its source fails first, so that nobody learns of it hours later.
    for recipe, supplied in sorted(named, key=lambda pair: _has_source(*pair)):
        try:
            yield build(recipe, out, supplied, workers)
        except (HayrickError, OSError) as error:
            yield Failed(recipe.folder_name, error)


def _has_source(recipe: Recipe, supplied: Path | None) -> bool:
    try:
        local_path(recipe, supplied)
    except HayrickError:
        return False
    return True


def build(
    recipe: Recipe, out: Path | None, supplied: Path | None = None, workers: Workers | None = None
) -> Built:
    """Build a recipe into `out/<name>-<version>`, or else the cache, from the `supplied` files if there are any."""
    with located(recipe.path), ExitStack() as held:
        return _build(recipe, out, supplied, workers or Workers(), held)


def cached_build(recipe: Recipe) -> Path | None:
    """For a pinned source, which cannot have changed: a finished build, found without fetching anything."""
    found = _cached_builds_folder(recipe).glob(f"*/{recipe.folder_name}/{MANIFEST}")
    folders = (path.parent for path in found)
    return next((folder for folder in folders if not read_manifest(folder)["source"]["substituted"]), None)


def _cached_builds_folder(recipe: Recipe) -> Path:
    return cache_folder() / "sets" / "built" / hash_data(VERSION, CACHE_VERSION, recipe.resolved())[:16]


def _build(
    recipe: Recipe, out: Path | None, supplied: Path | None, workers: Workers, held: ExitStack
) -> Built:
    cache = cache_folder()
    if out:
        _existing(out / recipe.folder_name)  # refuses a folder that is in the way, before anything is fetched
    local_path(recipe, supplied)  # refuses a missing source, before a tokenizer is fetched
    medium = MEDIA[recipe.modality]
    engine = medium.layout_engine(recipe)
    planner = Planner(recipe, engine)
    source = find_source(recipe, medium.source_kind, supplied, cache, workers) if recipe.source else None
    found = [source.fingerprint, source.supplied] if source else []
    inputs = hash_data(VERSION, CACHE_VERSION, recipe.resolved(), *found, engine.inputs)
    # In the cache, an edited source gets a new folder, so that earlier predictions keep their set.
    out = out or _cached_builds_folder(recipe) / inputs[:16]
    out.mkdir(parents=True, exist_ok=True)
    # The lock lies beside the set, since builds that share `out` need not share a cache.
    held.enter_context(temporary_lock(out / f".{recipe.folder_name}.lock"))
    folder = out / recipe.folder_name
    existing = _existing(folder)
    intact = (
        existing is not None and "absent" not in existing and not damaged_files(folder, existing, workers)
    )
    if existing and intact and existing["inputs"] == inputs:
        return Built(folder, existing, written=False)

    planner.check_early()
    if medium.own_needle_prompt and any(grid.has_own_needle_in_papers_prompt for grid in recipe.grids):
        log.warning(
            'warning: %s: the wording is your own, but the prompt still ends "%s". Add: prompt = %s',
            recipe.path,
            engine.paper_wording.prompt.splitlines()[-1],
            json.dumps(medium.own_needle_prompt),
        )
    haystack, source_record = _prepare(recipe, source, workers)
    preparation = {**engine.preparation, **haystack.preparation}
    # A longer recipe takes more of a large source, which must not change the ids of the cases it had.
    basis = basis_of(source.fingerprint if source and source.large else haystack.content_sha256, preparation)
    placer = engine.placer(haystack, cache, workers)
    ledgers = Path(held.enter_context(tempfile.TemporaryDirectory()), "ledgers.parquet")
    with ledger_writer(ledgers) as keep:
        plan = planner.plan(placer, haystack.size, Basis(basis, haystack.films), keep, workers)
    cases, unmade = plan.cases, set(recipe.withdrawn or ()) - plan.withdrawn
    if unmade and not source_record["substituted"]:  # another source gives other ids
        raise HayrickError(
            f"[withdrawn] names {min(unmade)!r}, which this recipe does not make: check the id"
            + seed_advice(recipe.resolved())
        )
    if not cases:
        raise HayrickError("every case is withdrawn")

    manifest: Manifest = {
        "format_version": max(format_version(cases), medium.oldest_format(recipe)),
        "name": recipe.name,
        "version": recipe.version,
        "modality": recipe.modality,
        "unit": medium.scale(recipe.options).unit,
        "cases": len(cases),
        "digest": digest_of(haystack.content_sha256, preparation, map(case_row, cases), recipe.answer_mark),
        "built_with": f"hayrick {VERSION}",
        "libraries": medium.library_versions() | haystack.libraries,
        "inputs": inputs,
        "basis": basis,
        "recipe": recipe.resolved(),
        "chance": plan.chance,
        "bank": plan.bank,
        "source": source_record,
        "tokenizer": engine.tokenizer_record,
        "preparation": preparation,
        "haystack": {
            "unit": medium.storage.unit,
            "size": haystack.size,
            "source_length": placer.source_length,
            "repeats": round(recipe.longest / placer.source_length, 4) if source else 0,
            "shards": describe_shards(haystack, medium.storage),
        },
        "files": {},
    }
    if plan.scenes:
        manifest["scenes"] = plan.scenes
    if recipe.is_twin:
        manifest["twin"] = True
    if recipe.variant:
        manifest["variant"] = recipe.variant
    if haystack.source_notes:
        manifest["source_notes"] = haystack.source_notes
    if existing:
        _refuse_other_content(folder, existing, manifest)
        _refuse_other_haystack(folder, existing, manifest)
        if intact:
            return Built(folder, existing, written=False)
        log.warning("%s has damaged files: writing them again", folder)
    attachments = engine.attachments | ({LEDGERS_FILE: ledgers} if recipe.loads else {})
    write_set(folder, manifest, haystack, plan, attachments, workers)
    return Built(folder, read_manifest(folder), written=True)


def _prepare(recipe: Recipe, source: Source | None, workers: Workers) -> tuple[Prepared, SourceRecord]:
    medium = MEDIA[recipe.modality]
    if not source:
        record = _pictures_record(medium.ledger_source)
        return Prepared([], record["sha256"]), record
    haystack = medium.prepare(recipe, source, cache_folder(), workers)
    terms = source.terms(recipe, haystack.content_sha256)
    record = {
        "name": source.name,
        "sha256": haystack.content_sha256,
        "revision": source.revision,
        "license": license_id(terms.license) if terms.license and is_open(terms.license) else terms.license,
        "credit": terms.credit,
        "url": terms.url,
        "restricted": not is_open(terms.license),
        "substituted": terms.substituted,
    }
    if recipe.is_pictured:
        credits = terms.credit, _pictures_record(medium.ledger_source)["credit"]
        record["credit"] = ". ".join(credit.rstrip(".") for credit in credits if credit)
    if haystack.films:
        record["films"] = haystack.films
    return haystack, record


def _pictures_record(name: str | None) -> SourceRecord:
    """A ledger's only source is its pictures. Without them, it is all Hayrick's own work."""
    pin = find_pin(name or "")
    return {
        "name": pin.name if pin else "none",
        "sha256": str(pin.members_sha256) if pin else hash_bytes(b""),
        "revision": None,
        "license": pin.license if pin else "apache-2.0",
        "credit": pin.credit if pin else None,
        "url": pin.url if pin else None,
        "restricted": False,
        "substituted": False,
    }


def _existing(folder: Path) -> Manifest | None:
    if (folder / MANIFEST).exists():
        return read_manifest(folder)
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise HayrickError(f"{folder} is in the way and is not a set: move it, or choose another --out")
    return None


def _refuse_other_content(folder: Path, existing: Manifest, planned: Manifest) -> None:
    def terms(manifest: Manifest) -> list[Any]:
        keys = ("description", "authors", "homepage", "year", "withdrawn", "ready_prompts")
        said = [manifest["recipe"].get(key) for key in keys]
        source = manifest["source"]
        return [*said, manifest.get("scenes"), source["license"], source["credit"], source["substituted"]]

    if existing["digest"] != planned["digest"] or terms(existing) != terms(planned):
        what = "content" if existing["digest"] != planned["digest"] else "terms on its card"
        raise HayrickError(
            f"{folder} is a finished set with different {what}, and a finished set never changes: "
            "raise the version in the recipe, or choose another --out"
            + (seed_advice(planned["recipe"]) if existing["recipe"]["seed"] == 0 else "")
        )


def _refuse_other_haystack(folder: Path, existing: Manifest, planned: Manifest) -> None:
    """The digest of video and audio names the source's files, so only the shards' hashes show this."""
    if existing["haystack"]["shards"] != planned["haystack"]["shards"]:
        raise HayrickError(
            f"{folder} holds another haystack than its source gives now. Either a source file changed while it "
            "was built, or it was decoded by another release of Hayrick, ffmpeg or Pillow: "
            "delete the folder to build it again, or choose another --out"
        )
