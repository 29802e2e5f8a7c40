"""Rendering a context once for all its cases, where their questions are no part of its content."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from hayrick._util.files import atomic
from hayrick._util.hashing import hash_data
from hayrick.case import CaseRecord
from hayrick.media import medium_of
from hayrick.media.rendering import TEXT, Part, Renderer

_BLOCK_BYTES = 1 << 20


def content_key(renderer: Renderer, case: CaseRecord) -> str | None:
    """Equal for a set's cases that have the same content. None for a case that shares it with no other."""
    if not case.in_scene or medium_of(renderer.stored.manifest).has_plain_prompt:
        return None
    context = case.in_scene.context
    ending = [vars(piece) for piece in case.pieces[len(context.pieces) :] if piece.kind != "text"]
    return hash_data(context.sha256, ending)


def sharing_content(renderer: Renderer, cases: Iterable[CaseRecord]) -> Iterator[list[CaseRecord]]:
    """Runs of cases with the same content."""
    return (list(run) for _, run in groupby(cases, key=lambda case: content_key(renderer, case) or case.id))


def shared_bytes(renderer: Renderer, cases: Iterable[CaseRecord], size: Callable[[CaseRecord], int]) -> int:
    """The disk that `written_once` takes for these cases."""
    return sum(size(run[0]) for run in sharing_content(renderer, cases) if content_key(renderer, run[0]))


def written_once(scratch: Path, key: str, write: Callable[[Path], Any]) -> tuple[Path, Any]:
    """The file that `write` makes and the JSON value that it gives. Jobs that share `scratch` share these."""
    from filelock import FileLock  # slow to import, and most exports never need it

    path, mark = scratch / f"{key}.content", scratch / f"{key}.json"
    with FileLock(scratch / f"{key}.lock"):
        if not mark.exists():
            with atomic(mark) as temporary:
                temporary.write_text(json.dumps(write(path)))
    return path, json.loads(mark.read_text())


def shared_parts(
    renderer: Renderer, case: CaseRecord, audio_format: str, spool: Path, scratch: Path
) -> Iterator[Part]:
    """What `Renderer.parts` gives, read back from `scratch` if another case has had the same content."""
    if not (key := content_key(renderer, case)):
        yield from renderer.parts(case, audio_format, spool)
        return

    def write(path: Path) -> list[tuple[str, int]]:
        with path.open("wb") as file:
            parts = renderer.content(case, audio_format, spool)
            return [(part.media_type, sum(map(file.write, part.chunks))) for part in parts]

    path, sizes = written_once(scratch, key, write)
    if case.before:
        yield Part(TEXT, [case.before.encode()])
    with path.open("rb") as file:
        for media_type, size in sizes:
            blocks = (file.read(min(_BLOCK_BYTES, size - done)) for done in range(0, size, _BLOCK_BYTES))
            yield Part(media_type, blocks)
    if case.after:
        yield Part(TEXT, [case.after.encode()])
