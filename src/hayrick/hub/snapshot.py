"""One commit of a Hub repository, as the cache holds it."""

import logging
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, unquote

from huggingface_hub import HfApi, hf_hub_download, try_to_load_from_cache

from hayrick._util.cache import cache_folder
from hayrick._util.files import atomic
from hayrick.errors import HayrickError
from hayrick.sources.network import TRIES, NetworkError, call
from hayrick.store.manifest import MANIFEST, FileRecord, Manifest, file_record, parse_manifest

T = TypeVar("T")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Snapshot:
    repo: str
    commit: str
    revision: str = ""
    """As users name it."""
    offline: bool = False
    folder: str = ""
    """Starts every name, for one set of a suite."""

    def manifest(self) -> Manifest:
        return self.parsed(MANIFEST, parse_manifest)

    def parsed(self, name: str, parse: Callable[[bytes, str], T]) -> T:
        """A file that has no checksum elsewhere. A copy that cannot be read is fetched once more."""
        where = f"{self.folder}{name} of {self.repo}"
        try:
            return parse(self.fetch(name).read_bytes(), where)
        except HayrickError as error:
            if self.offline or isinstance(error, NetworkError):
                raise
            return parse(self._download(name, again=True).read_bytes(), where)

    def cached(self, name: str) -> Path | None:
        kept = try_to_load_from_cache(self.repo, self.folder + name, **self._place)
        return Path(kept) if isinstance(kept, str) else None

    def has(self, name: str) -> bool:
        """For a small file, since it is fetched."""
        if self.offline:
            return bool(self.cached(name))
        try:
            self.fetch(name)
        except NetworkError as error:
            if error.status != 404:
                raise
            return False
        return True

    def fetch(self, name: str, record: FileRecord | None = None) -> Path:
        """The file's path in the cache. A copy that fails its checksum is fetched once more."""
        for again in (False, True):
            path = self._download(name, again=again)
            if record is None or file_record(path) == record:
                return path
        raise HayrickError(
            f"{self.folder}{name} of {self.repo} does not match its checksum: tell the set's publisher"
        )

    @property
    def _place(self) -> dict[str, Any]:
        return {"repo_type": "dataset", "revision": self.commit, "cache_dir": cache_folder() / "hub"}

    def _download(self, name: str, *, again: bool) -> Path:
        if not again and (kept := self.cached(name)):
            return kept
        name = self.folder + name
        if self.offline:
            raise HayrickError(f"the Hub cannot be reached, and the cache has no whole {name} of {self.repo}")
        fetch = partial(
            hf_hub_download, self.repo, name, force_download=again, etag_timeout=60, **self._place
        )
        return Path(str(call(f"download {name} of {self.repo}", fetch)))


def find_snapshot(repo: str, revision: str | None) -> Snapshot:
    """The named revision, or the newest release. Offline, those that were seen before."""
    memory = cache_folder() / "revisions" / repo.replace("/", "--")
    seen = {unquote(path.name): path.read_text() for path in memory.glob("[!.]*")}
    remembered = revision or _newest(seen)
    if remembered not in seen:
        remembered = None
    api, tries = HfApi(), 2 if remembered else TRIES
    try:
        if revision is None:
            refs = call(f"find {repo}", partial(api.list_repo_refs, repo, repo_type="dataset"), tries)
            revision = _newest(tag.name for tag in refs.tags)
            if revision is None:
                raise HayrickError(f"{repo} has no release, that is, no tag such as v1.0.0")
            log.info("%s: the newest release is %s", repo, revision)
        info = call(f"find {revision} of {repo}", partial(api.dataset_info, repo, revision=revision), tries)
    except NetworkError as error:
        if not (error.retryable and remembered) or revision not in (None, remembered):
            raise
        log.warning("%s: the Hub cannot be reached, so using %s from the cache", repo, remembered)
        return Snapshot(repo, seen[remembered], remembered, offline=True)
    if not re.fullmatch("[0-9a-f]{40}", str(info.sha)):
        raise HayrickError(f"the Hub gave no commit for {revision} of {repo}")
    with atomic(memory / quote(revision, safe="")) as temporary:
        temporary.write_text(str(info.sha))
    return Snapshot(repo, str(info.sha), revision)


def _newest(names: Iterable[str]) -> str | None:
    releases = [name for name in names if re.fullmatch(r"v\d+\.\d+\.\d+", name)]
    return max(releases, key=lambda name: [int(part) for part in name[1:].split(".")], default=None)
