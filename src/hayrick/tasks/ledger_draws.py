"""Random choices for a ledger, as arrays. They come from SHAKE alone, so no version of NumPy changes them."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hayrick._util.hashing import hash_data

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Draws:
    """Each choice follows from the seed and its purpose alone."""

    seed: str

    def within(self, *purpose: object) -> "Draws":
        return Draws(hash_data(self.seed, *purpose))

    def integers(self, count: int, bound: int, *purpose: object) -> Integers:
        return self._bits(count, *purpose) % bound

    def below(self, bound: int, *purpose: object) -> int:
        return int(self.integers(1, bound, *purpose)[0])

    def choice(self, options: Integers, *purpose: object) -> int:
        return int(options[self.below(len(options), *purpose)])

    def permutation(self, count: int, *purpose: object) -> Integers:
        # The index fills the low bits, so no two keys tie and every way of sorting agrees.
        width = count.bit_length()
        keys = self._bits(count, *purpose) >> width << width | np.arange(count)
        return np.sort(keys) & ((1 << width) - 1)

    def distinct(self, count: int, bound: int, *purpose: object) -> Integers:
        """Different numbers under `bound`. Shuffling them all would be wasteful where few are wanted."""
        if count * 8 < bound:
            drawn = self.integers(2 * count + 8, bound, *purpose)
            firsts = np.sort(np.unique(drawn, return_index=True)[1])
            if len(firsts) >= count:
                return drawn[firsts[:count]]
        return self.permutation(bound, *purpose)[:count]

    def shuffled(self, items: Integers, *purpose: object) -> Integers:
        return items[self.permutation(len(items), *purpose)]

    def _bits(self, count: int, *purpose: object) -> Integers:
        stream = hashlib.shake_128(hash_data(self.seed, *purpose).encode()).digest(8 * count)
        return np.asarray(np.frombuffer(stream, dtype="<u8") >> 1, dtype=np.int64)
