"""Whether a text already holds a value, which could then not be an answer."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from hayrick._util.cache import cached
from hayrick.media.text.index import TextLoop
from hayrick.media.vocabulary import NUMBERS

_DIGITS = 7
# Grouped digits count too, since strict scoring accepts them.
_LONG_NUMBER = re.compile(rb"[0-9](?:[, ]?[0-9]){6,}")


def value_finder(loop: TextLoop, content_sha256: str, cache_folder: Path) -> Callable[[str], bool]:
    has_number = _numbers_in(loop, content_sha256, cache_folder)

    @cache
    def has_phrase(phrase: str) -> bool:
        blocks = loop.blocks(overlap=4 * len(phrase))
        return any(phrase in block.decode(errors="ignore").casefold() for block in blocks)

    def holds(value: str) -> bool:
        seven_digits = len(value) == _DIGITS and value.isascii() and value.isdigit()
        return has_number(int(value)) if seven_digits else has_phrase(value.casefold())

    return holds


def _numbers_in(loop: TextLoop, content_sha256: str, cache: Path) -> Callable[[int], bool]:
    def make(folder: Path) -> dict[str, Any]:
        found = np.zeros(NUMBERS.stop // 8, np.uint8)
        for block in loop.blocks(overlap=2 * _DIGITS):
            if runs := b"-".join(_LONG_NUMBER.findall(block)).translate(None, b", "):
                digits = np.frombuffer(runs, np.uint8).astype(np.int64) - ord("0")
                digits[digits < 0] = -NUMBERS.stop  # a window across two runs comes out negative
                numbers = np.convolve(digits, 10 ** np.arange(_DIGITS), "valid")
                numbers = numbers[numbers >= 0]
                np.bitwise_or.at(found, numbers // 8, (1 << numbers % 8).astype(np.uint8))
        found.tofile(folder / "bits")
        return {}

    bits = (cached(cache, "numbers", content_sha256, make).folder / "bits").read_bytes()
    return lambda number: bool(bits[number // 8] >> number % 8 & 1)
