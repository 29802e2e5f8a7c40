"""The Python interface: open a set or a suite, and render its cases when they are needed."""

import os
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from hayrick._util.extras import require_extras
from hayrick._util.workers import Workers
from hayrick.case import CaseRecord, Needle
from hayrick.errors import HayrickError, suggest
from hayrick.errors import TooLongError as TooLongError
from hayrick.media import MEDIA, medium_of, renderer_of
from hayrick.media.text.render import prompt
from hayrick.reply import Reply as Reply
from hayrick.scores.scored import Options, score_file
from hayrick.selection import Selection
from hayrick.sets.choose import Chosen, choose, require_extras_for, with_own_ids
from hayrick.sets.find import Sources, Suite, find_on_hub, find_sets
from hayrick.sets.loads import is_built_by_load
from hayrick.sets.members import FolderMember, Member
from hayrick.sets.predictions import as_file, file_to_write, predictions_file, score_runs, scores_json
from hayrick.store.reader import StoredSet

if TYPE_CHECKING:
    from hayrick.runner.run import Limits
    from hayrick.sets.run import RunOne

_ACCESSORS = {
    "text": "prompt()",
    "video": "frames()",
    "audio": "samples()",
    "audiovisual": "frames() and samples(),",
}


class Case:
    """One question to put to a model. Nothing is rendered until a method asks for it."""

    def __init__(self, stored: StoredSet, record: CaseRecord) -> None:
        self._stored, self._record = stored, record
        self.id: str = record.id
        self.task: str = record.task
        self.modality: str = stored.manifest["modality"]
        self.length: int = record.length
        self.load: int | None = record.load
        self.depth: float | None = record.depth
        self.question: str = record.question
        self.answers: list[str] = list(record.answers)
        self.reply_start: str | None = record.reply_start
        self.before: str = record.before
        self.after: str = record.after
        in_scene = record.in_scene
        self.scene: int | None = in_scene.context.scene if in_scene else None
        self.context: str | None = record.context_id
        self.candidates: list[str] = list(in_scene.candidates) if in_scene else []
        self.aliases: list[str] = list(in_scene.aliases or ()) if in_scene else []

    @cached_property
    def needles(self) -> list[Needle]:
        """All of them. A scene may have thousands, so they are listed only when asked for."""
        return self._record.all_needles()

    def __repr__(self) -> str:
        return f"<Case {self.id}>"

    def messages(self, *, plain: bool = True) -> list[dict[str, Any]]:
        """One user message, all in memory. Frames and sound are OpenAI-style parts.

        A text case's content is one string, which is all that many chat templates can render. With `plain=False`
        it is parts too.
        """
        if plain and medium_of(self._stored.manifest).has_plain_prompt:
            return [{"role": "user", "content": self.prompt()}]
        return [{"role": "user", "content": renderer_of(self._stored).openai_parts(self._record)}]

    def prompt(self) -> str:
        """The plain user message of a text case."""
        self._require("text", self.modality == "text")
        return prompt(self._stored, self._record)

    def frames(self) -> Iterator[tuple[str, bytes]]:
        """Each frame of a video or audiovisual case, as its timestamp and its JPEG."""
        self._require("video", medium_of(self._stored.manifest).has_frames)
        return renderer_of(self._stored).timed_frames(self._record)

    def samples(self) -> Iterator[NDArray[np.int16]]:
        """The 16 kHz mono sound of an audio or audiovisual case, in chunks."""
        self._require("audio", medium_of(self._stored.manifest).has_sound)
        return (chunk.copy() for chunk in renderer_of(self._stored).samples(self._record))

    def as_file(self) -> AbstractContextManager[Path]:
        """A temporary .txt, .mp4 or .flac file, for a model with its own loader. Use it in a `with` block.

        A loader that samples fewer frames, or cuts audio at 30 seconds, drops the needle. An audiovisual case's
        .mp4 has its sound.
        """
        from hayrick.export.files import temporary_file

        return temporary_file(renderer_of(self._stored), self._record)

    def _require(self, modality: str, has_it: bool) -> None:
        if not has_it:
            method = _ACCESSORS.get(self.modality, "as_file()")
            raise HayrickError(f"{self.id} is {self.modality}, not {modality}: use {method} or messages()")
        require_extras(*medium_of(self._stored.manifest).extras)


@dataclass(frozen=True)
class TransformersModel:
    """A causal language model of your own, to give to `run` in place of a function.

    It is put in evaluation mode, and asked as `hayrick run --api transformers` would ask it.
    """

    model: Any = field(repr=False)
    tokenizer: Any = field(repr=False)
    _: KW_ONLY
    max_output_tokens: int | None = None
    system: str | None = None
    chat_template_kwargs: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not (hasattr(self.model, "config") and hasattr(self.tokenizer, "apply_chat_template")):
            raise HayrickError(
                "TransformersModel takes a loaded model and then its tokenizer, not their names"
            )
        limit = self.max_output_tokens
        if limit is not None and not (isinstance(limit, int) and limit > 0):
            raise HayrickError(f"max_output_tokens takes a whole number from 1, not {limit!r}")


