"""Lengths as people write and read them, in a medium's own unit."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar

from hayrick.errors import HayrickError

ROUND_COUNTS = [digit * 10**power for power in range(10) for digit in (1, 2, 5)]
ROUND_SECONDS = [n * unit for unit in (1, 60) for n in (1, 2, 5, 10, 30)] + [3600 * n for n in ROUND_COUNTS]

_LONGEST_SPELLING = 100
_NUMBER = r"(?:[1-9]\d{0,2}(?:,\d{3})+|\d[\d_]*)(?:\.\d+)?"
_SECONDS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600),
}


@dataclass(frozen=True)
class Scale:
    """A plain count. A medium's subclass adds its own suffixes and labels."""

    modality: str
    unit: str
    limit: int
    examples: str
    units_per_second: Fraction | None = None
    """Set where a length may be written as a duration."""

    # No "m": beside durations it could be minutes or millions.
    multiples: ClassVar[Mapping[str, int]] = {"": 1, "k": 10**3, "ki": 2**10}
    label_steps: ClassVar[Sequence[tuple[str, Fraction, int]]] = ()
    """Each suffix, the finest part of it that a label may show, and its size."""
    positions_per_unit: ClassVar[int] = 1

    def parse(self, written: object) -> int:
        text = re.sub(r"\s", "", str(written)).lower()
        if len(text) > _LONGEST_SPELLING:
            raise HayrickError(f"length {text[:20]}… is past the limit of {self.limit:,} {self.unit}")
        amount = self._count(text)
        if amount is None and self.units_per_second and (seconds := _seconds(text)) is not None:
            amount = seconds * self.units_per_second
        if amount is None or amount <= 0:
            raise HayrickError(
                f"{written!r} is not a length of {self.modality}: write it like {self.examples}"
            )
        if amount > self.limit:
            raise HayrickError(f"length {written!r} is past the limit of {self.limit:,} {self.unit}")
        if amount.denominator != 1:
            raise HayrickError(
                f"length {written!r} is {float(amount):g} {self.unit}: give a whole number of {self.unit}"
            )
        return int(amount)

    def label(self, length: int) -> str:
        """A short label that `parse` reads back as the same length."""
        for suffix, finest, size in self.label_steps:
            if length >= size and length % (finest * size) == 0:
                return f"{length / size:.10g}{suffix}"
        return str(length)

    def with_unit(self, labels: str) -> str:
        return f"{labels} {self.unit}"

    @property
    def heading(self) -> str:
        """For a column of labels."""
        return self.unit

    def in_words(self, length: int) -> str:
        return f"{length:,} {self.unit}"

    def tick_lines(self, length: int) -> list[str]:
        """The label of a length on a figure's axis."""
        return [self.label(length)]

    def axis_title(self, quantity: str) -> str:
        return f"{quantity} ({self.unit})"

    def round_lengths(self) -> list[int]:
        """Rising lengths that make good ticks."""
        return ROUND_COUNTS

    def _count(self, text: str) -> Fraction | None:
        match = re.fullmatch(rf"({_NUMBER})([a-z]*?)(?:{self.unit}?)?", text)
        if not match or match[2] not in self.multiples:
            return None
        return _number(match[1]) * self.multiples[match[2]]


def parse_depth(written: object) -> float:
    text = str(written).strip().removesuffix("%").strip()
    if not re.fullmatch(r"\d+(\.\d*)?|\.\d+", text) or float(text) > 100:
        raise HayrickError(f"depth {written!r} is not a percent from 0 to 100")
    return round(float(text), 4)


def source_window(length: int, per_hour: int) -> int:
    """How much of a timed source a context may lie in, so that a short build needs only the source's start."""
    return max(-(-5 * length // 4), 2 * per_hour)


def duration(seconds: Fraction) -> str:
    if seconds < 60:
        return f"{float(seconds):.3g}s"
    whole = round(seconds)
    parts = [(whole // 3600, "h"), (whole // 60 % 60, "min"), (whole % 60, "s")]
    return " ".join(f"{count}{unit}" for count, unit in parts if count)


def _number(text: str) -> Fraction:
    return Fraction(re.sub("[,_]", "", text))


def _seconds(text: str) -> Fraction | None:
    if clock := re.fullmatch(r"(\d+):([0-5]\d):([0-5]\d)", text):
        return Fraction(int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3]))
    parts = re.findall(rf"({_NUMBER})([a-z]+)", text)
    if "".join(map("".join, parts)) != text or any(unit not in _SECONDS for _, unit in parts):
        return None
    return sum((_number(number) * _SECONDS[unit] for number, unit in parts), Fraction())
