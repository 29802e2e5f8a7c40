"""One of the sets that a command names: in a folder, yet to be built, or on the Hub."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from hayrick._util.workers import Workers
from hayrick.errors import located
from hayrick.media import extras_to_build, medium_of
from hayrick.media.lengths import Scale
from hayrick.media.protocol import Medium
from hayrick.recipe import loads_of, tasks_of
from hayrick.selection import Selection
from hayrick.store.manifest import Manifest, read_manifest

if TYPE_CHECKING:
    from hayrick.hub.download import PublishedSet, Wanted
    from hayrick.recipe import Recipe
    from hayrick.store.reader import StoredSet


class Member(ABC):
    """Wherever a `selection` is taken, None means that no case will be rendered."""

    is_built_in_parts = False
    """Whether a shorter selection is quicker to get, even for scoring."""

    def __init__(self, recipe: Mapping[str, Any], folder_name: str, variant: str = "") -> None:
        self.recipe = recipe
        """As a manifest records it, so that a set can be skipped before it is built or fetched."""
        self.name: str = recipe["name"]
        self.modality: str = recipe["modality"]
        usual = f"{self.name}-{recipe['version']}{variant}"
        # An older manifest does not say that its set is a twin or a shorter build, but its folder's name does.
        self.full_stem = re.sub(r"[^\w.-]|^\.", "-", folder_name if folder_name.startswith(usual) else usual)
        self.file_stem = re.sub(r"-max-(load-)?\d[\w.]*$", "", self.full_stem)
        """Of its predictions. A shorter build has the full set's ids, so it shares that set's file."""

    @property
    def medium(self) -> Medium:
        """Raises if a later Hayrick made the set, in a medium that this one lacks."""
        return medium_of(cast(Manifest, self.recipe))

    @property
    def scale(self) -> Scale:
        return self.medium.scale(self.recipe)

    @property
    def lengths(self) -> list[int]:
        """Empty for ledgers, which have `loads`."""
        return sorted({length for grid in self.recipe["grid"] for length in grid.get("lengths", ())})

    @property
    def loads(self) -> list[int]:
        return loads_of(self.recipe)

    @property
    def sizes(self) -> list[int]:
        return self.loads or self.lengths

    @property
    def tasks(self) -> set[str]:
        return {task for grid in self.recipe["grid"] for task in tasks_of(grid)}

    @property
    def asks_questions(self) -> bool:
        return self.tasks != {"nll"}

    @property
    def is_built_by_load(self) -> bool:
        return self.is_built_in_parts and bool(self.loads)

    def chosen_lengths(self, selection: Selection) -> list[int]:
        named = {self.scale.parse(length) for length in selection.lengths}
        named = named or {length for length in self.lengths if selection.may_name_length(length)}
        longest = self.scale.parse(selection.max_length) if selection.max_length else self.scale.limit
        return [length for length in self.lengths if length in named and length <= longest]

    def bytes_to_fetch(self, selection: Selection | None) -> int | None:
        """About how much `obtain` would download. None if that cannot be known beforehand."""
        return 0

    def needs_large_download(self, selection: Selection | None) -> bool:
        """Whether `obtain` would fetch hours of film or speech."""
        return False

    def extras_to_obtain(self, selection: Selection | None) -> Sequence[str]:
        return ()

    @abstractmethod
    def obtain(self, selection: Selection | None, workers: Workers) -> Path:
        """The set's folder, with all that the selection needs."""

    def open(self, selection: Selection | None, workers: Workers) -> StoredSet:
        from hayrick.store.reader import StoredSet  # `hayrick info` starts without pyarrow

        return StoredSet(self.obtain(selection, workers))


class FolderMember(Member):
    def __init__(self, folder: Path) -> None:
        manifest = read_manifest(folder)
        super().__init__(manifest["recipe"], folder.resolve().name, manifest.get("variant", ""))
        self._folder = folder

    def obtain(self, selection: Selection | None, workers: Workers) -> Path:
        return self._folder


