"""Marking where the start that a context's cases share ends, for the services that cache only up to a mark."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from hayrick.case import CaseRecord
from hayrick.media import medium_of
from hayrick.media.rendering import TEXT, Part
from hayrick.store.reader import StoredSet

_GPT_VERSION = re.compile(r"(?:^|[/:.])gpt-(\d)(?:\.(\d+))?(?!\w)", re.IGNORECASE)


class Breakpoint(NamedTuple):
    fields: Mapping[str, Any]
    """For the last content block that is shared."""


class Caching(NamedTuple):
    """What one request says to a service's cache."""

    settings: Mapping[str, Any]
    breakpoint: Breakpoint | None


NO_CACHING = Caching({}, None)


def takes_openai_breakpoints(model: str) -> bool:
    """GPT-5.6 and later do. Earlier models refuse them, and other servers may put text between two parts."""
    version = _GPT_VERSION.search(model)
    return version is not None and (int(version[1]), int(version[2] or 0)) >= (5, 6)


def openai_caching(model: str, case: CaseRecord) -> Caching:
    if not takes_openai_breakpoints(model):
        return NO_CACHING
    # Otherwise each whole prompt is written to the cache, at a surcharge, and is never read.
    settings = {"prompt_cache_options": {"mode": "explicit"}}
    if not case.context_id:
        return Caching(settings, None)
    breakpoint = Breakpoint({"prompt_cache_breakpoint": {"mode": "explicit"}})
    return Caching(settings | {"prompt_cache_key": case.context_id}, breakpoint)


def anthropic_caching(model: str, case: CaseRecord) -> Caching:
    """A case that shares nothing gets no breakpoint, as writing to the cache costs extra."""
    breakpoint = Breakpoint({"cache_control": {"type": "ephemeral"}})
    return Caching({}, breakpoint if case.context_id else None)


def marked_parts(
    stored: StoredSet,
    case: CaseRecord,
    breakpoint: Breakpoint | None,
    parts_of: Callable[[CaseRecord], Iterable[Part]],
) -> Iterator[Part | Breakpoint]:
    """The case's parts, with any breakpoint after those that its context's cases share."""
    if breakpoint is None:
        yield from parts_of(case)
    elif medium_of(stored.manifest).has_plain_prompt:
        shared, own = split_text(stored, case)
        yield from parts_of(shared)
        yield breakpoint
        yield from parts_of(own)
    else:
        yield from parts_of(replace(case, pieces=case.pieces[:-1]) if case.after else case)
        yield breakpoint
        if case.after:
            yield Part(TEXT, [case.after.encode()])


def split_text(stored: StoredSet, case: CaseRecord) -> tuple[CaseRecord, CaseRecord]:
    """The text that every case of the context starts with, and the rest."""
    assert case.in_scene
    shared = case.in_scene.context.pieces
    own = case.pieces[len(shared) :]
    if size := _shared_tail(stored, case.in_scene.context.id):
        start, whole = own[0].span
        shared += (replace(own[0], size=size),)
        own = (replace(own[0], start=start + size, size=whole - size), *own[1:])
    return replace(case, pieces=shared), replace(case, pieces=own)


@lru_cache(maxsize=64)
def _shared_tail(stored: StoredSet, context_id: str) -> int:
    """The bytes of haystack after the last statement that all have. A longer question leaves room for fewer."""
    cases = stored.cases(line["id"] for line in stored.answers if line.get("context") == context_id)
    tails = [case.pieces[len(case.in_scene.context.pieces)] for case in cases if case.in_scene]
    return min(tail.span[1] if tail.kind == "haystack" else 0 for tail in tails)
