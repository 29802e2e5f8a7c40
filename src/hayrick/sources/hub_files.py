"""The files of a Hub data set at one commit, and which of them make a source of films or recordings."""

import hashlib
import logging
import re
from collections.abc import Sequence
from itertools import chain, zip_longest
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from huggingface_hub import HfApi, RepoFile, hf_hub_url

from hayrick._util.hashing import HashedFile
from hayrick._util.workers import Progress
from hayrick.errors import HayrickError, suggest
from hayrick.recipe import Recipe
from hayrick.sources import voxpopuli
from hayrick.sources.listing import SourceKind, is_wanted
from hayrick.sources.network import call
from hayrick.sources.remote import RemoteFile

_USUAL_SPLITS = {"train", "validation", "valid", "val", "dev", "test", "eval"}

log = logging.getLogger(__name__)


class HubFile(NamedTuple):
    name: str
    """Its path in the repository."""
    remote: RemoteFile
    content_hash: str
    """Its SHA-256, or Git's hash for a small file, of which the Hub states no other."""

    @property
    def is_parquet(self) -> bool:
        return self.name.lower().endswith(".parquet")

    def fetch(self, cache: Path, progress: Progress) -> HashedFile:
        file = self.remote.fetch(cache, progress)
        if not self.remote.sha256 and git_hash(file.read_bytes()) != self.content_hash:
            self.remote.forget(cache)
            raise HayrickError(f"{self.remote.url} does not match the Hub's hash of it: run this again")
        return file


def git_hash(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()


def list_hub_files(repo: str, revision: str, tries: int = 3) -> list[HubFile]:
    """In the order of their paths."""

    def described(entry: RepoFile) -> HubFile:
        url = hf_hub_url(repo, entry.path, repo_type="dataset", revision=revision)
        sha256 = entry.lfs.sha256 if entry.lfs else None
        remote = RemoteFile(url, sha256, on_hub=True, size=entry.size, locks_quietly=True)
        return HubFile(entry.path, remote, sha256 or entry.blob_id)

    def listing() -> list[HubFile]:
        entries = HfApi().list_repo_tree(repo, repo_type="dataset", revision=revision, recursive=True)
        return [described(entry) for entry in entries if isinstance(entry, RepoFile)]

    return sorted(call(f"list the files of {repo}", listing, tries), key=lambda file: file.name)


def voxpopuli_shards(repo: str, files: Sequence[HubFile], recipe: Recipe) -> list[HubFile]:
    """The shards of the recipe's split, taking its languages in turn."""
    shards: dict[str, dict[str, list[HubFile]]] = {}
    for file in files:
        language, _, name = file.name.partition("/")
        if (shard := voxpopuli.SHARD.fullmatch(name)) and file.remote.sha256:
            shards.setdefault(language, {}).setdefault(shard[1], []).append(file)
    split, chosen = recipe.options.get("split") or "train", []
    for language in recipe.options.get("languages") or ("en",):
        if language not in shards:
            raise HayrickError(f"{repo} has no language {language!r}: {suggest(language, shards)}")
        if split not in shards[language]:
            raise HayrickError(
                f"{repo} has no split {split!r} of {language}: {suggest(split, shards[language])}"
            )
        chosen.append(shards[language][split])
    return [shard for shard in chain.from_iterable(zip_longest(*chosen)) if shard]


def media_files(repo: str, revision: str, recipe: Recipe, kind: SourceKind) -> list[HubFile]:
    with_tables = kind._replace(suffixes=(*kind.suffixes, ".parquet"))
    files = [
        file for file in list_hub_files(repo, revision) if is_wanted(file.name, with_tables, recipe.include)
    ]
    if kind.by_language:
        languages = recipe.options.get("languages")
        files = [file for file in files if voxpopuli.is_wanted(Path(file.name), Path(), languages, None)]
    if not files:
        raise HayrickError(
            f"{repo} holds no {kind.name} files or Parquet tables that the recipe allows: "
            "check its name, and any `include` or `languages`"
        )
    if not recipe.include:
        # Tables beside media files describe them, and media files beside tables are samples.
        tables, others = [f for f in files if f.is_parquet], [f for f in files if not f.is_parquet]
        files, left_out = sorted([tables, others], key=_bytes, reverse=True)
        if left_out:
            log.info(
                "%s: skipped %d files such as %s, which `include` can name",
                repo,
                len(left_out),
                left_out[0].name,
            )
    return _of_split(repo, files, recipe)


def _bytes(files: Sequence[HubFile]) -> int:
    return sum(1 + (file.remote.size or 0) for file in files)


def _of_split(repo: str, files: list[HubFile], recipe: Recipe) -> list[HubFile]:
    """As `datasets` has it, a split is a word in a file's path."""
    splits = {split for split in _USUAL_SPLITS if any(_is_in(file, split) for file in files)}
    split = recipe.options.get("split")
    if not split and (recipe.include or not splits):
        return files
    split = split or "train"
    if chosen := [file for file in files if _is_in(file, split)]:
        return chosen
    advice = f"set `split`: {suggest(split, splits)}" if splits else "remove `split`"
    raise HayrickError(f"{repo} has no split {split!r}; {advice}")


def _is_in(file: HubFile, split: str) -> bool:
    """A media file's own name says what it shows, which may be a train."""
    path = PurePosixPath(file.name.lower())
    where = path if path.suffix in (".parquet", ".tar") else path.parent
    return bool(re.search(rf"(?<![a-z]){re.escape(split.lower())}(?![a-z])", str(where)))
