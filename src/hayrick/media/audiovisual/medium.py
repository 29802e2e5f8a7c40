"""What the rest of Hayrick asks of frames with sound, and the keys that their recipes take."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hayrick.errors import HayrickError
from hayrick.media.audio import SECONDS
from hayrick.media.audio.medium import MEDIUM as AUDIO
from hayrick.media.audiovisual import USUALLY_GIVEN
from hayrick.media.lengths import Scale
from hayrick.media.protocol import Medium
from hayrick.media.video.medium import MEDIUM as VIDEO
from hayrick.recipe import Options, Recipe, RecipeKey, choice_reader
from hayrick.store.manifest import Manifest, Storage

if TYPE_CHECKING:
    from hayrick._util.workers import Workers
    from hayrick.case import CaseRecord
    from hayrick.media.haystack import Prepared
    from hayrick.media.layout import LayoutEngine
    from hayrick.media.rendering import Renderer, RequestLimits
    from hayrick.sources.source import Source
    from hayrick.store.reader import StoredSet

_FRAMES_AND_SOUND = {
    "Gemini": ("Gemini", "Gemini"),
    "Gemini, low resolution": ("Gemini, low resolution", "Gemini"),
    "Gemini 3, as video": ("Gemini 3, as video", "Gemini"),
    "Gemini 3, as video, low resolution": ("Gemini 3, as video, low resolution", "Gemini"),
    "Qwen2.5-Omni, as images": ("Qwen2.5-VL, as images", "Qwen2.5-Omni"),
    "Qwen2.5-Omni, as video": ("Qwen2.5-VL, as video", "Qwen2.5-Omni"),
}
"""For each family that takes both: its names among video's token rates and among audio's."""


def _read_fps(value: object, key: str) -> Fraction:
    if VIDEO.recipe_keys["fps"].read(value, key) != 1:
        raise HayrickError("an audiovisual set has one frame for each second of sound: remove 'fps'")
    return Fraction(1)


_RECIPE_KEYS = {
    **{name: key for name, key in VIDEO.recipe_keys.items() if name != "show_as"},
    "fps": replace(VIDEO.recipe_keys["fps"], read=_read_fps),
    "clips": AUDIO.recipe_keys["clips"],
    "given": RecipeKey(choice_reader("shown", "spoken", "both")),
}


class AudiovisualMedium(Medium):
    name = "audiovisual"
    extras = (*VIDEO.extras, *AUDIO.extras)
    has_frames = has_sound = True
    recipe_keys = _RECIPE_KEYS
    source_kind = VIDEO.source_kind
    storage = Storage(AUDIO.storage.unit, shard_rows=1024, group_rows=16)
    stored_case_bytes = VIDEO.stored_case_bytes + AUDIO.stored_case_bytes
    check_job_length = AUDIO.check_job_length
    ledger_source = VIDEO.ledger_source
    loader_fault = "samples fewer frames than the case has, or leaves out or cuts its sound,"

    def scale(self, options: Options, longest: int = 0) -> Scale:
        """A position is in samples."""
        return replace(SECONDS, modality=self.name)

    def check_grid(self, grid: Mapping[str, Any], task: str, options: Options) -> None:
        VIDEO.check_grid(grid, task, options)
        if "loads" in grid and options["given"]:
            raise HayrickError("a ledger has one name pictured and the other spoken: remove 'given'")

    def prepare(self, recipe: Recipe, source: Source, cache: Path, workers: Workers) -> Prepared:
        from hayrick.media.audiovisual.prepare import prepare

        return prepare(recipe, source, cache, workers)

    def layout_engine(self, recipe: Recipe) -> LayoutEngine:
        from hayrick.media.audiovisual.place import AudiovisualLayoutEngine

        return AudiovisualLayoutEngine(recipe)

    def library_versions(self) -> dict[str, str]:
        return VIDEO.library_versions() | AUDIO.library_versions()

    def renderer(self, stored: StoredSet) -> Renderer:
        from hayrick.media.audiovisual.render import AudiovisualRenderer

        return AudiovisualRenderer(stored)

    def checker(self, stored: StoredSet) -> Callable[[CaseRecord], None]:
        from hayrick.media.audiovisual.check import AudiovisualChecker

        return AudiovisualChecker(stored)

    def estimate_seconds(self, files: Sequence[Path]) -> float:
        return VIDEO.estimate_seconds(files)

    def estimate_haystack_bytes(self, recipe: Recipe, source_bytes: int, seconds: float) -> float:
        return sum(each.estimate_haystack_bytes(recipe, source_bytes, seconds) for each in (VIDEO, AUDIO))

    def token_rates(self, options: Options) -> dict[str, float]:
        seen, heard = VIDEO.token_rates(options), AUDIO.token_rates(options)
        return {family: seen[frame] + heard[sound] for family, (frame, sound) in _FRAMES_AND_SOUND.items()}

    def service_refusal(self, limits: RequestLimits) -> str | None:
        return VIDEO.service_refusal(limits) or AUDIO.service_refusal(limits)

    def facts(self, manifest: Manifest) -> list[tuple[str, str]]:
        facts = [*VIDEO.facts(manifest), *AUDIO.facts(manifest)]
        if manifest["haystack"]["size"]:
            given = manifest["recipe"].get("given", USUALLY_GIVEN)
            facts.append(("needles", "shown and spoken" if given == "both" else given))
        return facts


MEDIUM = AudiovisualMedium()