_Replies = Sequence[str | Reply | Exception]
Ask = (
    Callable[[Case], str | Reply | Awaitable[str | Reply]]
    | Callable[[list[Case]], _Replies | Awaitable[_Replies]]
    | TransformersModel
)


class HaystackSet:
    """A set. Get one from `hayrick.open`. A recipe's ledgers are built when they are first needed."""

    def __init__(self, member: Member, limits: Selection, revision: str | None = None) -> None:
        self._member, self._limits = member, limits
        self.revision: str | None = revision
        self.name: str = member.name
        self.version: str = member.recipe["version"]
        self.modality: str = member.modality
        if is_built_by_load(member):
            limits.highest_load(member.loads)  # a wrong limit is refused at once
        else:
            self._stored = self._open()

    def _open(self) -> StoredSet:
        stored = self._member.open(self._limits, Workers())
        stored.folder = stored.folder.absolute()  # the program may change its working directory
        return stored

    @cached_property
    def _stored(self) -> StoredSet:
        return self._open()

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
        count = "" if is_built_by_load(self._member) else f"{len(self)} "
        return f"<HaystackSet {self.name} {self.version}: {count}{self.modality} cases>"

    def __len__(self) -> int:
        return int(self._stored.manifest["cases"])

    def cases(
        self,
        *,
        ids: str | Iterable[str] = (),
        task: str | None = None,
        lengths: int | str | Iterable[int | str] = (),
        depths: float | Iterable[float] = (),
        max_length: int | str | None = None,
        max_load: int | str | None = None,
    ) -> Iterator[Case]:
        """The cases that fit every given condition, shortest first."""
        records = Selection.of(ids, task, lengths, depths, max_length, max_load).cases(self._stored)
        return (Case(self._stored, record) for record in records)

    def case(self, id: str) -> Case:
        return next(self.cases(ids=[id]))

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
        ids: str | Iterable[str] = (),
        task: str | None = None,
        lengths: int | str | Iterable[int | str] = (),
        depths: float | Iterable[float] = (),
        max_length: int | str | None = None,
        max_load: int | str | None = None,
    ) -> dict[str, Any]:
        """Put to `ask` each selected case that `out` lacks, and give the scores, as `hayrick score --json` does.

        `ask` returns the reply's text or a `Reply`, or raises `TooLongError`. Any other exception is recorded as an
        error, and five in a row stop the run. `model` is a name of your choice, which keeps models' files apart.
        `ask` may be a coroutine or a `TransformersModel`. With `batch_size`, it takes a list and returns one.
        `limit` asks only about that many cases, and `samples` asks each that many times.
        With `find_length`, only the cases that settle the effective length are asked. Ledgers are asked a load
        at a time until the model fails, unless `all_loads` is set.
        """
        from hayrick.sets.run import SuiteRun

        require_extras(*MEDIA[self.modality].extras)
        run_one = _runner(ask, model, batch_size)
        limits = _limits(concurrency, find_length, all_loads, limit, samples)
        if self._member.loads:
            max_length = self._limits.max_length if max_length is None else max_length
            max_load = self._limits.max_load if max_load is None else max_load
        selection = Selection.of(ids, task, lengths, depths, max_length, max_load)
        if is_built_by_load(self._member):
            ((_, result),) = SuiteRun(self._alone, selection, out, limits, Workers()).run(run_one)
            return dict(result.scored.summary)
        path = file_to_write(self._alone, self._member, out)
        selection = limits.narrowed(selection, self._member.loads)
        return dict(run_one(self._stored, selection, path, limits).scored.summary)

    def score(self, predictions: str | os.PathLike[str] | Iterable[Mapping[str, Any]]) -> dict[str, Any]:
        """What `hayrick score --json` prints for a file, the set's file in a folder, or a list of a file's lines."""
        if not isinstance(predictions, str | os.PathLike):
            with as_file(predictions) as written:
                return self.score(written)
        path = predictions_file(self._alone, self._member, Path(predictions).expanduser())
        if is_built_by_load(self._member):
            (by_set,) = score_runs(self._alone, [path], Selection(), Options(), Workers())
            return scores_json(self._alone, by_set)
        return dict(score_file(self.path, path, Selection(), Options()).summary)

    @property
    def _alone(self) -> Suite:
        return Suite([self._member], is_several=False)


