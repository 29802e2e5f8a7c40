"""Putting the sets that a command names to one model."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hayrick._util.workers import Workers
from hayrick.errors import HayrickError, MediumRefusedError, OtherSettingsError
from hayrick.recipe import SCENE, tasks_of
from hayrick.runner.agenda import Limits
from hayrick.runner.backends import Endpoint
from hayrick.runner.billing import Billing, BudgetSpentError
from hayrick.runner.cost import Estimate
from hayrick.runner.forecast import Forecast
from hayrick.runner.preview import ClimbPreview, RunPreview, preview_climb, preview_run
from hayrick.runner.run import RunResult
from hayrick.scores.scored import Options, score_file
from hayrick.selection import Selection
from hayrick.sets.choose import (
    Chosen,
    Need,
    announce_downloads,
    choose,
    for_each_set,
    not_for_replies,
    skip,
    with_own_ids,
)
from hayrick.sets.members import Member
from hayrick.sets.named import NamedSets, WrittenPath
from hayrick.store.reader import StoredSet

if TYPE_CHECKING:
    from hayrick.runner.nll import Measured, ModelOptions

_FIRST_BUILT_LOAD = 256
"""A new climb starts on a build of the loads up to this, so that its first request does not wait for the rest."""


class Unbuilt(NamedTuple):
    """The most that a set would send, going by its recipe, when building it takes a large download."""

    cases: int
    usage: Estimate


Preview = RunPreview | ClimbPreview | Unbuilt

RunOne = Callable[[StoredSet, Selection, Path, Limits], RunResult]
"""Asks a model for the selected cases of a set, and adds the replies to a file."""


class ModelRun:
    """What the command line and the Python interface share. They differ only in the `RunOne` that they give."""

    def __init__(
        self,
        sets: NamedSets,
        selection: Selection,
        out: WrittenPath,
        limits: Limits,
        workers: Workers,
        extras: Sequence[str] = (),
    ) -> None:
        """`extras` are those that asking the model needs."""
        self._sets, self._out, self._limits, self._workers = sets, out, limits, workers
        sets.file_to_write(sets.members[0], out)  # a wrong --out is refused before anything is built
        chosen = [
            replace(each, selection=limits.narrowed(each.selection, each.member.loads))
            for each in choose(sets, selection, Need.RENDERING, not_for_replies, extras)
        ]
        self._chosen = with_own_ids(chosen, workers)
        self._opened: dict[str, StoredSet] = {}

    def preview(
        self, endpoint: Endpoint, *, is_dry_run: bool
    ) -> Iterator[tuple[str, Preview | HayrickError]]:
        """Says what is to be fetched, and gets all but the large sets. A set that fails here is not run."""
        announce_downloads(self._chosen, is_dry_run=is_dry_run)
        limits = self._limits
        for each in list(self._chosen):
            try:
                if each.member.needs_large_download(each.selection):
                    yield each.label, _unbuilt(each, Billing.of(endpoint), limits)
                    continue
                if each.member.loads and not (limits.cases or each.selection.ids or each.selection.lengths):
                    yield each.label, self._preview_climb(each, endpoint, limits)
                    continue
                preview = preview_run(self._open(each), each.selection, self._file(each), endpoint, limits)
                limits = _less(limits, preview.allowed_tokens)
                yield each.label, preview
            except OtherSettingsError:
                raise  # the folder is another model's, so no set may be added to it
            except HayrickError as error:
                self._chosen.remove(each)
                yield each.label, each.failure(error)

    def run(self, run_one: RunOne) -> Iterator[tuple[str, RunResult]]:
        """The limit on tokens is for all the sets together. A server that fails stops them all."""
        refused_media: set[str] = set()
        has_asked, limits = False, self._limits
        for each in self._chosen:
            if each.member.modality in refused_media:
                skip(each.label, f"the model takes no {each.member.modality}")
                continue
            try:
                limits = _less(limits, self._try_medium(each, run_one, limits))
                result = self._run_set(each, run_one, limits)
            except MediumRefusedError as error:
                if not each.is_one_of_several:
                    raise
                refused_media.add(each.member.modality)
                skip(each.label, str(error))
            except BudgetSpentError as error:
                if not has_asked:
                    raise
                skip(each.label, str(error))
            else:
                has_asked, limits = True, _less(limits, result.tokens_spent)
                yield each.label, result
        if refused_media and not has_asked:
            raise HayrickError("no set is left: see why above")

    def _preview_climb(self, each: Chosen, endpoint: Endpoint, limits: Limits) -> ClimbPreview:
        highest = each.selection.highest_load(each.member.loads)
        loads = [load for load in each.member.loads if load <= highest]
        stored = self._open(each, is_climb=True)
        return preview_climb(stored, loads, each.selection, self._file(each), endpoint, limits)

    def _run_set(self, each: Chosen, run_one: RunOne, limits: Limits) -> RunResult:
        selection, out = each.selection, self._file(each)
        if not each.member.is_built_by_load:
            return run_one(self._open(each), selection, out, limits)
        result = run_one(self._open(each, is_climb=limits.climbs(selection)), selection, out, limits)
        # Scores are signed with the whole set's digest, however far the model got.
        whole = each.member.open(Selection(), self._workers)
        if result.scored.folder == whole.folder:
            return result
        if result.next_load and result.next_load <= selection.highest_load(each.member.loads):
            try:
                later = run_one(whole, selection, out, _less(limits, result.tokens_spent))
            except BudgetSpentError as error:
                result = replace(result, unasked=error.unasked)
            else:
                spent, usage = result.tokens_spent + later.tokens_spent, result.usage + later.usage
                return replace(later, tokens_spent=spent, usage=usage)
        if not limits.climbs(selection):
            selection = Selection(ids=[case["id"] for case in result.scored.cases])
        return replace(result, scored=score_file(whole.folder, out, selection, Options(), whole.answers))

    def _try_medium(self, each: Chosen, run_one: RunOne, limits: Limits) -> int:
        """Before a large download, one short case shows whether the model takes the medium. Gives its tokens."""
        lengths = each.member.chosen_lengths(each.selection)
        if len(lengths) < 2 or each.selection.ids or not each.member.needs_large_download(each.selection):
            return 0
        if self._file(each).exists():
            return 0
        shortest = replace(each.selection, lengths=lengths[:1])
        stored = each.member.open(shortest, self._workers)
        one_case = Selection(ids=[shortest.answers(stored)[0]["id"]])
        return run_one(stored, one_case, self._file(each), replace(limits, find_length=False)).tokens_spent

    def _open(self, each: Chosen, *, is_climb: bool = False) -> StoredSet:
        """Ledgers that are yet to be built may lack their higher loads, unless the file could hold some."""
        if each.member.is_built_by_load:
            if self._file(each).exists():
                return each.member.open(Selection(), self._workers)
            highest = each.selection.highest_load(each.member.loads)
            if is_climb:
                highest = min(highest, max(_FIRST_BUILT_LOAD, each.member.loads[0]))
            return each.member.open(Selection(max_load=highest), self._workers)
        if each.label not in self._opened:
            self._opened[each.label] = each.member.open(each.selection, self._workers)
        return self._opened[each.label]

    def _file(self, each: Chosen) -> Path:
        return self._sets.file_to_write(each.member, self._out)


def measure_sets(
    sets: NamedSets, selection: Selection, out: WrittenPath, model: "ModelOptions", workers: Workers
) -> Iterator[tuple[str, tuple[Path, "Measured"] | HayrickError]]:
    """Gives the file that each set's losses went to."""
    from hayrick.runner.nll import measure_set

    def has_no_documents(member: Member) -> str | None:
        return None if "nll" in member.tasks else "it has no NLL case"

    def measure(each: Chosen, folder: Path) -> tuple[Path, "Measured"]:
        path = sets.file_to_write(each.member, out)
        return path, measure_set(folder, each.selection, path, model, workers.progress)

    sets.file_to_write(sets.members[0], out)  # a wrong --out is refused before anything is built
    chosen = choose(sets, selection, Need.RENDERING, has_no_documents, [model.extra])
    return for_each_set(chosen, measure, workers)