class OpenedMember(Member):
    """It stays as it was when a program opened it, though its source or the working directory changes."""

    def __init__(self, member: Member, stored: StoredSet) -> None:
        super().__init__(stored.manifest["recipe"], member.full_stem)
        self.file_stem, self._stored = member.file_stem, stored

    def obtain(self, selection: Selection | None, workers: Workers) -> Path:
        return self._stored.folder

    def open(self, selection: Selection | None, workers: Workers) -> StoredSet:
        return self._stored


class RecipeMember(Member):
    """Built in the cache. Of a large source, only the start that the selection needs is fetched."""

    def __init__(self, recipe: Recipe, supplied: Path | None) -> None:
        from hayrick.sources.source import named_pin

        super().__init__(recipe.resolved(), recipe.folder_name)
        self._recipe, self._supplied = recipe, supplied
        with located(recipe.path):
            pin = named_pin(recipe)
        self.is_built_in_parts = bool((pin and pin.dataset) or self.loads)

    def bytes_to_fetch(self, selection: Selection | None) -> int | None:
        from hayrick.builder.estimate import estimate

        if self._built_before(selection):
            return 0
        return estimate(self._needed(selection), self._supplied).download_bytes

    def needs_large_download(self, selection: Selection | None) -> bool:
        is_large = self.is_built_in_parts and not self.loads
        return is_large and not self._supplied and not self._built_before(selection)

    def extras_to_obtain(self, selection: Selection | None) -> Sequence[str]:
        return () if self._built_before(selection) else extras_to_build(self._recipe, self._supplied)

    def obtain(self, selection: Selection | None, workers: Workers) -> Path:
        from hayrick.builder.build import build

        return (
            self._built_before(selection)
            or build(self._needed(selection), None, self._supplied, workers).folder
        )

    def _needed(self, selection: Selection | None) -> Recipe:
        return self._up_to(self._size_needed(selection))

    def _size_needed(self, selection: Selection | None) -> int:
        if selection and self.loads:
            return selection.highest_load(self.loads)
        chosen = self.chosen_lengths(selection) if selection else []
        return chosen[-1] if chosen and self.is_built_in_parts else self.sizes[-1]

    def _up_to(self, size: int) -> Recipe:
        from hayrick.builder.suites import Variant

        if size == self.sizes[-1]:
            return self._recipe
        variant = Variant(max_load=size) if self.loads else Variant(max_length=str(size))
        return variant.apply(self._recipe)

    def _built_before(self, selection: Selection | None) -> Path | None:
        """The largest build that will do, since predictions may hold any of its ids."""
        from hayrick.builder.build import cached_build

        if not self.is_built_in_parts or self._supplied:
            return None
        if self.loads and not self.recipe.get("tokenizer_sha256"):
            return None  # only a build can tell whether the tokenizer has changed
        least = self._size_needed(selection) if selection or self.loads else 0
        builds = (cached_build(self._up_to(size)) for size in reversed(self.sizes) if size >= least)
        return next(filter(None, builds), None)


class HubMember(Member):
    LARGE_BYTES = 1_000_000_000

    def __init__(self, published: PublishedSet, sources: Mapping[str | None, Path]) -> None:
        super().__init__(published.manifest["recipe"], published.folder_name)
        self.published, self._sources = published, sources

    def bytes_to_fetch(self, selection: Selection | None) -> int:
        return self.published.bytes_to_fetch(self.wanted(selection))

    def needs_large_download(self, selection: Selection | None) -> bool:
        return self.bytes_to_fetch(selection) > self.LARGE_BYTES

    def extras_to_obtain(self, selection: Selection | None) -> Sequence[str]:
        """A withheld haystack is built here."""
        return self.medium.extras if selection and "absent" in self.published.manifest else ()

    def obtain(self, selection: Selection | None, workers: Workers) -> Path:
        return self.open(selection, workers).folder

    def open(self, selection: Selection | None, workers: Workers) -> StoredSet:
        """It knows which files the download has checked, and does not hash them again."""
        return self.published.download(None, self.wanted(selection), workers)

    def wanted(self, selection: Selection | None) -> Wanted:
        from hayrick.hub.download import Wanted

        return Wanted(selection, self._sources)
