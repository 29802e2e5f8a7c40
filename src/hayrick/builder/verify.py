"""Checking a finished set: its checksums, and its cases rendered and measured without the builder's arithmetic."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from hayrick._util.workers import Workers
from hayrick.case import CaseRecord
from hayrick.errors import HayrickError, located
from hayrick.media import medium_of
from hayrick.selection import Selection
from hayrick.store.answers import AnswerLine
from hayrick.store.manifest import ANSWERS, MANIFEST, Basis, Manifest, answer_line, checked_path, digest_of
from hayrick.store.reader import StoredSet
from hayrick.store.rows import case_row, identified

_JOB_CASES = 50


def verify_set(folder: Path, selection: Selection, workers: Workers, *, deep: bool) -> tuple[Manifest, int]:
    """Raises if anything is wrong. Gives the manifest, and how many cases were rendered and measured."""
    stored = StoredSet(folder)
    verify_files(stored, workers)
    chosen = selection.answers(stored)
    if deep:
        verify_cases(stored, chosen, workers)
    return stored.manifest, len(chosen) if deep else 0


def damaged_files(folder: Path, manifest: Manifest, workers: Workers) -> list[str]:
    """A message for each file that is missing or changed."""
    jobs = [partial(_problem, folder.absolute(), manifest, name) for name in manifest["files"]]
    return [problem for problem in workers.run("check files", jobs) if problem]


def verify_files(stored: StoredSet, workers: Workers) -> None:
    """Check every checksum, then the digest."""
    if problems := damaged_files(stored.folder, stored.manifest, workers):
        raise HayrickError("\n".join(problems))
    verify_digest(stored)


def verify_digest(stored: StoredSet) -> None:
    """Check that the digest, the ids and the answers follow from the stored cases."""
    manifest = stored.manifest
    lines, disagreeing = iter(stored.answers), []

    def rows() -> Iterator[dict[str, Any]]:
        """One reading serves both checks."""
        last_ledger = None
        for case in stored.cases():
            if case.ledger and case.ledger != last_ledger:
                (last_ledger := case.ledger).read()  # raises unless it has the hash that its context names
            if (line := next(lines, None)) is None or not _agrees(case, line, manifest):
                disagreeing.append(case.id)
            yield case_row(case)

    mark = manifest["recipe"].get("answer_mark")
    if digest_of(manifest["source"]["sha256"], manifest["preparation"], rows(), mark) != manifest["digest"]:
        raise HayrickError(f"{stored.folder / MANIFEST}: the digest is not that of the set's cases")
    if disagreeing or len(stored.answers) != manifest["cases"]:
        raise HayrickError(f"{stored.folder / ANSWERS} does not agree with the set's cases")


def _agrees(case: CaseRecord, stored_line: AnswerLine, manifest: Manifest) -> bool:
    """A line written by an earlier release may lack keys."""
    line = answer_line(
        identified(case, manifest["name"], Basis.in_manifest(manifest).of(case.pieces)), manifest
    )
    return all(line.get(key) == value for key, value in stored_line.items())


def _problem(folder: Path, manifest: Manifest, name: str) -> str | None:
    try:
        checked_path(folder, manifest, name)
    except HayrickError as error:
        return str(error)
    return None


def verify_cases(stored: StoredSet, chosen: Sequence[AnswerLine], workers: Workers) -> None:
    job_length = medium_of(stored.manifest).check_job_length
    batches: list[list[str]] = [[]]
    batch_length = 0
    # A context's cases stay in one job, which measures it once.
    for _, group in groupby(chosen, key=lambda answer: answer.get("context") or answer["id"]):
        if batch_length >= job_length or len(batches[-1]) >= _JOB_CASES:
            batches.append([])
            batch_length = 0
        for answer in group:
            batches[-1].append(answer["id"])
            batch_length += answer["length"]
    workers.run("check cases", [partial(_verify_batch, stored, ids) for ids in batches])


def _verify_batch(stored: StoredSet, ids: list[str]) -> None:
    check = medium_of(stored.manifest).checker(stored)
    for case in stored.cases(ids):
        with located(f"{stored.folder}: case {case.id}"):
            check(case)
