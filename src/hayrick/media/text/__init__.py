"""Text haystacks, measured in tokens."""

from fractions import Fraction
from types import MappingProxyType

from hayrick.media.lengths import Scale

PLAIN_PROMPT = "<context>\n{context}\n</context>\n\n{question}"


class TokenScale(Scale):
    multiples = MappingProxyType(
        {**Scale.multiples, "m": 10**6, "mi": 2**20, "g": 10**9, "b": 10**9, "gi": 2**30}
    )
    label_steps = (
        ("M", Fraction(1, 2), 10**6),
        ("Mi", Fraction(1), 2**20),
        ("K", Fraction(1), 10**3),
        ("Ki", Fraction(1), 2**10),
    )


TOKENS = TokenScale("text", "tokens", limit=10**9, examples='1000, "128K", "128Ki" or "10M"')
