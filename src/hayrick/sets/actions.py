"""Describing, verifying, exporting, publishing and downloading the sets that a command names."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from hayrick._util.extras import require_extras
from hayrick._util.workers import Workers
from hayrick.builder import describe
from hayrick.errors import HayrickError
from hayrick.selection import Selection
from hayrick.sets.choose import (
    Chosen,
    Need,
    announce_downloads,
    choose,
    for_each_set,
    not_for_replies,
    with_own_ids,
)
from hayrick.sets.members import HubMember, Member
from hayrick.sets.named import NamedSets
from hayrick.store.manifest import Manifest

if TYPE_CHECKING:
    from hayrick.export.exporter import Exported
    from hayrick.export.services import Generation
    from hayrick.hub.publish import Published
    from hayrick.store.reader import StoredSet

log = logging.getLogger(__name__)


class Verified(NamedTuple):
    folder: Path
    manifest: Manifest
    measured: int
    """How many cases were rendered and measured."""


def describe_sets(
    sets: NamedSets, tokenizer: str | None, window: int | None, workers: Workers
) -> Iterator[tuple[str, describe.SetInfo | HayrickError]]:
    def set_info(each: Chosen, folder: Path) -> describe.SetInfo:
        counts_tokens = "tokenizer" in each.member.recipe or not each.is_one_of_several
        return describe.set_info(folder, tokenizer if counts_tokens else None, window, workers)

    need = Need.HAYSTACK if tokenizer else Need.ANSWERS
    return for_each_set(choose(sets, Selection(), need, _too_large_to_fetch), set_info, workers)


def describe_case(sets: NamedSets, case_id: str, workers: Workers) -> describe.CaseInfo:
    chosen = choose(sets, Selection(ids=[case_id]), Need.ANSWERS, _too_large_to_fetch)
    each, *_ = with_own_ids(chosen, workers)
    require_extras(*each.member.medium.extras)
    return describe.case_info(each.member.obtain(each.selection, workers), case_id)


def verify_sets(
    sets: NamedSets, selection: Selection, workers: Workers, *, deep: bool
) -> Iterator[tuple[str, Verified | HayrickError]]:
    from hayrick.builder.verify import verify_set

    def verify(each: Chosen, folder: Path) -> Verified:
        return Verified(folder, *verify_set(folder, each.selection, workers, deep=deep))

    need = Need.RENDERING if deep else Need.HAYSTACK
    return for_each_set(choose(sets, selection, need, _too_large_to_fetch), verify, workers)


def _too_large_to_fetch(member: Member) -> str | None:
    """A command that only looks at several sets should not start hours of downloading."""
    if member.needs_large_download(None):
        return "it is not built or downloaded yet: name it alone to do that"
    return None


def export_sets(
    sets: NamedSets,
    selection: Selection,
    format_name: str,
    out: Path | BinaryIO,
    generation: Generation | None,
    workers: Workers,
) -> Iterator[tuple[str, tuple[Path | BinaryIO, Exported] | HayrickError]]:
    """Several sets go in the folder `out`, each under its own name. Gives where each went, and what."""
    from hayrick.export import FORMATS
    from hayrick.export.write import export

    chosen_format = FORMATS[format_name]

    def does_not_fit(member: Member) -> str | None:
        if misfit := chosen_format.misfit(format_name, member.modality):
            return misfit
        if chosen_format.limits and (reason := member.medium.service_refusal(chosen_format.limits)):
            return reason
        return not_for_replies(member) if chosen_format.asks_for_replies else None

    def write(each: Chosen, folder: Path) -> tuple[Path | BinaryIO, Exported]:
        name = each.member.file_stem + ("" if chosen_format.writes_folder else f".{format_name}")
        own = sets.own_path(out, name) if isinstance(out, Path) else out
        return own, export(folder, each.selection, format_name, own, generation, workers)

    if sets.is_several and (not isinstance(out, Path) or out.is_file() or out.suffix == f".{format_name}"):
        raise HayrickError("several sets are exported into a folder: give --out a folder, or name one set")
    chosen = choose(sets, selection, Need.RENDERING, does_not_fit, chosen_format.extras)
    return for_each_set(chosen, write, workers)


def publish_sets(
    sets: NamedSets,
    repo: str,
    workers: Workers,
    *,
    version: str | None,
    private: bool,
    include_restricted: bool,
    reveal_answers: bool,
    dry_run: bool,
) -> Published:
    """A suite is released whole, so a set that cannot be built stops it."""
    from hayrick.hub.publish import publish_set, publish_suite

    if version and not sets.is_several:
        raise HayrickError("--suite-version is for several sets: one set's tag is its recipe's version")
    for member in sets.members:
        if re.search(r"-max-\d", member.full_stem):
            log.warning(
                "warning: %s is a shorter build, but is published as %s", member.full_stem, member.name
            )
    announce_downloads(choose(sets, Selection(), Need.RENDERING))
    folders = [member.obtain(Selection(), workers) for member in sets.members]
    publish = partial(publish_set, folders[0])
    if sets.is_several:
        publish = partial(
            publish_suite, folders, version=version or sets.version, description=sets.description
        )
    return publish(
        repo,
        workers,
        private=private,
        include_restricted=include_restricted,
        reveal_answers=reveal_answers,
        dry_run=dry_run,
    )


def download_sets(
    sets: NamedSets, selection: Selection, out: Path, workers: Workers, *, with_haystack: bool
) -> Iterator[tuple[str, StoredSet | HayrickError]]:
    """One set goes into `out` itself, and each of several into a folder there."""
    from hayrick.hub.download import check_suite_folder, finish_suite

    assert sets.published
    need = Need.HAYSTACK if with_haystack else Need.ANSWERS
    chosen = with_own_ids(choose(sets, selection, need), workers)
    if sets.is_several:
        check_suite_folder(sets.published, out)
    for each in chosen:
        assert isinstance(each.member, HubMember)
        published = each.member.published
        wanted = each.member.wanted(each.needed)
        try:
            yield each.label, published.download(sets.own_path(out, published.folder_name), wanted, workers)
        except HayrickError as error:
            yield each.label, each.failure(error)
    if sets.is_several:
        finish_suite(sets.published, out)
