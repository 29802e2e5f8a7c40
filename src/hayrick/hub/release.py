"""What goes to the Hub for a set or a suite: the files that may be shared, with cards and manifests to match."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import constants

from hayrick._util.cache import cache_folder, cached
from hayrick._util.hashing import hash_bytes, hash_data
from hayrick.builder.card import Address, CardSubject, Sample, card, choose_examples, suite_card
from hayrick.builder.suites import is_twin
from hayrick.errors import HayrickError
from hayrick.hub.contents import CARD, SUITE, SUITE_FORMAT_VERSION, Contents, Suite, suite_entry
from hayrick.hub.eval_file import EVAL_FILE, eval_file
from hayrick.hub.prompts import write_prompts
from hayrick.media import medium_of, renderer_of
from hayrick.store.manifest import MANIFEST, FileRecord, manifest_text, release_tag
from hayrick.store.reader import StoredSet
from hayrick.version import VERSION

_SAMPLE_STEM = "example."


class Upload(NamedTuple):
    content: Path | bytes
    record: FileRecord

    @classmethod
    def of(cls, data: bytes) -> "Upload":
        return cls(data, {"size": len(data), "sha256": hash_bytes(data)})

    def read_bytes(self) -> bytes:
        return self.content.read_bytes() if isinstance(self.content, Path) else self.content


@dataclass(frozen=True)
class Release:
    address: Address
    contents: Contents
    files: dict[str, Upload]
    """Everything to upload, by its name in the repository."""

    @property
    def withheld(self) -> list[str]:
        """The sets that go without their haystack."""
        return [manifest["name"] for manifest in self.contents.manifests if manifest["release"]["withheld"]]

    @property
    def title(self) -> str:
        digests = [manifest["digest"] for manifest in self.contents.manifests]
        return (
            f"Release {self.address.tag} ({(hash_data(digests) if self.contents.suite else digests[0])[:12]})"
        )


def make_release(stored: StoredSet, repo: str, *, include_restricted: bool) -> Release:
    address = _address(repo, release_tag(stored.manifest), is_suite=False)
    subject, files = _release_set(stored, address, include_restricted)
    files |= _eval_files(stored.manifest["name"], stored.manifest["recipe"].get("description"), [subject])
    return Release(address, Contents(None, [subject.manifest]), files)


def make_suite_release(
    sets: Sequence[StoredSet], repo: str, version: str, description: str | None, *, include_restricted: bool
) -> Release:
    address, name = _address(repo, f"v{version}", is_suite=True), repo.partition("/")[2]
    subjects = []
    files: dict[str, Upload] = {}
    for stored in sorted(sets, key=lambda stored: stored.manifest["name"]):
        subject, own = _release_set(stored, address, include_restricted)
        subjects.append(subject)
        files |= {subject.folder + file: upload for file, upload in own.items()}
    files[CARD] = Upload.of(suite_card(name, version, description, subjects).encode())
    manifests = [subject.manifest for subject in subjects]
    suite: Suite = {
        "format_version": SUITE_FORMAT_VERSION,
        "name": name,
        "version": version,
        "description": description,
        "sets": list(map(suite_entry, manifests)),
        "card": files[CARD].record,
    }
    files[SUITE] = Upload.of(f"{json.dumps(suite, indent=2)}\n".encode())
    files |= _eval_files(name, description, subjects)
    return Release(address, Contents(suite, manifests), files)


def _eval_files(name: str, description: str | None, subjects: Sequence[CardSubject]) -> dict[str, Upload]:
    data = eval_file(name, description, subjects)
    return {EVAL_FILE: Upload.of(data)} if data else {}


def _address(repo: str, tag: str, *, is_suite: bool) -> Address:
    return Address(repo, tag, f"{constants.ENDPOINT}/datasets/{repo}", datetime.now(UTC).year, is_suite)


def _release_set(
    stored: StoredSet, address: Address, include_restricted: bool
) -> tuple[CardSubject, dict[str, Upload]]:
    """The set as it is released, and its files by their names within it."""
    manifest = stored.manifest
    withheld = manifest["source"]["restricted"] and not include_restricted
    records = manifest["files"] | manifest.get("absent", {})
    absent = {shard["path"]: records[shard["path"]] for shard in manifest["haystack"]["shards"] if withheld}
    if set(manifest.get("absent", {})) - set(absent):
        raise HayrickError(f"{stored.folder} lacks part of its haystack: download all of it first")
    files = {  # a downloaded set has the card and sample of its earlier release
        name: Upload(stored.folder / name, record)
        for name, record in records.items()
        if name not in absent and name != CARD and not name.startswith(_SAMPLE_STEM)
    }
    prompts = _ready_prompts(stored) if medium_of(manifest).has_plain_prompt and not withheld else {}

    released = manifest.copy()
    released.pop("absent", None)
    released.pop("variant", None)  # it is published under its plain name
    if is_twin(manifest, stored.folder):  # its folder's name may be the only sign, and a download has another
        released["twin"] = True
    released["release"] = {"repo": address.repo, "withheld": withheld, "prompts": _records(prompts)}
    examples, sample = choose_examples(stored.cases()), None
    may_show = examples[0].needles and not manifest["source"]["restricted"]
    if part := may_show and renderer_of(stored).sample(examples[0], examples[0].needles[0]):
        sample = Sample(_SAMPLE_STEM + part.media_type.partition("/")[2], part.media_type)
        files[sample.name] = Upload.of(b"".join(part.chunks))
    subject = CardSubject(released, examples, address, sample)
    files[CARD] = Upload.of(card(subject).encode())
    released["files"] = _records(files)
    if absent:
        released["absent"] = absent
    return subject, files | prompts | {MANIFEST: Upload.of(manifest_text(released).encode())}


def _ready_prompts(stored: StoredSet) -> dict[str, Upload]:
    entry = cached(cache_folder(), "prompts", [VERSION, stored.manifest], partial(write_prompts, stored))
    return {name: Upload(entry.folder / name, record) for name, record in entry.facts.items()}


def _records(files: dict[str, Upload]) -> dict[str, FileRecord]:
    return {name: files[name].record for name in sorted(files)}
