"""Tokens, and what they cost."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

from hayrick.errors import HayrickError
from hayrick.media import medium_of
from hayrick.store.manifest import Manifest

CACHE_WRITE_RATE = 1.25  # of the price of input, where a service charges for writing its cache


def token_rates(manifest: Manifest) -> list[float]:
    """The tokens that a unit of the set's length costs each family of models."""
    return list(medium_of(manifest).token_rates(manifest["recipe"]).values()) or [1]


@dataclass(frozen=True)
class Tokens:
    """These add up, over cases and over sets."""

    sent: int = 0
    read: int = 0
    """Those of `sent` that no cache served."""
    cache_writes: int = 0
    """Those of `read` that cost extra, as they were written to the cache."""
    output: int = 0

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(
            self.sent + other.sent,
            self.read + other.read,
            self.cache_writes + other.cache_writes,
            self.output + other.output,
        )

    def __mul__(self, times: int) -> "Tokens":
        return Tokens(self.sent * times, self.read * times, self.cache_writes * times, self.output * times)

    @property
    def cached(self) -> int:
        return self.sent - self.read


@dataclass(frozen=True)
class Estimate:
    """The two ends of what some cases may come to."""

    least: Tokens = Tokens()
    most: Tokens = Tokens()

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.least + other.least, self.most + other.most)

    def __mul__(self, times: int) -> "Estimate":
        return Estimate(self.least * times, self.most * times)

    @classmethod
    def exactly(cls, tokens: Tokens) -> Self:
        return cls(tokens, tokens)


class Price(NamedTuple):
    """For a million tokens."""

    input: float
    cached: float
    output: float

    @classmethod
    def parse(cls, written: str) -> Self:
        try:
            figures = [float(figure.strip().removeprefix("$")) for figure in written.split(",")]
        except ValueError:
            figures = []
        if len(figures) != 3 or not all(0 <= figure < math.inf for figure in figures):
            raise HayrickError(
                f"--price takes IN,CACHED,OUT for a million tokens, such as 3,0.3,15, not {written!r}"
            )
        return cls(*figures)

    def of_input(self, tokens: Tokens) -> float:
        read = tokens.read + (CACHE_WRITE_RATE - 1) * tokens.cache_writes
        return (read * self.input + tokens.cached * self.cached) / 1e6

    def of_output(self, tokens: Tokens) -> float:
        return tokens.output * self.output / 1e6

    def of(self, tokens: Tokens) -> float:
        return self.of_input(tokens) + self.of_output(tokens)
