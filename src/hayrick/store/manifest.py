"""`manifest.json` and `answers.jsonl`: what a set is, the checksum of each of its files, and its answers."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NotRequired, TypedDict

from hayrick._util.hashing import hash_data, hash_file
from hayrick.case import CaseRecord, Piece
from hayrick.errors import HayrickError
from hayrick.store.answers import AnswerLine, Tier
from hayrick.store.rows import case_row

FORMAT_VERSION = 3
"""The newest that can be read. A set has the oldest that holds it.

Format 2 adds contexts, and 3 adds ledgers, `reply_start`, and statements that are pictured or held.
"""
MANIFEST = "manifest.json"
ANSWERS = "answers.jsonl"
TOKENIZER_FOLDER = "tokenizer"


_INSIDE = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*", re.ASCII)


class FileRecord(TypedDict):
    size: int
    sha256: str


class FilmRecord(TypedDict):
    identifier: str
    title: str
    date: str | None
    url: str
    sha256: str
    start: int
    """Its first frame in the haystack, or its first sample if its sound is kept."""


class SourceRecord(TypedDict):
    name: str
    sha256: str
    revision: str | None
    license: str | None
    credit: str | None
    url: str | None
    restricted: bool
    substituted: bool
    films: NotRequired[list[FilmRecord]]


class TokenizerRecord(TypedDict):
    name: str
    revision: str | None
    sha256: str
    template_tokens: int
    reserve: int


class Storage(NamedTuple):
    """How a medium's tables are cut up. In rows, not bytes, so that no encoder can move a boundary."""

    unit: str
    """Of a row's `start` and `size`."""
    shard_rows: int
    """About 64 MB."""
    group_rows: int
    """About 1 MB."""
    needle_group_rows: int = 16
    compress: bool = False


class ShardRecord(TypedDict):
    path: str
    start: int
    size: int
    content_sha256: str


class HaystackRecord(TypedDict):
    unit: str
    size: int
    source_length: float
    repeats: float
    shards: list[ShardRecord]


class ScenesRecord(TypedDict):
    statements: int
    chance: dict[str, float]
    """By task. In ledgers, where each question has its own, the mean."""
    tiers: dict[str, Tier]
    cases_per_load: NotRequired[dict[str, int]]
    """In ledgers, by task."""
    longest: NotRequired[list[int]]
    """In ledgers, the length of each load's longest case."""


class ReleaseRecord(TypedDict):
    repo: str
    withheld: bool
    prompts: dict[str, FileRecord]


class Manifest(TypedDict):
    format_version: int
    name: str
    version: str
    modality: str
    unit: str
    cases: int
    digest: str
    built_with: str
    libraries: NotRequired[dict[str, str]]
    inputs: str
    basis: str
    recipe: dict[str, Any]
    twin: NotRequired[bool]
    """There, and true, if the seed came with `--seed`."""
    variant: NotRequired[str]
    """What `--seed`, `--tokenizer`, `--max-length` and `--max-load` added to the set's name, such as "-seed-7"."""
    chance: NotRequired[list[float | None]]
    bank: NotRequired[list[str]]
    scenes: NotRequired[ScenesRecord]
    source: SourceRecord
    source_notes: NotRequired[dict[str, int]]
    tokenizer: TokenizerRecord | None
    preparation: dict[str, Any]
    haystack: HaystackRecord
    files: dict[str, FileRecord]
    release: NotRequired[ReleaseRecord]
    absent: NotRequired[dict[str, FileRecord]]
    """Shards that were withheld or not downloaded."""
    checksum: NotRequired[str]


def basis_of(source_identity: str, preparation: Mapping[str, Any]) -> str:
    """Names what cases are cut from: the source, and the way it was prepared and measured."""
    return hash_data(source_identity, preparation)


class Basis(NamedTuple):
    """What ids depend on besides a case itself.

    A catalogue does not fix its films' bytes, so an id also hashes the films up to the last that the case shows.
    It is then the same however many more were fetched.
    """

    common: str
    films: Sequence[FilmRecord] = ()

    @classmethod
    def in_manifest(cls, manifest: Manifest) -> Basis:
        return cls(manifest["basis"], manifest["source"].get("films", ()))

    def of(self, pieces: Iterable[Piece]) -> str:
        if not self.films:
            return self.common
        reach = max((sum(piece.span) for piece in pieces if piece.start is not None), default=0)
        return hash_data(self.common, [film["sha256"] for film in self.films if film["start"] < reach])


def digest_of(
    source_sha256: str,
    preparation: Mapping[str, Any],
    cases: Iterable[Mapping[str, Any]],
    answer_mark: str | None = None,
) -> str:
    """An answer mark changes scores, so it is in the digest. It changes no prompt, so it is in no id."""
    marks = [answer_mark] if answer_mark else []
    return hash_data(source_sha256, preparation, sorted(hash_data(case) for case in cases), *marks)


