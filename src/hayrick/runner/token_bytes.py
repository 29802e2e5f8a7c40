"""How many bytes of a text some tokens cover, for bits per byte."""

import re
from collections.abc import Sequence

# Byte-level BPE spells a printable byte as itself, and the others as the characters from U+0100 on.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTES = {chr(byte): bytes([byte]) for byte in _PRINTABLE}
_BYTES |= {chr(256 + n): bytes([byte]) for n, byte in enumerate(sorted(set(range(256)) - set(_PRINTABLE)))}


def covered_bytes(text: str, pieces: Sequence[str], *, skip_first: bool, whole: bool) -> int | None:
    """For the pieces that start `text`, or are the `whole` of it. None unless they spell it exactly.

    Offsets would not do: a token may split a character.
    """
    data = text.encode()
    for spell in (_byte_level, _sentencepiece):
        spelled = {piece: spell(piece) for piece in set(pieces)}
        joined = b"".join(spelled[piece] for piece in pieces)
        for added in (b"", b" "):  # some tokenizers put a space before the text
            if pieces and (added + data == joined if whole else (added + data).startswith(joined)):
                unscored = len(spelled[pieces[0]]) if skip_first else 0
                return len(joined) - max(len(added), unscored)
    return None


def _byte_level(piece: str) -> bytes:
    return b"".join(map(_BYTES.__getitem__, piece)) if _BYTES.keys() >= set(piece) else piece.encode()


def _sentencepiece(piece: str) -> bytes:
    if byte := re.fullmatch(r"<0x([0-9A-F]{2})>", piece):
        return bytes.fromhex(byte[1])
    return piece.replace("▁", " ").encode()
