"""Publishing a release, all or nothing. Any step may be cut short and the whole run again."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, DatasetCard, HfApi, get_token

from hayrick._util.strings import encodable
from hayrick._util.workers import Workers
from hayrick.builder.verify import verify_files
from hayrick.errors import HayrickError
from hayrick.hub.contents import CARD, SUITE, VERSION_PATTERN, Contents, read_contents, repeated_name
from hayrick.hub.eval_file import EVAL_FILE, is_untouched
from hayrick.hub.privacy import refuse_to_reveal
from hayrick.hub.release import Release, make_release, make_suite_release
from hayrick.hub.snapshot import Snapshot
from hayrick.recipe import seed_advice
from hayrick.scores.leaderboards import leaderboards
from hayrick.sources.hub_files import HubFile, git_hash, list_hub_files
from hayrick.sources.network import TRIES, NetworkError, call, check_repo_name
from hayrick.store.manifest import MANIFEST
from hayrick.store.reader import StoredSet

log = logging.getLogger(__name__)

COMMIT_FILES = 99
_HUBS_OWN = {".gitattributes"}


@dataclass(frozen=True)
class Published:
    url: str
    tag: str
    sizes: dict[str, int]
    """Of each file, by its name in the repository."""
    withheld: list[str]
    """The names of the sets that go without their haystack."""
    uploaded: bool
    """False after a dry run, or when this very release was there already."""


def publish_set(
    folder: Path,
    repo: str,
    workers: Workers,
    *,
    private: bool,
    include_restricted: bool,
    dry_run: bool,
    reveal_answers: bool = False,
) -> Published:
    check_repo_name(repo)
    if repo.endswith("/score"):
        raise HayrickError(
            "`datasets` would take score.py for a loading script: choose another repository name"
        )
    stored = StoredSet(folder)
    if not (private or reveal_answers):
        refuse_to_reveal([stored])
    verify_files(stored, workers)
    release = make_release(stored, repo, include_restricted=include_restricted)
    return _published(release, workers, private=private, dry_run=dry_run)


def publish_suite(
    folders: Sequence[Path],
    repo: str,
    workers: Workers,
    *,
    version: str | None,
    description: str | None,
    private: bool,
    include_restricted: bool,
    dry_run: bool,
    reveal_answers: bool = False,
) -> Published:
    """Release several sets under one name and tag. Without `version`, it is the one that they share."""
    check_repo_name(repo)
    sets = [StoredSet(folder) for folder in dict.fromkeys(folder.resolve() for folder in folders)]
    if not sets:
        raise HayrickError("a suite needs at least one set: build one first")
    if name := repeated_name([stored.manifest["name"] for stored in sets]):
        same = [str(stored.folder) for stored in sets if stored.manifest["name"].lower() == name.lower()]
        raise HayrickError(f"{' and '.join(same)} are each named {name!r}: a suite can hold only one of them")
    if not (private or reveal_answers):
        refuse_to_reveal(sets)
    version = _suite_version(version, sets)
    for stored in sets:
        verify_files(stored, workers)
    description = encodable((description or "").strip()) or None
    release = make_suite_release(sets, repo, version, description, include_restricted=include_restricted)
    return _published(release, workers, private=private, dry_run=dry_run)


def _suite_version(given: str | None, sets: Sequence[StoredSet]) -> str:
    if given is None:
        versions = sorted({stored.manifest["version"] for stored in sets})
        if len(versions) > 1:
            raise HayrickError(
                f"the sets have different versions ({', '.join(versions)}): give the suite's with --suite-version"
            )
        return versions[0]
    if not VERSION_PATTERN.fullmatch(version := given.strip().removeprefix("v")):
        raise HayrickError(f"--suite-version must be three numbers, like 1.0.0, not {given!r}")
    return version


def _published(release: Release, workers: Workers, *, private: bool, dry_run: bool) -> Published:
    return Published(
        url=release.address.url,
        tag=release.address.tag,
        sizes={name: release.files[name].record["size"] for name in sorted(release.files)},
        withheld=release.withheld,
        uploaded=not dry_run and _publish(release, private=private, workers=workers),
    )


def _check_card(text: str) -> None:
    """The Hub's client checks a card only at the commit, after the uploads."""
    card = DatasetCard(text)
    try:
        card.validate()
    except ValueError as error:
        reason = " ".join(str(error).split())[:2000]
        raise HayrickError(
            f"the Hub rejects the card ({reason}), so nothing was uploaded: "
            "correct that in the recipe, and build again"
        ) from None


