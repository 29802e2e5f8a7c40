"""What a release holds: one set, or a suite's `suite.json` and its sets."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from hayrick.errors import HayrickError
from hayrick.hub.snapshot import Snapshot
from hayrick.store.manifest import MANIFEST, FileRecord, Manifest

SUITE = "suite.json"
CARD = "README.md"
SUITE_FORMAT_VERSION = 1
VERSION_PATTERN = re.compile(r"\d{1,9}\.\d{1,9}\.\d{1,9}", re.ASCII)
_NAME_PATTERN = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)


class SuiteEntry(TypedDict):
    name: str
    version: str
    digest: str


class Suite(TypedDict):
    format_version: int
    name: str
    version: str
    description: str | None
    sets: list[SuiteEntry]
    card: FileRecord


@dataclass(frozen=True)
class Contents:
    suite: Suite | None
    manifests: list[Manifest]

    @property
    def set_names(self) -> list[str]:
        return [manifest["name"] for manifest in self.manifests]

    def describe(self) -> str:
        names = ", ".join(map(repr, self.set_names))
        return f"a suite of {names}" if self.suite else f"the set {names}"

    def can_follow(self, earlier: "Contents") -> bool:
        """Whether this is another version of the same set or suite."""
        return bool(self.suite) == bool(earlier.suite) and bool(set(self.set_names) & set(earlier.set_names))

    def substance(self) -> list[Any]:
        """What makes two releases the same, whichever machine wrote their Parquet, and in whichever year."""
        return [self.suite and [self.suite["description"]], *map(_substance, self.manifests)]


def _substance(manifest: Manifest) -> list[Any]:
    source, release = manifest["source"], manifest.get("release")
    terms = [source["license"], source["credit"], source["substituted"]]
    stated = [manifest["recipe"].get(key) for key in ("authors", "homepage", "year")]
    return [suite_entry(manifest), terms, stated, release and release["withheld"]]


def suite_entry(manifest: Manifest) -> SuiteEntry:
    return {"name": manifest["name"], "version": manifest["version"], "digest": manifest["digest"]}


def folder_name(entry: SuiteEntry | Manifest) -> str:
    """Both parts may come from anyone, and become a path."""
    name, version = entry["name"], entry["version"]
    if not (_NAME_PATTERN.fullmatch(str(name)) and VERSION_PATTERN.fullmatch(str(version))):
        raise HayrickError(
            f"a set is named {name!r} {version!r}, which could lead outside its folder: do not use it"
        )
    return f"{name}-{version}"


def repeated_name(names: Sequence[str]) -> str | None:
    """Letter case does not count, since on some disks it does not."""
    folded = [name.lower() for name in names]
    return next((name for name in names if folded.count(name.lower()) > 1), None)


def parse_suite(data: bytes, where: str) -> Suite:
    try:
        suite: Suite = json.loads(data)
        if suite["format_version"] > SUITE_FORMAT_VERSION:
            raise HayrickError(
                f"{where} has format version {suite['format_version']}, and this Hayrick reads up to "
                f"{SUITE_FORMAT_VERSION}: upgrade Hayrick"
            )
        folders = [folder_name(entry) for entry in suite["sets"]]
        is_whole = (
            bool(folders)
            and not repeated_name([entry["name"] for entry in suite["sets"]])
            and isinstance(suite["name"], str)
            and VERSION_PATTERN.fullmatch(suite["version"])
            and isinstance(suite["description"], str | None)
            and suite["card"].keys() == {"size", "sha256"}
        )
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        is_whole = False
    if not is_whole:
        raise HayrickError(f"{where} is damaged or was edited: download or publish the suite again")
    return suite


def read_contents(snapshot: Snapshot) -> Contents:
    if snapshot.cached(MANIFEST) or not snapshot.has(SUITE):
        manifest = snapshot.manifest()
        folder_name(manifest)
        return Contents(None, [manifest])
    suite = snapshot.parsed(SUITE, parse_suite)
    manifests = []
    for entry in suite["sets"]:
        manifest = within(snapshot, entry).manifest()
        if any(entry.get(key) != value for key, value in suite_entry(manifest).items()):
            raise HayrickError(
                f"{folder_name(entry)} of {snapshot.repo} is not the set that {SUITE} lists: tell its publisher"
            )
        manifests.append(manifest)
    return Contents(suite, manifests)


def within(snapshot: Snapshot, entry: SuiteEntry | Manifest) -> Snapshot:
    """The part of a suite's commit that is one set."""
    return replace(snapshot, folder=f"{folder_name(entry)}/")
