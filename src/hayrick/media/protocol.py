"""What the rest of Hayrick may ask of a medium.

A medium's `medium.py` imports nothing heavy, since every command loads it. Its methods import the modules that
prepare, place, render and check when they are called.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from hayrick.errors import HayrickError
from hayrick.recipe import QUESTIONS, SCENE
from hayrick.sources.listing import HUB_PREFIX
from hayrick.store.manifest import Manifest, Storage

if TYPE_CHECKING:
    from hayrick._util.workers import Workers
    from hayrick.case import CaseRecord
    from hayrick.media.haystack import Prepared
    from hayrick.media.layout import LayoutEngine
    from hayrick.media.lengths import Scale
    from hayrick.media.rendering import Renderer, RequestLimits
    from hayrick.recipe import Options, Recipe, RecipeKey
    from hayrick.sources.listing import SourceKind
    from hayrick.sources.source import Source
    from hayrick.store.reader import StoredSet

LOADER_ADVICE = """\
A loader that samples fewer frames, or cuts audio at 30 seconds, drops the needle. Report such a case as
`{"id": ..., "status": "too_long"}`, not as a miss.
"""


class Medium(Protocol):
    """Subclass this to get the defaults."""

    name: str
    extras: tuple[str, ...] = ()
    """Those that building or rendering it needs."""

    # Recipes

    recipe_keys: Mapping[str, RecipeKey]
    takes_questions: bool = False
    """Whether it can hide a user's own sentences."""

    def scale(self, options: Options, longest: int = 0) -> Scale:
        """How lengths are written and shown. Labels may depend on the `longest` one to be shown."""

    def check_grid(self, grid: Mapping[str, Any], task: str, options: Options) -> None:
        """Raise if this medium cannot build the grid, which has its defaults filled in."""
        if "per_document" in grid:
            raise HayrickError(f"task {task!r} is for text only")
        if task == QUESTIONS and not self.takes_questions:
            raise HayrickError(f"your own questions can be hidden only in text, not in {self.name}")
        if options.get("loop") is not None and task != SCENE:
            raise HayrickError(f"'loop' is only for scenes, as task {task!r} always may: remove it")

    def with_tokenizer(self, options: Options, tokenizer: str) -> Options | None:
        """The options for counting lengths with another tokenizer, or None if lengths are not tokens."""
        return None

    def recipe_to_rebuild(self, manifest: Manifest) -> dict[str, Any]:
        """A set's recipe, pinned to what the set was built with."""
        recipe = dict(manifest["recipe"])
        if recipe.get("source", "").startswith(HUB_PREFIX) and manifest["source"]["revision"]:
            recipe["revision"] = manifest["source"]["revision"]
        return recipe

    # Building

    source_kind: SourceKind
    storage: Storage
    ledger_source: str | None = None
    """The named source that its ledgers are made of, if they are not all Hayrick's own work."""
    own_needle_prompt: str | None = None
    """The prompt for a recipe's own needle, where the paper's prompt speaks of the paper's needle."""
    identified_by_source_bytes: bool = True
    """Whether a haystack's hash is that of its source's files, and so is known before preparing."""

    def extras_to_build(self, recipe: Recipe, supplied: Path | None) -> Sequence[str]:
        """As far as is known before anything is fetched."""
        return self.extras

    def oldest_format(self, recipe: Recipe) -> int:
        """The oldest format whose readers render this recipe's pieces rightly."""
        return 1

    def prepare(self, recipe: Recipe, source: Source, cache: Path, workers: Workers) -> Prepared: ...

    def layout_engine(self, recipe: Recipe) -> LayoutEngine: ...

    def library_versions(self) -> dict[str, str]:
        """Of the libraries that shape this medium's content."""
        return {}

    # Reading

    has_plain_prompt: bool = False
    """Whether a case is one string."""
    has_frames: bool = False
    has_sound: bool = False

    def renderer(self, stored: StoredSet) -> Renderer: ...

    def checker(self, stored: StoredSet) -> Callable[[CaseRecord], None]:
        """Renders a case and measures it afresh. It raises if anything is not as recorded."""

    # Costs

    stored_case_bytes: int = 1_000
    quick_check_length: int = 600
    """Cases up to this length are cheap enough to check in every build."""
    check_job_length: int = 20_000
    """The total length of the cases that one job checks."""
    least_tokens_per_unit: float = 2
    """A server that counts fewer has not read the whole case."""

    def estimate_seconds(self, files: Sequence[Path]) -> float:
        """How long a source plays, without decoding it."""
        return 0

    def estimate_haystack_bytes(self, recipe: Recipe, source_bytes: int, seconds: float) -> float:
        return source_bytes

    def token_rates(self, options: Options) -> dict[str, float]:
        """Estimated tokens for a unit of length, by model family. Empty when lengths are tokens."""
        return {}

    def service_refusal(self, limits: RequestLimits) -> str | None:
        """Why a service can take no case of this medium, however short."""
        return None

    def token_counts(
        self,
        folder: Path,
        manifest: Manifest,
        lengths: Sequence[int],
        tokenizer: str | None,
        workers: Workers,
    ) -> dict[str, list[int]]:
        """For each model family or tokenizer, its tokens at each length."""
        if tokenizer:
            raise HayrickError("--tokenizer is for text sets: this set's estimates are by model family")
        rates = self.token_rates(manifest["recipe"])
        return {family: [round(rate * length) for length in lengths] for family, rate in rates.items()}

    # Messages

    token_counts_title: str = "Estimated tokens a case"
    length_heading: str = "length"
    few_tokens_cause: str = "the prompt was cut"
    loader_fault: str | None = None
    """Completes "a loader that … drops the needle"."""

    def facts(self, manifest: Manifest) -> list[tuple[str, str]]:
        """Further labelled lines for `hayrick info`."""
        return []

    def card_usage(self, manifest: Manifest, tables: Sequence[str]) -> list[str]:
        """Markdown for the dataset card, on using the tables that are published."""
        return [LOADER_ADVICE] if self.loader_fault else []
