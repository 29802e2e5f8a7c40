"""Describing, verifying and exporting the sets that a command names."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from hayrick._util.workers import Workers
from hayrick.builder import describe
from hayrick.errors import Failure, HayrickError
from hayrick.media import MEDIA
from hayrick.selection import Selection
from hayrick.store.manifest import Manifest
from hayrick.suite.choose import Chosen, choose
from hayrick.suite.each import (
    announce_downloads,
    for_each_set,
    require_extras_for,
    too_large_to_fetch,
    with_own_ids,
)
from hayrick.suite.find import Suite
from hayrick.suite.members import Member

if TYPE_CHECKING:
    from hayrick.export.exporter import Exported
    from hayrick.export.services import Generation


class Verified(NamedTuple):
    folder: Path
    manifest: Manifest
    measured: int
    """How many cases were rendered and measured."""


def describe_sets(
    suite: Suite, tokenizer: str | None, window: int | None, workers: Workers
) -> Iterator[tuple[str, describe.SetInfo | Failure]]:
    def set_info(each: Chosen, folder: Path) -> describe.SetInfo:
        counts_tokens = "tokenizer" in each.member.recipe or not suite.is_several
        return describe.set_info(folder, tokenizer if counts_tokens else None, window, workers)

    chosen = choose(suite, Selection(), too_large_to_fetch)
    require_extras_for(chosen, render=False, with_haystack=bool(tokenizer))
    announce_downloads(chosen, render=bool(tokenizer))
    return for_each_set(chosen, set_info, workers, render=bool(tokenizer))


def describe_case(suite: Suite, case_id: str, workers: Workers) -> describe.CaseInfo:
    chosen = choose(suite, Selection(ids=[case_id]), too_large_to_fetch)
    require_extras_for(chosen, render=False)
    each, *_ = with_own_ids(chosen, workers)
    require_extras_for([each], render=True)
    return describe.case_info(each.member.obtain(each.selection, workers), case_id)


def verify_sets(
    suite: Suite, selection: Selection, workers: Workers, *, deep: bool
) -> Iterator[tuple[str, Verified | Failure]]:
    from hayrick.builder.verify import verify_set

    def verify(each: Chosen, folder: Path) -> Verified:
        return Verified(folder, *verify_set(folder, each.selection, workers, deep=deep))

    chosen = choose(suite, selection, too_large_to_fetch)
    require_extras_for(chosen, render=deep, with_haystack=True)
    announce_downloads(chosen, render=True)
    return for_each_set(chosen, verify, workers, render=True)


def export_sets(
    suite: Suite,
    selection: Selection,
    format_name: str,
    out: Path | BinaryIO,
    generation: Generation | None,
    workers: Workers,
) -> Iterator[tuple[str, tuple[Path | BinaryIO, Exported] | Failure]]:
    """Several sets go in the folder `out`, each under its own name. Gives where each went, and what."""
    from hayrick.export import FORMATS
    from hayrick.export.write import export

    chosen_format = FORMATS[format_name]

    def does_not_fit(member: Member) -> str | None:
        if chosen_format.only_for not in (None, member.modality):
            return f"{format_name} is for {chosen_format.only_for} sets"
        if chosen_format.limits and (reason := MEDIA[member.modality].service_refusal(chosen_format.limits)):
            return reason
        return not_for_replies(member) if chosen_format.asks_for_replies else None

    def write(each: Chosen, folder: Path) -> tuple[Path | BinaryIO, Exported]:
        own = out
        if suite.is_several and isinstance(out, Path):
            own = out / (each.member.file_stem + ("" if chosen_format.writes_folder else f".{format_name}"))
        return own, export(folder, each.selection, format_name, own, generation, workers)

    if suite.is_several and (not isinstance(out, Path) or out.is_file() or out.suffix == f".{format_name}"):
        raise HayrickError("several sets are exported into a folder: give --out a folder, or name one set")
    chosen = choose(suite, selection, does_not_fit)
    require_extras_for(chosen, *chosen_format.extras, render=True)
    announce_downloads(chosen, render=True)
    return for_each_set(chosen, write, workers, render=True)


def not_for_replies(member: Member) -> str | None:
    return None if member.asks_questions else "its cases ask no question: measure them with `hayrick nll`"
