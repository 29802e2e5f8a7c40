"""Finding a release, and fetching its sets into folders, with their haystacks downloaded or rebuilt."""

import os
import shlex
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from filelock import FileLock

from hayrick._util.cache import cache_folder
from hayrick._util.extras import require_extras
from hayrick._util.files import atomic, remove
from hayrick._util.hashing import hash_data
from hayrick._util.workers import Workers
from hayrick.builder.suites import recipe_of
from hayrick.builder.verify import verify_digest
from hayrick.errors import HayrickError, suggest
from hayrick.hub.contents import (
    CARD,
    SUITE,
    Suite,
    folder_name,
    parse_suite,
    read_contents,
    suite_entry,
    within,
)
from hayrick.hub.snapshot import Snapshot, find_snapshot
from hayrick.media import medium_of
from hayrick.media.haystack import MARKS, describe_shards, write_shards
from hayrick.selection import Selection
from hayrick.sources.network import check_repo_name
from hayrick.sources.source import find_source
from hayrick.store.manifest import (
    ANSWERS,
    MANIFEST,
    FileRecord,
    Manifest,
    file_record,
    manifest_text,
    read_manifest,
)
from hayrick.store.reader import StoredSet

Records = dict[str, FileRecord]

_INDEX = (ANSWERS, "cases/", "contexts/")
"""The files that say which shards a selection needs."""
_SMALL_DOWNLOAD_BYTES = 50_000_000


@dataclass(frozen=True)
class Wanted:
    selection: Selection | None
    """The cases that must be renderable; None when the set is only for scoring."""
    sources: Mapping[str | None, Path]
    """The user's copy of a withheld source, by its name or under None."""