def _publish(release: Release, *, private: bool, workers: Workers) -> bool:
    """Returns False when this very release was there already."""
    repo = _Repo(release)
    repo.check_token()
    call("check the card", partial(_check_card, release.files[CARD].read_bytes().decode()))
    repo.create(private)
    if repo.is_published():
        return False
    head = repo.commit_of("main")
    repo.refuse_if_foreign(head)
    repo.spare_own_eval_file(head)
    changes = repo.changes(head)
    for name in workers.track("upload", [name for name in changes if name in release.files]):
        call(f"upload {name}", partial(repo.upload, name))
    head = repo.commit_in_one(head) if len(changes) <= COMMIT_FILES else repo.commit_in_stages()
    repo.compare(head)
    call(
        f"tag {repo.tag}", partial(repo.api.create_tag, **repo.at, tag=repo.tag, revision=head, exist_ok=True)
    )
    # `exist_ok` is silent when the tag names another commit, as when two people publish at once.
    if not repo.is_published():
        raise HayrickError(f"the tag {repo.tag} did not appear on {repo.name}: run the same command again")
    return True


class _Repo:
    def __init__(self, release: Release) -> None:
        self.release, self.api = release, HfApi()
        self.name, self.tag = release.address.repo, release.address.tag
        self.at: dict[str, Any] = {"repo_id": self.name, "repo_type": "dataset"}
        self._spared = set(_HUBS_OWN)

    def check_token(self) -> None:
        how = "make a write token at https://huggingface.co/settings/tokens, then run `hf auth login` or set HF_TOKEN"
        if not get_token():
            raise HayrickError(f"publishing needs a Hugging Face token: {how}")
        try:
            user = call("check the token", self.api.whoami)
        except NetworkError as error:
            if error.status != 401:
                raise
            raise HayrickError(f"the Hub does not accept this token: {how}") from None
        token = user.get("auth", {}).get("accessToken", {})
        scopes = token.get("fineGrained", {}).get("scoped")
        writes = scopes is None or any(
            "write" in name for scope in scopes for name in scope.get("permissions", [])
        )
        if token.get("role") == "read" or not writes:
            raise HayrickError(f"this token is read-only: {how}")

    def create(self, private: bool) -> None:
        call(f"create {self.name}", partial(self.api.create_repo, **self.at, private=private, exist_ok=True))
        if private and not call(f"read {self.name}", partial(self.api.dataset_info, self.name)).private:
            raise HayrickError(f"{self.name} exists and is public: make it private, or choose another --repo")

    def commit_of(self, revision: str) -> str:
        return str(
            call(f"read {self.name}", partial(self.api.dataset_info, self.name, revision=revision)).sha
        )

    def is_published(self) -> bool:
        """Whether the tag exists. It is an error if it holds anything but this release."""
        refs = call(f"list the tags of {self.name}", partial(self.api.list_repo_refs, **self.at))
        if self.tag not in {tag.name for tag in refs.tags}:
            return False
        commit, ours = self.commit_of(self.tag), self.release.contents
        theirs = self._contents(commit)
        if theirs is None or theirs.substance() != ours.substance():
            advice = (
                "give a higher --suite-version"
                if ours.suite
                else "raise the version in the recipe and build again"
            )
            raise HayrickError(
                f"{self.name} already has {self.tag}, with other content or terms, and a tag never moves: {advice}"
                + (_seed_advice(ours, theirs) if theirs else "")
            )
        return True

    def refuse_if_foreign(self, head: str) -> None:
        """A release replaces every file, so it must not land on someone's other work."""
        names = set(self._tree(head)) - _HUBS_OWN - {CARD, EVAL_FILE}
        theirs = self._contents(head) if names else None
        if names and not (theirs and self.release.contents.can_follow(theirs)):
            held = theirs.describe() if theirs else f"other files, such as {min(names)}"
            raise HayrickError(f"{self.name} holds {held}: each set or suite needs a repository of its own")

    def spare_own_eval_file(self, head: str) -> None:
        """One that the owner wrote or edited is neither replaced nor deleted."""
        if EVAL_FILE not in self._tree(head):
            return
        if is_untouched(Snapshot(self.name, head).fetch(EVAL_FILE).read_bytes()):
            return
        self._spared.add(EVAL_FILE)
        ids = [board.id for manifest in self.release.contents.manifests for board in leaderboards(manifest)]
        log.warning(
            "%s of %s was written or edited by hand, so it stays as it is. Results will name these tasks: %s",
            *(EVAL_FILE, self.name, ", ".join(ids) or "none"),
        )

    def _contents(self, commit: str) -> Contents | None:
        is_release = self._tree(commit).keys() & {MANIFEST, SUITE}
        return read_contents(Snapshot(self.name, commit)) if is_release else None

    def changes(self, commit: str) -> list[str]:
        """The files to add, replace or delete, so that the commit becomes this release."""
        remote = self._tree(commit)
        differing = [
            name for name in self.release.files if name not in remote or not self._same(remote[name])
        ]
        stale = sorted(set(remote) - set(self.release.files))
        return [name for name in differing + stale if name not in self._spared]

    def upload(self, name: str) -> None:
        """Large files go ahead of the commit. The Hub skips those it has."""
        self.api.preupload_lfs_files(**self.at, additions=[self._addition(name)])

    def commit_in_one(self, head: str) -> str:
        def attempt() -> str:
            now = self.commit_of("main")
            if not (changes := self.changes(now)):
                return now
            if now != head:
                raise HayrickError(f"someone else changed {self.name} meanwhile: run the same command again")
            return self._commit(changes, "main", parent_commit=head)

        return call("commit the release", attempt)

    def commit_in_stages(self) -> str:
        """Too many files for one commit: gather them on a pull request, whose merge is a single step."""

        def pull_request() -> int:
            for found in self.api.get_repo_discussions(**self.at, discussion_type="pull_request"):
                if (
                    found.title == self.release.title
                    and found.status in ("draft", "open")
                    and found.author == author
                ):
                    return found.num
            return self.api.create_pull_request(**self.at, title=self.release.title).num

        def stage() -> bool:
            changes = self.changes(self.commit_of(branch))[:COMMIT_FILES]
            return bool(changes and self._commit(changes, branch))

        def merge() -> None:
            if self.changes(self.commit_of("main")):
                if self.api.get_discussion_details(**self.at, discussion_num=number).status == "draft":
                    self.api.change_discussion_status(**self.at, discussion_num=number, new_status="open")
                self.api.merge_pull_request(**self.at, discussion_num=number)

        author = call("check the token", self.api.whoami)["name"]
        number = call("open a pull request", pull_request)
        branch = f"refs/pr/{number}"
        for _ in range(len(self.changes(self.commit_of(branch))) // COMMIT_FILES + 1):
            call("stage the release", stage)
        self.compare(self.commit_of(branch))
        call("merge the release", merge)
        return self.commit_of("main")

    def compare(self, commit: str) -> None:
        if wrong := self.changes(commit):
            raise HayrickError(
                f"{wrong[0]} on {self.name} does not match its checksum, so {self.tag} was not tagged: "
                "run the same command again"
            )

    def _commit(self, names: list[str], branch: str, parent_commit: str | None = None) -> str:
        operations = [
            self._addition(name) if name in self.release.files else CommitOperationDelete(name)
            for name in names
        ]
        made = self.api.create_commit(
            **self.at,
            operations=operations,
            commit_message=self.release.title,
            revision=branch,
            parent_commit=parent_commit,
        )
        return str(made.oid)

    def _addition(self, name: str) -> CommitOperationAdd:
        return CommitOperationAdd(name, self.release.files[name].content)

    def _tree(self, commit: str) -> dict[str, HubFile]:
        return {file.name: file for file in list_hub_files(self.name, commit, TRIES)}

    def _same(self, theirs: HubFile) -> bool:
        ours = self.release.files[theirs.name]
        if theirs.remote.sha256:
            return theirs.remote.sha256 == ours.record["sha256"]
        return theirs.content_hash == git_hash(ours.read_bytes())


def _seed_advice(ours: Contents, theirs: Contents) -> str:
    with_seed_0 = {manifest["name"] for manifest in theirs.manifests if manifest["recipe"]["seed"] == 0}
    advice = (
        seed_advice(manifest["recipe"]) for manifest in ours.manifests if manifest["name"] in with_seed_0
    )
    return next(filter(None, advice), "")
