"""A set or a suite that a program has opened."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypedDict, Unpack

from hayrick._util.extras import require_extras
from hayrick._util.workers import Workers
from hayrick.api.asking import Ask, check_counts, runner_of
from hayrick.api.case import Case
from hayrick.errors import HayrickError, suggest
from hayrick.scores.scored import Options
from hayrick.selection import Selection, Several
from hayrick.sets.choose import Need, choose, with_own_ids
from hayrick.sets.find import Sources, find_on_hub, find_sets
from hayrick.sets.members import FolderMember, Member, OpenedMember
from hayrick.sets.named import NamedSets
from hayrick.sets.predictions import score_runs, scores_json
from hayrick.store.reader import StoredSet


class Conditions(TypedDict, total=False):
    """What selects cases. One value may stand for a list of one."""

    ids: Several
    task: str | None
    lengths: Several
    depths: Several
    max_length: int | str | None
    max_load: int | str | None


class _Opened:
    """What a set and a suite share. `defaults` are the conditions of a call that gives none of its own."""

    def __init__(self, sets: NamedSets, defaults: Selection) -> None:
        self._sets, self._defaults = sets, defaults

    def run(
        self,
        ask: Ask,
        out: str | os.PathLike[str],
        *,
        model: str,
        concurrency: int = 1,
        find_length: bool = False,
        all_loads: bool = False,
        limit: int | None = None,
        samples: int = 1,
        batch_size: int | None = None,
        **conditions: Unpack[Conditions],
    ) -> dict[str, Any]:
        """Put to `ask` each selected case that `out` lacks, and give the scores, as `hayrick score --json` does.

        `ask` returns the reply's text or a `Reply`, or raises `TooLongError`. Any other exception is recorded as an
        error, and five in a row stop the run. `model` is a name of your choice, which keeps models' files apart.
        `ask` may be a coroutine or a `TransformersModel`. With `batch_size`, it takes a list and returns one.
        `limit` asks only about that many cases, and `samples` asks each that many times.
        With `find_length`, only the cases that settle the effective length are asked. Ledgers are asked a load
        at a time until the model fails, unless `all_loads` is set.
        The `conditions` are those of `cases`. For a suite, `out` is a folder.
        """
        from hayrick.runner.agenda import Limits
        from hayrick.sets.run import ModelRun

        run_one = runner_of(ask, model, batch_size)
        check_counts(concurrency=concurrency, samples=samples, limit=1 if limit is None else limit)
        limits = Limits(
            concurrency, find_length=find_length, all_loads=all_loads, cases=limit, samples=samples
        )
        run = ModelRun(self._sets, self._selection(conditions), out, limits, Workers())
        return scores_json(self._sets, {label: result.scored for label, result in run.run(run_one)})

    def _selection(self, conditions: Conditions) -> Selection:
        given: dict[str, Any] = {name: value for name, value in conditions.items() if value is not None}
        return Selection.of(**vars(self._defaults) | given)

    def _score(self, predictions: str | os.PathLike[str], selection: Selection) -> dict[str, Any]:
        (by_set,) = score_runs(self._sets, [Path(predictions).expanduser()], selection, Options(), Workers())
        return scores_json(self._sets, by_set)


class HaystackSet(_Opened):
    """A set. Get one from `hayrick.open`. A recipe's ledgers are built when they are first needed."""

    def __init__(self, member: Member, limits: Selection, revision: str | None = None) -> None:
        require_extras(*member.extras_to_obtain(limits))
        self._member, self._limits = member, limits
        self.revision: str | None = revision
        self.name: str = member.name
        self.version: str = member.recipe["version"]
        self.modality: str = member.modality
        if member.is_built_by_load:
            limits.highest_load(member.loads)  # a wrong limit is refused at once
        else:
            member = OpenedMember(member, self._stored)
        super().__init__(NamedSets([member], is_several=False), limits if member.loads else Selection())

    @cached_property
    def _stored(self) -> StoredSet:
        stored = self._member.open(self._limits, Workers())
        stored.folder = stored.folder.absolute()  # the program may change its working directory
        return stored

    @property
    def path(self) -> Path:
        return self._stored.folder

    @cached_property
    def manifest(self) -> dict[str, Any]:
        return deepcopy(dict(self._stored.manifest))

    @property
    def digest(self) -> str:
        return self._stored.manifest["digest"]

    def __repr__(self) -> str:
        count = "" if self._member.is_built_by_load else f"{len(self)} "
        return f"<HaystackSet {self.name} {self.version}: {count}{self.modality} cases>"

    def __len__(self) -> int:
        return int(self._stored.manifest["cases"])

    def cases(self, **conditions: Unpack[Conditions]) -> Iterator[Case]:
        """The cases that fit every given condition, shortest first.

        The conditions are `ids`, `task`, `lengths`, `depths`, `max_length` and `max_load`.
        """
        records = Selection.of(**conditions).cases(self._stored)
        return (Case(self._stored, record) for record in records)

    def case(self, id: str) -> Case:
        return next(self.cases(ids=[id]))

    def score(self, predictions: str | os.PathLike[str] | Iterable[Mapping[str, Any]]) -> dict[str, Any]:
        """What `hayrick score --json` prints for a file, the set's file in a folder, or a list of a file's lines."""
        if isinstance(predictions, str | os.PathLike):
            return self._score(predictions, Selection())
        with _as_file(predictions) as written:
            return self._score(written, Selection())


