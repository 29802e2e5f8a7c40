"""The media. Each is one folder that implements `protocol.Medium`, and one line in `MEDIA`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hayrick._util.extras import require_extras
from hayrick._util.registry import Registry
from hayrick.errors import HayrickError
from hayrick.media.lengths import Scale
from hayrick.media.protocol import Medium
from hayrick.store.manifest import Manifest

if TYPE_CHECKING:
    from hayrick.media.rendering import Renderer
    from hayrick.recipe import Recipe
    from hayrick.store.reader import StoredSet

MEDIA = Registry[Medium](
    {
        "text": "hayrick.media.text.medium:MEDIUM",
        "video": "hayrick.media.video.medium:MEDIUM",
        "audio": "hayrick.media.audio.medium:MEDIUM",
        "audiovisual": "hayrick.media.audiovisual.medium:MEDIUM",
    }
)


def medium_of(manifest: Manifest) -> Medium:
    if manifest["modality"] not in MEDIA:
        raise HayrickError(f"this Hayrick has no medium {manifest['modality']!r}: upgrade Hayrick")
    return MEDIA[manifest["modality"]]


def scale_of(manifest: Manifest, longest: int = 0) -> Scale:
    return medium_of(manifest).scale(manifest["recipe"], longest)


def extras_to_build(recipe: "Recipe", supplied: Path | None) -> Sequence[str]:
    return MEDIA[recipe.modality].extras_to_build(recipe, supplied)


def renderer_of(stored: "StoredSet") -> "Renderer":
    medium = medium_of(stored.manifest)
    require_extras(*medium.extras)
    return medium.renderer(stored)