def release_tag(manifest: Manifest) -> str:
    return f"v{manifest['version']}"


def file_record(path: Path) -> FileRecord:
    return {"size": path.stat().st_size, "sha256": hash_file(path)}


def manifest_text(manifest: Manifest) -> str:
    return json.dumps({**manifest, "checksum": _checksum(manifest)}, indent=2, ensure_ascii=False) + "\n"


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        sets = sorted(found.parent for found in folder.glob(f"[!.]*/{MANIFEST}"))
        advice = f"did you mean {sets[0]}?" if sets else "give the folder that `hayrick build` made"
        raise HayrickError(f"{folder} is not a set, since it has no {MANIFEST}: {advice}")
    return parse_manifest(path.read_bytes(), str(path))


def parse_manifest(data: bytes, where: str) -> Manifest:
    damaged = HayrickError(f"{where} is damaged or was edited: build or download the set again")
    try:
        manifest: Manifest = json.loads(data)
        if manifest["format_version"] > FORMAT_VERSION:
            raise HayrickError(
                f"{where} has format version {manifest['format_version']}, and this Hayrick reads up to "
                f"{FORMAT_VERSION}: upgrade Hayrick"
            )
        shards = [shard["path"] for shard in manifest["haystack"]["shards"]]
        listed = {*manifest["files"], *manifest.get("absent", {})}
        for name in [*listed, *shards]:
            if not _INSIDE.fullmatch(name):
                raise HayrickError(f"{where} names {name!r}, a path outside the set's folder: do not use it")
        if manifest["checksum"] != _checksum(manifest) or not set(shards) <= listed:
            raise damaged
    except (ValueError, KeyError, TypeError, AttributeError):
        raise damaged from None
    return manifest


def checked_path(folder: Path, manifest: Manifest, name: str) -> Path:
    """The path of one of the set's files, once it is known to be as it was built."""
    path = folder / name
    if name in manifest.get("absent", {}):
        raise HayrickError(
            f"{path} was withheld or not downloaded: run `hayrick download` for the cases you need"
        )
    if not path.is_file():
        raise HayrickError(f"{path} is missing: build or download the set again")
    if file_record(path) != manifest["files"].get(name):
        raise HayrickError(f"{path} does not match its checksum: build or download the set again")
    return path


def read_answers(folder: Path, manifest: Manifest) -> list[AnswerLine]:
    return parse_answers(checked_path(folder, manifest, ANSWERS))


def parse_answers(path: Path) -> list[AnswerLine]:
    with path.open("rb") as lines:
        return [json.loads(line) for line in lines]


def _checksum(manifest: Manifest) -> str:
    return hash_data({key: value for key, value in manifest.items() if key != "checksum"})


_PROMPT_START_CHARACTERS = 40
_PROMPT_END_CHARACTERS = 110


def answer_line(case: CaseRecord, manifest: Manifest) -> AnswerLine:
    """All that scoring needs to know of a case."""
    line: AnswerLine = {
        "id": case.id,
        "set": manifest["name"],
        "version": manifest["version"],
        "digest": manifest["digest"],
        "set_cases": manifest["cases"],
        "substituted": manifest["source"]["substituted"],
        "task": case.task,
        "rule": case.rule,
        "unit": manifest["unit"],
        "length": case.length,
        "depth": case.depth,
        "trial": case.trial,
        "question": case.question,
        "answers": list(case.answers),
        "needles": case_row(case)["needles"],
        "prompt_start": case.before[:_PROMPT_START_CHARACTERS].strip(),
        "prompt_end": case.after[-_PROMPT_END_CHARACTERS:].strip(),
    }
    if case.in_scene:
        line["scene"] = case.in_scene.context.scene
        line["context"] = case.in_scene.context.id
    if case.in_scene and case.ledger:
        line["chance"] = case.in_scene.chance
        line["load"] = case.ledger.load
        line["loads"] = manifest["recipe"]["grid"][0]["loads"]
        line["cases_per_load"] = manifest["scenes"]["cases_per_load"]
    elif case.in_scene:
        line["candidates"] = list(case.in_scene.candidates)
        line["chance"] = case.in_scene.chance
        line["tiers"] = manifest["scenes"]["tiers"]
        line["base_length"] = min(manifest["recipe"]["grid"][0]["lengths"])
        if case.in_scene.aliases is not None:
            line["aliases"] = list(case.in_scene.aliases)
    if case.reply_start:
        line["reply_start"] = case.reply_start
    if "answer_mark" in manifest["recipe"]:
        line["answer_mark"] = manifest["recipe"]["answer_mark"]
    if manifest.get("bank"):
        line["bank"] = "|".join(manifest["bank"])
    if case.rule == "nll":
        line["bytes"] = sum(piece.size or len((piece.text or "").encode()) for piece in case.pieces)
    return line