class PublishedSet:
    """One set of a release. Until it is downloaded, only its manifest is here."""

    def __init__(self, snapshot: Snapshot, manifest: Manifest, source_names: set[str]) -> None:
        """`source_names` are those of all the release's sets."""
        self.manifest, self.folder_name = manifest, folder_name(manifest)
        self._snapshot, self._source_names = snapshot, source_names
        self._records: Records = manifest["files"] | manifest.get("absent", {})
        self._shards = [shard["path"] for shard in manifest["haystack"]["shards"]]
        self._small = [name for name in self._records if name not in self._shards]
        self._cache = cache_folder() / "sets" / snapshot.repo.replace("/", "--") / snapshot.commit
        self._cache /= snapshot.folder
        self._hashed: dict[tuple[int, ...], FileRecord] = {}
        self._is_digest_verified = False

    def bytes_to_fetch(self, wanted: Wanted) -> int:
        """At most this much comes from the Hub, not counting a withheld source. It may fetch the list of cases."""
        lacking = {
            name: record["size"]
            for name, record in self.manifest["files"].items()
            if not (self._snapshot.cached(name) or (self._cache / name).exists())
        }
        needed = self._shards if wanted.selection else []
        index = [name for name in self._small if name.startswith(_INDEX)]
        can_narrow = len(needed) > 1 and _narrows(wanted.selection) and lacking.keys() & set(needed)
        if can_narrow and sum(lacking.get(name, 0) for name in index) <= _SMALL_DOWNLOAD_BYTES:
            needed = self._shards_needed(
                self._reader(self._fetch("download cases", index, Workers())), wanted
            )
        return sum(lacking.get(name, 0) for name in [*self._small, *needed])

    def download(self, out: Path | None, wanted: Wanted, workers: Workers) -> StoredSet:
        """Fetch and verify what is wanted, into `out` or else the cache. No file is hashed twice."""
        for name in wanted.sources:
            if name is not None and name not in self._source_names:
                raise HayrickError(
                    f"--source {name}: no source of {self._snapshot.repo} has that name: "
                    + suggest(name, self._source_names)
                )
        folder = out or self._cache
        with FileLock(cache_folder() / "revisions" / f"{hash_data(str(folder.resolve()))[:32]}.lock"):
            checked = self._assemble(folder, wanted, workers, in_cache=out is None)
            return StoredSet(folder, {name: folder / name for name in checked})

    def _assemble(self, folder: Path, wanted: Wanted, workers: Workers, *, in_cache: bool) -> list[str]:
        """Gives the files that were checked. The manifest is written last, so it vouches for the digest."""
        earlier = self._earlier(folder)
        present = self._already_there(folder, earlier, self._small, workers)
        changed = [name for name in self._small if present.get(name) != self._records[name]]
        fetched = self._fetch("download cases", changed, workers)
        reader = self._reader({name: folder / name for name in self._small} | fetched)
        if not self._is_digest_verified and (changed or not earlier):
            verify_digest(reader)
            self._is_digest_verified = True

        needed = self._shards_needed(reader, wanted)
        # A run from the cache need not wait for shards that it will not read. They are checked on first use.
        unread = {
            name: record
            for name, record in (earlier if in_cache else {}).items()
            if name in self._shards and name not in needed and (folder / name).exists()
        }
        present |= self._already_there(folder, earlier, [n for n in self._shards if n not in unread], workers)
        if lacking := [name for name in needed if name not in present]:
            if "absent" in self.manifest:
                present, unread = present | self._rebuild(folder, wanted, workers), {}
            else:
                fetched |= self._fetch("download haystack", lacking, workers)
        for name, path in fetched.items():
            _place(path, folder / name, link=in_cache)
            present[name] = self._hashed[_identity(folder / name)] = self._records[name]
        self._write_manifest(folder, present | unread)
        return list(present)

    def _earlier(self, folder: Path) -> Records:
        """The files of an earlier download, as its manifest lists them."""
        if not (folder / MANIFEST).exists():
            return {}
        earlier = read_manifest(folder)
        if suite_entry(earlier) != suite_entry(self.manifest):
            raise HayrickError(
                f"{folder} holds another set ({earlier['name']} {earlier['version']}): choose another --out"
            )
        return earlier["files"]

    def _already_there(self, folder: Path, earlier: Records, names: list[str], workers: Workers) -> Records:
        """Those of the named files that are whole. Anything else in the way is an error."""
        paths = {name: folder / name for name in names if (folder / name).exists()}
        if unknown := [path for path in paths.values() if _identity(path) not in self._hashed]:
            identities = list(map(_identity, unknown))
            jobs = [partial(file_record, path.absolute()) for path in unknown]
            self._hashed |= zip(identities, workers.run("check files", jobs), strict=True)
        present = {}
        for name, path in paths.items():
            record = self._hashed.get(_identity(path))
            is_half_rebuilt = name in self.manifest.get("absent", {}) and (folder / MARKS).exists()
            if record and record in (self._records[name], earlier.get(name)):
                present[name] = record
            elif not earlier and not is_half_rebuilt:
                raise HayrickError(f"{path} is in the way: move it, or choose another --out")
        return present

    def _fetch(self, label: str, names: Iterable[str], workers: Workers) -> dict[str, Path]:
        """The checked copies of these files in the Hub's cache."""
        paths, unknown = {}, []
        for name in names:
            path = self._snapshot.cached(name)
            if path and self._hashed.get(_identity(path)) == self._records[name]:
                paths[name] = path
            else:
                unknown.append(name)
        jobs = [partial(self._snapshot.fetch, name, self._records[name]) for name in unknown]
        for name, path in zip(unknown, workers.run(label, jobs) if jobs else (), strict=True):
            paths[name], self._hashed[_identity(path)] = path, self._records[name]
        return paths

    def _reader(self, checked: Mapping[str, Path]) -> StoredSet:
        """The set as published, read from wherever its files are so far."""
        return StoredSet(self._snapshot.fetch(MANIFEST).parent, checked)

    def _shards_needed(self, reader: StoredSet, wanted: Wanted) -> list[str]:
        if not wanted.selection or not _narrows(wanted.selection):
            return self._shards if wanted.selection else []
        cases = wanted.selection.cases(reader)  # a wrong selection is refused here
        if len(self._shards) == 1:
            return self._shards
        spans = {piece.span for case in cases for piece in case.pieces if piece.start is not None}
        return [
            shard["path"]
            for shard in self.manifest["haystack"]["shards"]
            if any(  # two arcs of a circle meet when either holds the other's start
                (shard["start"] - start) % reader.size < size
                or (start - shard["start"]) % reader.size < shard["size"]
                for start, size in spans
            )
        ]

    def _rebuild(self, folder: Path, wanted: Wanted, workers: Workers) -> Records:
        self._fetch("download cases", self._small, workers)  # the recipe may name a file beside the manifest
        supplied = wanted.sources.get(self.manifest["source"]["name"]) or wanted.sources.get(None)
        return _rebuild_haystack(self.manifest, self._snapshot.fetch(MANIFEST), folder, supplied, workers)

    def _write_manifest(self, folder: Path, present: Records) -> None:
        local = self.manifest.copy()
        local.pop("absent", None)
        local["files"] = dict(sorted(present.items()))
        if absent := {name: self._records[name] for name in self._shards if name not in present}:
            local["absent"] = absent
        with atomic(folder / MANIFEST) as temporary:
            temporary.write_text(manifest_text(local), encoding="utf-8", newline="\n")


