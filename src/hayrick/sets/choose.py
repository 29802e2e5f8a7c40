"""Which sets a command applies to, the part of the selection that each has, and getting them one at a time."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from hayrick._util.extras import require_extras
from hayrick._util.strings import format_bytes
from hayrick._util.workers import Workers
from hayrick.errors import Failure, HayrickError
from hayrick.media import MEDIA
from hayrick.recipe import tasks_of
from hayrick.selection import Selection, nearest_depth
from hayrick.sets.find import Suite
from hayrick.sets.members import Member
from hayrick.store.manifest import read_answers, read_manifest

log = logging.getLogger(__name__)

Objection = Callable[[Member], str | None]
"""Why a command does not apply to a set, if it does not."""
T = TypeVar("T")


@dataclass(frozen=True)
class Chosen:
    label: str
    member: Member
    selection: Selection
    is_one_of_several: bool = False

    def needed(self, *, render: bool) -> Selection | None:
        """What must be built or fetched. Scoring needs no haystack, unless building it is the only way."""
        is_limited = bool(self.selection.max_length or self.selection.lengths or self.selection.max_load)
        return self.selection if render or (is_limited and self.member.is_built_in_parts) else None

    def failure(self, error: HayrickError) -> Failure:
        """One of several sets does not stop the others. For a set by itself, this raises."""
        if not self.is_one_of_several:
            raise error
        return Failure(HayrickError(f"{self.label}: {error}"))


def choose(suite: Suite, selection: Selection, objection: Objection = lambda member: None) -> list[Chosen]:
    """Sets that do not apply are skipped and named. What no set has is an error, as it is for one set."""
    members = suite.members
    if not suite.is_several:
        return [Chosen(member.name, member, selection) for member in members]
    _refuse_what_none_has(members, selection)
    chosen = []
    for member in members:
        try:
            own = _narrowed(member, selection)
            reason = objection(member) or _may_be_unmeant(member, own, members)
        except HayrickError as error:
            reason = str(error)
        if reason:
            skip(suite.label(member), reason)
        else:
            chosen.append(Chosen(suite.label(member), member, own, is_one_of_several=True))
    if not chosen:
        raise HayrickError("no set is left: see why above")
    return chosen


def skip(label: str, reason: str) -> None:
    log.warning("skipping %s: %s", label, reason)


def _narrowed(member: Member, selection: Selection) -> Selection:
    """Raises if the set has no such case."""
    if selection.task and selection.task.lower() not in _tasks(member):
        raise HayrickError(f"it has no task {selection.task!r}")
    own = replace(
        selection,
        lengths=[length for length in selection.lengths if _has_length(member, length)],
        depths=[depth for depth in selection.depths if _has_depth(member, depth)],
    )
    if selection.depths and not own.depths:
        raise HayrickError("it has none of those depths")
    if selection.max_load is not None:
        selection.highest_load(member.loads)
    if (selection.lengths and not own.lengths) or not (member.chosen_lengths(own) or member.loads):
        raise HayrickError("it has no case of such a length")
    return own


def _may_be_unmeant(member: Member, selection: Selection, members: list[Member]) -> str | None:
    """A limit of 32K tokens must not select 32K frames of a large set, each of which costs hundreds of tokens."""
    limit = selection.max_length
    if not limit or not member.scale.units_per_second:
        return None
    if not (member.is_built_in_parts or member.needs_large_download(selection)):
        return None
    for other in members:
        if not other.scale.units_per_second and _parsed(other, limit):
            return (
                f"--max-length {limit} is taken as {other.scale.unit}: for {member.scale.unit}, "
                f"give --modality {member.modality}"
            )
    return None


def _refuse_what_none_has(members: list[Member], selection: Selection) -> None:
    for length in selection.lengths:
        if not any(_has_length(member, length) for member in members):
            raise HayrickError(f"no set here has a case of length {length}: `hayrick info` lists the lengths")
    for depth in selection.depths:
        if not any(_has_depth(member, depth) for member in members):
            raise HayrickError(f"no set here has a case of depth {depth:g}")


def _tasks(member: Member) -> set[str]:
    return {task for grid in member.recipe["grid"] for task in tasks_of(grid)}


def _has_length(member: Member, written: int | str) -> bool:
    return _parsed(member, written) in member.lengths


def _parsed(member: Member, written: int | str) -> int | None:
    try:
        return member.scale.parse(written)
    except HayrickError:  # it is in another medium's unit
        return None


def _has_depth(member: Member, depth: float) -> bool:
    offered = {each for grid in member.recipe["grid"] for each in grid.get("depths", ())}
    return nearest_depth(depth, offered) in offered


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


def not_for_replies(member: Member) -> str | None:
    return None if member.asks_questions else "its cases ask no question: measure them with `hayrick nll`"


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
