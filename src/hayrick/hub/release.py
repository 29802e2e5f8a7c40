"""What goes to the Hub for a set or a suite: the files that may be shared, with cards and manifests to match."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from huggingface_hub import constants

from hayrick._util.cache import cache_folder, cached
from hayrick._util.hashing import hash_bytes, hash_data
from hayrick.builder.card import Address, CardSubject, Sample, card, choose_examples, suite_card
from hayrick.builder.suites import is_twin
from hayrick.errors import HayrickError
from hayrick.hub.contents import CARD, SUITE, SUITE_FORMAT_VERSION, Contents, Suite, suite_entry, suite_text
from hayrick.hub.eval_file import EVAL_FILE, eval_file
from hayrick.hub.prompts import write_prompts
from hayrick.media import medium_of, renderer_of
from hayrick.store.manifest import MANIFEST, FileRecord, manifest_text, release_tag
from hayrick.store.reader import StoredSet
from hayrick.version import VERSION

_SAMPLE_STEM = "example."


@dataclass(frozen=True)
class Release:
    address: Address
    contents: Contents
    files: dict[str, Path]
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
    files: dict[str, Path] = {}
    for stored in sorted(sets, key=lambda stored: stored.manifest["name"]):
        subject, own = _release_set(stored, address, include_restricted)
        subjects.append(subject)
        files |= {subject.folder + file: path for file, path in own.items()}
    readme = suite_card(name, version, description, subjects).encode()
    manifests = [subject.manifest for subject in subjects]
    suite: Suite = {
        "format_version": SUITE_FORMAT_VERSION,
        "name": name,
        "version": version,
        "description": description,
        "sets": list(map(suite_entry, manifests)),
        "card": _record(readme),
    }
    files |= _keep({CARD: readme, SUITE: suite_text(suite).encode()})
    files |= _eval_files(name, description, subjects)
    return Release(address, Contents(suite, manifests), files)


def _eval_files(name: str, description: str | None, subjects: Sequence[CardSubject]) -> dict[str, Path]:
    data = eval_file(name, description, subjects)
    return _keep({EVAL_FILE: data}) if data else {}


def _address(repo: str, tag: str, *, is_suite: bool) -> Address:
    return Address(repo, tag, f"{constants.ENDPOINT}/datasets/{repo}", datetime.now(UTC).year, is_suite)


def _release_set(
    stored: StoredSet, address: Address, include_restricted: bool
) -> tuple[CardSubject, dict[str, Path]]:
    """The set as it is released, and its files by their names within it."""
    manifest = stored.manifest
    withheld = manifest["source"]["restricted"] and not include_restricted
    records = manifest["files"] | manifest.get("absent", {})
    absent = {shard["path"]: records[shard["path"]] for shard in manifest["haystack"]["shards"] if withheld}
    if set(manifest.get("absent", {})) - set(absent):
        raise HayrickError(f"{stored.folder} lacks part of its haystack: download all of it first")
    own = {  # a downloaded set has the card and sample of its earlier release
        name: record
        for name, record in records.items()
        if name not in absent and name != CARD and not name.startswith(_SAMPLE_STEM)
    }
    files = {name: stored.folder / name for name in own}
    prompts: dict[str, FileRecord] = {}
    if medium_of(manifest).has_plain_prompt and not withheld:
        entry = cached(cache_folder(), "prompts", [VERSION, manifest], lambda to: write_prompts(stored, to))
        prompts = entry.facts
        files |= {name: entry.folder / name for name in prompts}

    released = manifest.copy()
    released.pop("absent", None)
    released.pop("variant", None)  # it is published under its plain name
    if is_twin(manifest, stored.folder):  # its folder's name may be the only sign, and a download has another
        released["twin"] = True
    released["release"] = {"repo": address.repo, "withheld": withheld, "prompts": prompts}
    examples, sample, made = choose_examples(stored.cases()), None, {}
    may_show = examples[0].needles and not manifest["source"]["restricted"]
    if part := may_show and renderer_of(stored).sample(examples[0], examples[0].needles[0]):
        sample = Sample(_SAMPLE_STEM + part.media_type.partition("/")[2], part.media_type)
        made[sample.name] = b"".join(part.chunks)
    subject = CardSubject(released, examples, address, sample)
    made[CARD] = card(subject).encode()
    released["files"] = dict(sorted((own | {name: _record(data) for name, data in made.items()}).items()))
    if absent:
        released["absent"] = absent
    return subject, files | _keep(made | {MANIFEST: manifest_text(released).encode()})


def _record(data: bytes) -> FileRecord:
    return {"size": len(data), "sha256": hash_bytes(data)}


def _keep(contents: Mapping[str, bytes]) -> dict[str, Path]:
    """Puts small files in the cache, to be uploaded from."""

    def write(folder: Path) -> dict[str, Any]:
        for name, data in contents.items():
            (folder / name).write_bytes(data)
        return {}

    key = {name: hash_bytes(data) for name, data in contents.items()}
    folder = cached(cache_folder(), "releases", key, write).folder
    return {name: folder / name for name in contents}
