"""Getting the chosen sets, one at a time, and doing one thing to each."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from hayrick._util.extras import require_extras
from hayrick._util.strings import format_bytes
from hayrick._util.workers import Workers
from hayrick.errors import Failure, HayrickError
from hayrick.media import MEDIA
from hayrick.store.manifest import read_answers, read_manifest
from hayrick.suite.choose import Chosen
from hayrick.suite.members import Member

log = logging.getLogger(__name__)

T = TypeVar("T")


def require_extras_for(
    chosen: Sequence[Chosen], *others: str, render: bool, with_haystack: bool = False
) -> None:
    """For all the sets at once, so that no set is built or asked before a later one is found to lack an extra."""
    extras = list(others)
    for each in chosen:
        with suppress(HayrickError):  # a wrong selection is reported when the set is reached
            extras += each.member.extras_to_obtain(each.needed(render=render or with_haystack))
        if render:
            extras += MEDIA[each.member.modality].extras
    require_extras(*extras)


def announce_downloads(chosen: Sequence[Chosen], *, render: bool, is_dry_run: bool = False) -> None:
    """A dry run fetches all but the large sets, since it counts their cases."""
    for each in chosen:
        with suppress(HayrickError):  # a missing source is reported when the set is built
            if (size := each.member.bytes_to_fetch(each.needed(render=render))) != 0:
                amount = f"about {format_bytes(size)}" if size else "its source, of unknown size"
                verb = "would" if is_dry_run and each.member.needs_large_download(each.selection) else "will"
                log.info("%s: %s fetch %s", each.label, verb, amount)


def too_large_to_fetch(member: Member) -> str | None:
    """For a command that only looks at a suite, and should not start hours of downloading."""
    return (
        "it is not built or downloaded yet: name it alone to do that"
        if member.needs_large_download(None)
        else None
    )


def for_each_set(
    chosen: Sequence[Chosen], action: Callable[[Chosen, Path], T], workers: Workers, *, render: bool
) -> Iterator[tuple[str, T | Failure]]:
    """`action` takes a set and its folder, which may lack its haystack unless `render` is set."""
    for each in with_own_ids(chosen, workers):
        try:
            yield each.label, action(each, each.member.obtain(each.needed(render=render), workers))
        except HayrickError as error:
            yield each.label, each.failure(error)


def with_own_ids(chosen: Sequence[Chosen], workers: Workers) -> list[Chosen]:
    """Where several sets share a selection by id, each keeps the ids that it holds."""
    if not (chosen and chosen[0].is_one_of_several and chosen[0].selection.ids):
        return list(chosen)
    kept, unknown = [], {case_id for each in chosen for case_id in each.selection.ids}
    for each in chosen:
        folder = each.member.obtain(each.selection if each.member.is_built_in_parts else None, workers)
        held = {line["id"] for line in read_answers(folder, read_manifest(folder))}
        if ids := [case_id for case_id in each.selection.ids if case_id in held]:
            kept.append(replace(each, selection=replace(each.selection, ids=ids)))
        unknown -= held
    if unknown:
        raise HayrickError(f"no set here has the case {min(unknown)!r}: ids are in each set's answers.jsonl")
    return kept
