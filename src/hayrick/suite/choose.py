"""Which sets of a suite a command applies to, and the part of the selection that each one has."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

from hayrick.errors import Failure, HayrickError
from hayrick.recipe import tasks_of
from hayrick.selection import Selection, nearest_depth
from hayrick.suite.find import Suite
from hayrick.suite.members import Member

log = logging.getLogger(__name__)

Objection = Callable[[Member], str | None]
"""Why a command does not apply to a set, if it does not."""


@dataclass(frozen=True)
class Chosen:
    label: str
    member: Member
    selection: Selection
    is_one_of_several: bool = False

    def needed(self, *, render: bool) -> Selection | None:
        """What must be built or fetched. Scoring needs no haystack, unless building it is the only way."""
        is_limited = bool(self.selection.max_length or self.selection.lengths)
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
    if (selection.lengths and not own.lengths) or not member.chosen_lengths(own):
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
