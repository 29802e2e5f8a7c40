"""BM25 over the sentences of a text."""

import math
import re
from collections import defaultdict

import numpy as np

SATURATION, LENGTH_WEIGHT = 1.5, 0.75  # k1 and b


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


class Bm25:
    def __init__(self, text: str) -> None:
        self._sentences = [sentence for sentence in re.split(r"\n|(?<=[.!?]) ", text) if sentence.strip()]
        self._mentions: dict[str, list[int]] = defaultdict(list)
        lengths = []
        for number, sentence in enumerate(self._sentences):
            words = words_of(sentence)
            lengths.append(len(words))
            for word in words:
                self._mentions[word].append(number)
        self._damping = SATURATION * (
            1 - LENGTH_WEIGHT + LENGTH_WEIGHT * np.array(lengths) / np.mean(lengths)
        )
        self._weights: dict[str, np.ndarray] = {}

    def top(self, query: str, count: int) -> list[str]:
        """The best sentences, in the text's order."""
        scores = np.zeros(len(self._sentences))
        for word in words_of(query):
            if word in self._mentions:
                scores += self._weight(word)
        best = np.argsort(-scores, kind="stable")[:count]
        return [self._sentences[number] for number in sorted(best)]

    def _weight(self, word: str) -> np.ndarray:
        if word not in self._weights:
            counts = np.bincount(self._mentions[word], minlength=len(self._sentences))
            holders = np.count_nonzero(counts)
            rarity = math.log(1 + (len(counts) - holders + 0.5) / (holders + 0.5))
            self._weights[word] = rarity * counts * (SATURATION + 1) / (counts + self._damping)
        return self._weights[word]
