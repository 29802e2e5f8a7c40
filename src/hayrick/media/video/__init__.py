"""Video haystacks, measured in frames."""

import math
from fractions import Fraction

from hayrick.media.lengths import source_window
from hayrick.recipe import Options
from hayrick.sources.listing import FILM_SUFFIXES, SourceKind

FILMS = SourceKind("video", FILM_SUFFIXES, column="video")
PICTURE_SOURCE = "twemoji"
MAX_FRAMES = 1_000_000


def frame_window(length: int, options: Options) -> int:
    """A shared context of this length lies within so many of the source's first frames."""
    return source_window(length, math.ceil(3600 * Fraction(options["fps"])))
