"""Describing, verifying, exporting, publishing and downloading the sets that a command names."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from hayrick._util.workers import Workers
from hayrick.builder import describe
from hayrick.errors import Failure, HayrickError
from hayrick.media import MEDIA
from hayrick.selection import Selection
from hayrick.sets.choose import (
    Chosen,
    announce_downloads,
    choose,
    for_each_set,
    not_for_replies,
    require_extras_for,
    too_large_to_fetch,
    with_own_ids,
)
from hayrick.sets.find import Suite
from hayrick.sets.members import HubMember, Member
from hayrick.store.manifest import Manifest

if TYPE_CHECKING:
    from hayrick.export.exporter import Exported
    from hayrick.export.services import Generation
    from hayrick.hub.publish import Published
    from hayrick.store.reader import StoredSet


class Verified(NamedTuple):
    folder: Path
    manifest: Manifest
    measured: int
    """How many cases were rendered and measured."""


def describe_sets(
    suite: Suite, tokenizer: str | None, window: int | None, workers: Workers
) -> Iterator[tuple[str, describe.SetInfo | Failure]]:
    def set_info(each: Chosen, folder: Path) -> describe.SetInfo:
        counts_tokens = "tokenizer" in each.member.recipe or not each.is_one_of_several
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
        if misfit := chosen_format.misfit(format_name, member.modality):
            return misfit
        if chosen_format.limits and (reason := MEDIA[member.modality].service_refusal(chosen_format.limits)):
            return reason
        return not_for_replies(member) if chosen_format.asks_for_replies else None

    def write(each: Chosen, folder: Path) -> tuple[Path | BinaryIO, Exported]:
        name = each.member.file_stem + ("" if chosen_format.writes_folder else f".{format_name}")
        own = suite.own_path(out, name) if isinstance(out, Path) else out
        return own, export(folder, each.selection, format_name, own, generation, workers)

    if suite.is_several and (not isinstance(out, Path) or out.is_file() or out.suffix == f".{format_name}"):
        raise HayrickError("several sets are exported into a folder: give --out a folder, or name one set")
    chosen = choose(suite, selection, does_not_fit)
    require_extras_for(chosen, *chosen_format.extras, render=True)
    announce_downloads(chosen, render=True)
    return for_each_set(chosen, write, workers, render=True)


log = logging.getLogger(__name__)


def publish_sets(
    suite: Suite,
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

    if version and not suite.is_several:
        raise HayrickError("--suite-version is for several sets: one set's tag is its recipe's version")
    for member in suite.members:
        if re.search(r"-max-\d", member.full_stem):
            log.warning(
                "warning: %s is a shorter build, but is published as %s", member.full_stem, member.name
            )
    chosen = choose(suite, Selection())
    require_extras_for(chosen, render=True)
    announce_downloads(chosen, render=True)
    folders = [member.obtain(Selection(), workers) for member in suite.members]
    publish = partial(publish_set, folders[0])
    if suite.is_several:
        publish = partial(
            publish_suite, folders, version=version or suite.version, description=suite.description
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
    suite: Suite, selection: Selection, out: Path, workers: Workers, *, with_haystack: bool
) -> Iterator[tuple[str, StoredSet | Failure]]:
    """One set goes into `out` itself, and each of several into a folder there."""
    from hayrick.hub.download import check_suite_folder, finish_suite

    assert suite.published
    chosen = choose(suite, selection)
    require_extras_for(chosen, render=False, with_haystack=with_haystack)
    chosen = with_own_ids(chosen, workers)
    if suite.is_several:
        check_suite_folder(suite.published, out)
    for each in chosen:
        assert isinstance(each.member, HubMember)
        published = each.member.published
        wanted = each.member.wanted(each.selection if with_haystack else None)
        try:
            yield each.label, published.download(suite.own_path(out, published.folder_name), wanted, workers)
        except HayrickError as error:
            yield each.label, each.failure(error)
    if suite.is_several:
        finish_suite(suite.published, out)
