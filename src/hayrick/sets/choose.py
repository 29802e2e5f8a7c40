"""Which sets a command applies to, the part of the selection that each has, and getting them one at a time."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path
from typing import TypeVar

from hayrick._util.extras import require_extras
from hayrick._util.strings import format_bytes
from hayrick._util.workers import Workers
from hayrick.errors import HayrickError
from hayrick.selection import Selection, nearest_depth
from hayrick.sets.members import Member
from hayrick.sets.named import NamedSets
from hayrick.store.manifest import read_answers, read_manifest

log = logging.getLogger(__name__)

Objection = Callable[[Member], str | None]
"""Why a command does not apply to a set, if it does not."""
T = TypeVar("T")


class Need(Enum):
    """What a command needs of a set."""

    ANSWERS = auto()
    HAYSTACK = auto()
    RENDERING = auto()
    """The haystack, and the packages that render its medium."""


@dataclass(frozen=True)
class Chosen:
    label: str
    member: Member
    selection: Selection
    need: Need
    is_one_of_several: bool = False

    @property
    def needed(self) -> Selection | None:
        """What must be built or fetched. Answers need no haystack, unless building it is the only way to them."""
        is_limited = bool(self.selection.max_length or self.selection.lengths or self.selection.max_load)
        if self.need is not Need.ANSWERS or (is_limited and self.member.is_built_in_parts):
            return self.selection
        return None

    def extras(self) -> list[str]:
        extras = list(self.member.medium.extras) if self.need is Need.RENDERING else []
        with suppress(HayrickError):  # a wrong selection is reported when the set is reached
            extras += self.member.extras_to_obtain(self.needed)
        return extras

    def failure(self, error: HayrickError) -> HayrickError:
        """One of several sets does not stop the others, so its error is its result. A set by itself raises."""
        if not self.is_one_of_several:
            raise error
        return HayrickError(f"{self.label}: {error}")


def choose(
    sets: NamedSets,
    selection: Selection,
    need: Need,
    objection: Objection = lambda member: None,
    extras: Sequence[str] = (),
) -> list[Chosen]:
    """It also requires the command's own `extras` and those of every set, before any set is built or asked."""
    if sets.is_several:
        chosen = _those_that_apply(sets, selection, need, objection)
    else:
        chosen = [Chosen(member.name, member, selection, need) for member in sets.members]
    require_extras(*extras, *(extra for each in chosen for extra in each.extras()))
    return chosen


def _those_that_apply(
    sets: NamedSets, selection: Selection, need: Need, objection: Objection
) -> list[Chosen]:
    """The others are skipped and named. What no set has is an error, as it is for one set."""
    _refuse_what_none_has(sets.members, selection)
    chosen = []
    for member in sets.members:
        try:
            own = _narrowed(member, selection)
            reason = objection(member) or _limit_in_another_unit(member, own, sets.members)
        except HayrickError as error:
            reason = str(error)
        if reason:
            skip(sets.label(member), reason)
        else:
            chosen.append(Chosen(sets.label(member), member, own, need, is_one_of_several=True))
    if not chosen:
        raise HayrickError("no set is left: see why above")
    return chosen


def skip(label: str, reason: str) -> None:
    log.warning("skipping %s: %s", label, reason)


def _narrowed(member: Member, selection: Selection) -> Selection:
    """Raises if the set has no such case."""
    if selection.task and selection.task.lower() not in member.tasks:
        raise HayrickError(f"it has no task {selection.task!r}")
    own = replace(
        selection,
        lengths=[length for length in selection.lengths if _has_length(member, length)],
        depths=[depth for depth in selection.depths if _has_depth(member, depth)],
    )
    if selection.depths and not own.depths:
        raise HayrickError("it has none of those depths")
    if selection.max_load is not None:
        selection.highest_load(member.loads)  # raises if the limit leaves no ledger
    if (selection.lengths and not own.lengths) or not (member.chosen_lengths(own) or member.loads):
        raise HayrickError("it has no case of such a length")
    return own


def _limit_in_another_unit(member: Member, selection: Selection, members: list[Member]) -> str | None:
    """A limit of 32K tokens must not select 32K frames of a large set, each of which costs hundreds of tokens."""
    limit = selection.max_length
    if not limit or not member.scale.units_per_second:
        return None
    if not (member.is_built_in_parts or member.needs_large_download(selection)):
        return None
    for other in members:
        if _parsed(other, limit) and not other.scale.units_per_second:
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


def announce_downloads(chosen: Sequence[Chosen], *, is_dry_run: bool = False) -> None:
    """A dry run fetches all but the large sets, since it counts their cases."""
    for each in chosen:
        with suppress(HayrickError):  # a missing source is reported when the set is built
            if (size := each.member.bytes_to_fetch(each.needed)) != 0:
                amount = f"about {format_bytes(size)}" if size else "its source, of unknown size"
                verb = "would" if is_dry_run and each.member.needs_large_download(each.selection) else "will"
                log.info("%s: %s fetch %s", each.label, verb, amount)


def not_for_replies(member: Member) -> str | None:
    return None if member.asks_questions else "its cases ask no question: measure them with `hayrick nll`"


def for_each_set(
    chosen: Sequence[Chosen], action: Callable[[Chosen, Path], T], workers: Workers
) -> Iterator[tuple[str, T | HayrickError]]:
    """`action` takes a set and its folder, once that is built or fetched."""
    announce_downloads(chosen)
    for each in with_own_ids(chosen, workers):
        try:
            yield each.label, action(each, each.member.obtain(each.needed, workers))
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
