"""Audio haystacks, measured in seconds."""

from fractions import Fraction

from hayrick.media.lengths import ROUND_SECONDS, Scale, duration
from hayrick.sources.listing import FILM_SUFFIXES, TAR_SUFFIXES, SourceKind

SAMPLE_RATE = 16_000
UNIT_GAIN = 4096
"""The gain of a needle that is left at its own level."""

_SOUND_SUFFIXES = (
    *(".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".m4b"),
    *(".aac", ".aif", ".aiff", ".wma", ".mka", ".caf", ".amr"),
)
RECORDINGS = SourceKind(
    "audio", (*_SOUND_SUFFIXES, *FILM_SUFFIXES, *TAR_SUFFIXES, ".parquet"), column="audio", by_language=True
)


class DurationScale(Scale):
    label_steps = (("h", Fraction(1, 2), 3600), ("min", Fraction(1), 60), ("s", Fraction(1), 1))
    positions_per_unit = SAMPLE_RATE

    @property
    def heading(self) -> str:
        return "length"

    def with_unit(self, labels: str) -> str:
        return labels

    def in_words(self, length: int) -> str:
        return duration(Fraction(length))

    def axis_title(self, quantity: str) -> str:
        return f"{quantity} (time)"

    def round_lengths(self) -> list[int]:
        return ROUND_SECONDS


SECONDS = DurationScale("audio", "seconds", 1_000 * 3600, '90 (seconds), "12min" or "10.5h"', Fraction(1))