def _less(limits: Limits, tokens: int) -> Limits:
    if limits.max_total_tokens is None:
        return limits
    return replace(limits, max_total_tokens=max(0, limits.max_total_tokens - tokens))


def _unbuilt(each: Chosen, billing: Billing, limits: Limits) -> Unbuilt:
    member, chosen = each.member, each.member.chosen_lengths(each.selection)
    rate = max(member.medium.token_rates(member.recipe).values(), default=1)
    cases, usage, forecast = 0, Estimate(), Forecast(billing, rate)
    for grid in member.recipe["grid"]:
        lengths = [length for length in grid["lengths"] if length in chosen]
        if grid["task"] == SCENE:
            contexts = grid["scenes"]
            questions = grid["questions"] * (1 if each.selection.task else len(tasks_of(grid)))
        else:
            contexts, questions = grid["trials"] * len(grid.get("depths", [None])), len(grid.get("rows", [0]))
        # The questions of a group share a context, so a cache can serve all but the first.
        groups = math.ceil(questions / grid.get("per_context", questions))
        has_context = groups < questions
        for length in lengths:
            cases += contexts * questions
            usage += forecast.of_case(length, None, has_context=has_context) * (contexts * groups)
            usage += forecast.of_case(length, 0, has_context=has_context) * (contexts * (questions - groups))
    return Unbuilt(cases * limits.samples, usage * limits.samples)
