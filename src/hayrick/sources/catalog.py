"""The named sources in `manifests/sources`, and which licences let anyone pass a source on."""

import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hayrick import bundled
from hayrick._util.hashing import HashedFile

if TYPE_CHECKING:
    from hayrick.sources.remote import RemoteFile


@dataclass(frozen=True)
class Pin:
    name: str
    modality: str
    credit: str
    url: str
    license: str | None = None
    content_sha256: str | None = None
    wheel: str | None = None
    files: Mapping[str, str] = field(default_factory=dict)
    """The SHA-256 of each file to take from the wheel."""
    members: str | None = None
    members_sha256: str | None = None
    """For files too many to list: a pattern for their names, and one hash over those names and their hashes."""
    ignore_sha256: tuple[str, ...] = ()
    """Files that come with the usual copy of this source but are no part of it."""
    downloads: Sequence[Mapping[str, Any]] = ()
    """Each has a `url`, and may have a `sha256`, `mirrors` and `unpacked`, as in `RemoteFile`."""
    ignore_other_files: bool = False
    """Whether a folder that has every pinned file is this source, whatever else it holds."""
    gutenberg: bool = False
    """Whether the files are Project Gutenberg's, to be read without their header and licence."""
    dataset: str | None = None
    revision: str | None = None
    film_hosts: Sequence[str] = ()
    """For a `dataset` that only lists films: the hosts that it may point at."""
    frozen: Mapping[str, str] = field(default_factory=dict)
    """The SHA-256 of each film or range of a table, as `make freeze` found it."""
    # Rough sizes, for a dry run.
    download_bytes: int = 0
    source_bytes: int = 0
    seconds: int = 0

    @property
    def can_be_fetched(self) -> bool:
        return bool(self.wheel or self.downloads or self.dataset)

    @property
    def remote_files(self) -> list["RemoteFile"]:
        from hayrick.sources.remote import RemoteFile

        def remote(table: Mapping[str, Any]) -> RemoteFile:
            unpacked = remote(table["unpacked"]) if "unpacked" in table else None
            return RemoteFile(table["url"], table.get("sha256"), tuple(table.get("mirrors", ())), unpacked)

        return [remote(download) for download in self.downloads]

    @property
    def file_hashes(self) -> list[list[str]]:
        """For each file in order, the hashes that it may have. A file with none cannot be recognised."""
        if self.files:
            return [[self.files[name]] for name in sorted(self.files)]
        return [[form.sha256 for form in file.forms if form.sha256] for file in self.remote_files]


def source_names() -> list[str]:
    return sorted(path.stem for path in bundled.SOURCE_PINS.glob("*.toml"))


def find_pin(name: str) -> Pin | None:
    if name not in source_names():
        return None
    keys = tomllib.loads((bundled.SOURCE_PINS / f"{name}.toml").read_text(encoding="utf-8"))
    frozen = json.loads(frozen_path(name).read_bytes()) if frozen_path(name).exists() else {}
    return Pin(name=name, frozen=frozen, **keys)


def frozen_path(name: str) -> Path:
    return bundled.SOURCE_PINS / f"{name}.json"


_OPEN = re.compile(
    r"public-domain|cc0(-1\.0)?|pddl|unlicense|cc-by(-sa)?(-\d\.\d)?|odc-by|odbl|cdla-permissive-\d\.0"
    r"|mit|isc|apache-2\.0|bsd(-[23]-clause)?|mpl-2\.0|psf-2\.0|[al]?gpl-[23]\.[01]|gfdl"
)


def license_id(written: str) -> str:
    """ "CC BY 4.0" as the Hub spells it: "cc-by-4.0"."""
    return re.sub(r"[\s_]+", "-", written.strip().lower())


def is_open(written: str | None) -> bool:
    """Only a licence known to be open counts: any other wording may reserve rights."""
    return bool(written and _OPEN.fullmatch(license_id(written)))


def pinned_files(files: Sequence[HashedFile], pin: Pin) -> list[HashedFile] | None:
    """The pin's files in its own order, whatever their names, or None unless all of them are among these."""
    by_hash = {file.sha256: file for file in files}
    ordered = []
    for hashes in pin.file_hashes:
        found = [by_hash[sha256] for sha256 in hashes if sha256 in by_hash]
        if not found:
            return None
        ordered.append(found[-1])  # an unpacked film, if its archive is there too
    return ordered or None


def foreign_files(files: Sequence[HashedFile], pin: Pin) -> list[HashedFile]:
    known = {sha256 for hashes in pin.file_hashes for sha256 in hashes}
    return [file for file in files if file.sha256 not in known and file.sha256 not in pin.ignore_sha256]


def may_be_pinned(path: Path, pin: Pin) -> bool:
    """False for a file far larger than the whole source, which is not worth hashing."""
    rough_size = max(pin.download_bytes, pin.source_bytes)
    return path.is_file() and (not rough_size or path.stat().st_size <= 2 * rough_size)