@dataclass(frozen=True)
class PublishedSets:
    """One release: a set, or a suite."""

    snapshot: Snapshot
    suite: Suite | None
    sets: list[PublishedSet]

    @property
    def revision(self) -> str:
        return self.snapshot.revision

    @property
    def is_suite(self) -> bool:
        return self.suite is not None


def find_published(repo: str, revision: str | None) -> PublishedSets:
    """The named revision, or the newest release. It fetches only manifests."""
    check_repo_name(repo)
    snapshot = find_snapshot(repo, revision)
    contents = read_contents(snapshot)
    sources = {manifest["source"]["name"] for manifest in contents.manifests}
    sets = [
        PublishedSet(within(snapshot, manifest) if contents.suite else snapshot, manifest, sources)
        for manifest in contents.manifests
    ]
    return PublishedSets(snapshot, contents.suite, sets)


def check_suite_folder(published: PublishedSets, out: Path) -> None:
    """Raises if `finish_suite` would overwrite anything but an earlier download of this suite."""
    assert published.suite
    if (out / SUITE).exists():
        earlier = parse_suite((out / SUITE).read_bytes(), str(out / SUITE))
        if (earlier["version"], earlier["sets"]) != (published.suite["version"], published.suite["sets"]):
            raise HayrickError(
                f"{out} holds another suite ({earlier['name']} {earlier['version']}): choose another --out"
            )
    elif (out / CARD).exists() and file_record(out / CARD) != published.suite["card"]:
        raise HayrickError(f"{out / CARD} is in the way: move it, or choose another --out")


def finish_suite(published: PublishedSets, out: Path) -> None:
    """Put the suite's card and `suite.json` beside its sets, which go to `out / folder_name`."""
    assert published.suite
    check_suite_folder(published, out)
    for name, record in ((CARD, published.suite["card"]), (SUITE, None)):
        _place(published.snapshot.fetch(name, record), out / name, link=False)


def _rebuild_haystack(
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


def _narrows(selection: Selection | None) -> bool:
    return selection is not None and any(value not in (None, (), []) for value in vars(selection).values())


def _identity(path: Path) -> tuple[int, ...]:
    """The same for a file and its hard links, until it is written to."""
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def _place(cached: Path, target: Path, *, link: bool) -> None:
    with atomic(target) as temporary:
        if link:
            try:
                return os.link(cached.resolve(), temporary)
            except OSError:
                pass  # a file system without hard links
        shutil.copyfile(cached, temporary)
