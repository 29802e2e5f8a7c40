"""Publishing and downloading the sets that a command names."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

from hayrick._util.workers import Workers
from hayrick.errors import Failure, HayrickError
from hayrick.hub.download import check_suite_folder, finish_suite
from hayrick.hub.publish import Published, publish_set, publish_suite
from hayrick.selection import Selection
from hayrick.store.reader import StoredSet
from hayrick.suite.choose import choose
from hayrick.suite.each import announce_downloads, require_extras_for, with_own_ids
from hayrick.suite.find import Suite
from hayrick.suite.members import HubMember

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
    if not suite.is_several:
        return publish_set(
            folders[0],
            repo,
            workers,
            private=private,
            include_restricted=include_restricted,
            reveal_answers=reveal_answers,
            dry_run=dry_run,
        )
    return publish_suite(
        folders,
        repo,
        workers,
        version=version or suite.version,
        description=suite.description,
        private=private,
        include_restricted=include_restricted,
        reveal_answers=reveal_answers,
        dry_run=dry_run,
    )


def download_sets(
    suite: Suite, selection: Selection, out: Path, workers: Workers, *, with_haystack: bool
) -> Iterator[tuple[str, StoredSet | Failure]]:
    """One set goes into `out` itself, and each of several into a folder there."""
    assert suite.published
    chosen = choose(suite, selection)
    require_extras_for(chosen, render=False, with_haystack=with_haystack)
    chosen = with_own_ids(chosen, workers)
    if suite.is_several:
        check_suite_folder(suite.published, out)
    for each in chosen:
        assert isinstance(each.member, HubMember)
        published, wanted = (
            each.member.published,
            each.member.wanted(each.selection if with_haystack else None),
        )
        try:
            yield (
                each.label,
                published.download(out / published.folder_name if suite.is_several else out, wanted, workers),
            )
        except HayrickError as error:
            yield each.label, each.failure(error)
    if suite.is_several:
        finish_suite(suite.published, out)