class HaystackSuite:
    """Several sets, each built or fetched when it is first needed. Get one from `hayrick.open`."""

    def __init__(self, suite: Suite, limits: Selection) -> None:
        self._suite, self._limits = suite, limits
        self._members = {suite.label(member): member for member in suite.members}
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
        return _opened(self._suite, self._members[name], self._limits)

    def __iter__(self) -> Iterator[HaystackSet]:
        for each in self._choose(self._limits):
            yield _opened(self._suite, each.member, each.selection)

    def cases(self, **selection: Any) -> Iterator[Case]:
        """Set by set. It takes the conditions of `HaystackSet.cases`, and skips the sets that have no such case."""
        for each in with_own_ids(self._choose(self._selection(selection)), Workers()):
            stored = each.member.open(each.selection, Workers())
            yield from (Case(stored, record) for record in each.selection.cases(stored))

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
        **selection: Any,
    ) -> dict[str, Any]:
        """As `HaystackSet.run`, for each set that asks questions. `out` is a folder."""
        from hayrick.sets.run import SuiteRun

        run_one = _runner(ask, model, batch_size)
        limits = _limits(concurrency, find_length, all_loads, limit, samples)
        run = SuiteRun(self._suite, self._selection(selection), out, limits, Workers())
        return scores_json(self._suite, {label: result.scored for label, result in run.run(run_one)})

    def score(self, predictions: str | os.PathLike[str]) -> dict[str, Any]:
        """What `hayrick score --json` prints for a folder."""
        if not isinstance(predictions, str | os.PathLike):
            raise HayrickError(
                "a suite scores a folder: give a list to one of its sets, as suite[name].score"
            )
        folder = Path(predictions).expanduser()
        (by_set,) = score_runs(self._suite, [folder], self._selection({}), Options(), Workers())
        return scores_json(self._suite, by_set)

    def _choose(self, selection: Selection) -> list[Chosen]:
        chosen = choose(self._suite, selection)
        require_extras_for(chosen, render=False, with_haystack=True)
        return chosen

    def _selection(self, conditions: dict[str, Any]) -> Selection:
        return Selection.of(**vars(self._limits) | conditions)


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
        suite = find_on_hub(written, sources, revision)
    else:
        path = written if isinstance(location, str) else str(Path(written).expanduser().absolute())
        suite = find_sets(path, sources)
    if (revision and not suite.published) or (source and isinstance(suite.members[0], FolderMember)):
        raise HayrickError(
            f"{location} is a folder, and opens as it is: give revision and source only with owner/name"
        )
    suite = suite.of_medium(modality)
    limits = Selection(max_length=max_length, max_load=max_load)
    if suite.is_several:
        return HaystackSuite(suite, limits)
    return _opened(suite, suite.members[0], limits)


def _opened(suite: Suite, member: Member, selection: Selection) -> HaystackSet:
    require_extras(*member.extras_to_obtain(selection))
    return HaystackSet(member, selection, suite.published.revision if suite.published else None)


def _check_counts(**counts: object) -> None:
    for name, count in counts.items():
        if isinstance(count, bool) or not isinstance(count, int) or count < 1:
            raise HayrickError(f"{name} takes a whole number from 1, not {count!r}")


def _limits(
    concurrency: int, find_length: bool, all_loads: bool, limit: int | None, samples: int
) -> "Limits":
    from hayrick.runner.run import Limits

    _check_counts(concurrency=concurrency, samples=samples, limit=1 if limit is None else limit)
    return Limits(concurrency, find_length=find_length, all_loads=all_loads, cases=limit, samples=samples)


def _runner(ask: Ask, model: str, batch_size: int | None) -> "RunOne":
    from hayrick.export.services import Generation, given
    from hayrick.runner.backends import Backend, Endpoint
    from hayrick.runner.backends.function import BatchFunctionBackend, FunctionBackend
    from hayrick.runner.backends.transformers import LocalModel
    from hayrick.runner.run import Limits, RunResult, run_backend, run_own_model

    is_askable = isinstance(ask, TransformersModel) or (callable(ask) and not hasattr(ask, "forward"))
    if not is_askable:
        raise HayrickError("run() takes a function ask(case) or a TransformersModel")
    if batch_size is not None:
        _check_counts(batch_size=batch_size)
        if isinstance(ask, TransformersModel):
            raise HayrickError("a TransformersModel is asked one case at a time: leave out batch_size")

    def run_one(stored: StoredSet, selection: Selection, out: Path, limits: Limits) -> RunResult:
        if isinstance(ask, TransformersModel):
            extra = given(chat_template_kwargs=ask.chat_template_kwargs or None)
            generation = Generation(model, ask.max_output_tokens, extra_body=extra, system=ask.system)
            local = LocalModel(ask.model, ask.tokenizer)
            endpoint = Endpoint(generation, api="transformers", dtype=local.dtype)
            return run_own_model(stored, selection, out, endpoint, local, limits)
        function = cast(Callable[[Case | list[Case]], object], ask)
        backend: Backend = FunctionBackend(lambda record: function(Case(stored, record)))
        if batch_size:
            backend = BatchFunctionBackend(
                lambda records: function([Case(stored, record) for record in records]), batch_size
            )
        return run_backend(stored, selection, out, backend, model, limits)

    return run_one