class HaystackSuite(_Opened):
    """Several sets, each built or fetched when it is first needed. Get one from `hayrick.open`."""

    def __init__(self, sets: NamedSets, limits: Selection, revision: str | None = None) -> None:
        super().__init__(sets, limits)
        self._revision = revision
        self._members = {sets.label(member): member for member in sets.members}
        self.names: list[str] = list(self._members)

    def __repr__(self) -> str:
        return f"<HaystackSuite: {', '.join(self.names)}>"

    def __len__(self) -> int:
        return len(self._members)

    def __contains__(self, name: object) -> bool:
        return name in self._members

    def __getitem__(self, name: str) -> HaystackSet:
        if name not in self._members:
            raise HayrickError(f"the suite has no set {name!r}: {suggest(name, self.names)}")
        return HaystackSet(self._members[name], self._defaults, self._revision)

    def __iter__(self) -> Iterator[HaystackSet]:
        for each in choose(self._sets, self._defaults, Need.HAYSTACK):
            yield HaystackSet(each.member, each.selection, self._revision)

    def cases(self, **conditions: Unpack[Conditions]) -> Iterator[Case]:
        """Set by set. It takes the conditions of `HaystackSet.cases`, and skips the sets that have no such case."""
        chosen = choose(self._sets, self._selection(conditions), Need.HAYSTACK)
        for each in with_own_ids(chosen, Workers()):
            stored = each.member.open(each.selection, Workers())
            yield from (Case(stored, record) for record in each.selection.cases(stored))

    def score(self, predictions: str | os.PathLike[str]) -> dict[str, Any]:
        """What `hayrick score --json` prints for a folder."""
        if not isinstance(predictions, str | os.PathLike):
            raise HayrickError(
                "a suite scores a folder: give a list to one of its sets, as suite[name].score"
            )
        return self._score(predictions, self._defaults)


def open(
    location: str | os.PathLike[str],
    *,
    revision: str | None = None,
    source: str | os.PathLike[str] | None = None,
    max_length: int | str | None = None,
    max_load: int | str | None = None,
    modality: str | None = None,
) -> HaystackSet | HaystackSuite:
    """Open a folder, build a recipe or a bundled set ("core/text"), or fetch and verify "owner/name" from the Hub.

    A folder of sets, a bundled suite ("core") or a published one gives a `HaystackSuite`, which `modality` narrows.
    `revision` is a tag on the Hub, by default the newest. `source` is your copy of a withheld source. With
    `max_length`, only what cases up to that length need is fetched; a folder needs no fetching. With
    `max_load`, a recipe's ledgers are built only up to that load.
    """
    written = os.fspath(location)
    sources: Sources = {None: Path(source).expanduser()} if source else {}
    is_path = not isinstance(location, str) or written.count("/") != 1 or written[0] in "/.~"
    if revision and not is_path:
        sets = find_on_hub(written, sources, revision)
    else:
        path = written if isinstance(location, str) else str(Path(written).expanduser().absolute())
        sets = find_sets(path, sources)
    if (revision and not sets.published) or (source and isinstance(sets.members[0], FolderMember)):
        raise HayrickError(
            f"{location} is a folder, and opens as it is: give revision and source only with owner/name"
        )
    sets = sets.of_medium(modality)
    limits = Selection(max_length=max_length, max_load=max_load)
    found_revision = sets.published.revision if sets.published else None
    if sets.is_several:
        return HaystackSuite(sets, limits, found_revision)
    return HaystackSet(sets.members[0], limits, found_revision)


@contextmanager
def _as_file(predictions: Iterable[Mapping[str, Any]]) -> Iterator[Path]:
    """A list is scored as a file with a line for each item. An error names the item, and not that file."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "predictions.jsonl"
        with path.open("w", encoding="utf-8") as file:
            for row in [predictions] if isinstance(predictions, Mapping) else predictions:
                print(json.dumps(row, default=_plain_value), file=file)
        try:
            yield path
        except HayrickError as error:
            message = str(error).replace(f"{path}: line", "prediction").replace(str(path), "the predictions")
            raise HayrickError(message) from None


def _plain_value(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # NumPy's and torch's
        return value.tolist()
    raise HayrickError(
        f"a prediction is a dict of text and numbers, and cannot hold a {type(value).__name__}"
    )
