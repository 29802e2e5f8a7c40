"""Reading a ledger from its frames and its samples. The models need torch and transformers.

A reader knows the list of words and what the prompt says of a statement's form. It is given neither the bank of
pictures and clips nor the layout. A model is asked only about a picture or a sound that the reader has not met before.
"""

import io
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fairness import wav2vec, whisper
from fairness.memo import remembered
from hayrick import Case
from hayrick.media.audio import SAMPLE_RATE
from hayrick.tasks.ledger_payments import ledger_words

PICTURE_MODEL = "google/siglip-base-patch16-224"
VERB = "pays"

_IS_CARD = [255 * (grey > 190) for grey in range(256)]
_THUMBNAIL = 8
_JPEG_NOISE = 4
"""The root mean square, in levels out of 255, by which two thumbnails of one picture may differ."""

# In samples
_BLOCK = SAMPLE_RATE // 40
_PAUSE = SAMPLE_RATE // 4
_PADDING = SAMPLE_RATE // 5

_WORST_SPELLING = 5
"""In nats. If wav2vec 2.0 finds every word less likely than this, Whisper's odds are added to its own."""

Pair = tuple[str, str]
Samples = NDArray[np.int16]


class Phrase(NamedTuple):
    start: int
    """In samples."""
    words: list[str]


class Viewer:
    """JPEG seldom gives the same pixels twice, so pictures count as the same if their thumbnails nearly agree."""

    def __init__(self, name_picture: Callable[[Image.Image], str]) -> None:
        self._name_picture = name_picture
        self._thumbnails = np.empty((0, 3 * _THUMBNAIL**2), np.float32)
        self._words: list[str] = []

    @property
    def asked(self) -> int:
        return len(self._words)

    def names(self, jpeg: bytes) -> Pair:
        """In the left half and in the right half. A half without a card has an empty name."""
        frame = Image.open(io.BytesIO(jpeg))
        cards, middle = frame.convert("L").point(_IS_CARD), frame.width // 2
        names = []
        for start in (0, middle):
            if box := cards.crop((start, 0, start + middle, frame.height)).getbbox():
                left, top, right, bottom = box
                names.append(self._name(frame.crop((start + left, top, start + right, bottom))))
            else:
                names.append("")
        return names[0], names[1]

    def _name(self, card: Image.Image) -> str:
        side = card.height
        lefts = np.linspace(0, card.width - side, round(card.width / side), dtype=int)
        return " ".join(self._word(card.crop((left, 0, left + side, side))) for left in lefts)

    def _word(self, picture: Image.Image) -> str:
        thumbnail = np.asarray(
            picture.resize((_THUMBNAIL,) * 2, Image.Resampling.BILINEAR), np.float32
        ).ravel()
        differences = self._thumbnails - thumbnail
        errors = np.einsum("ij,ij->i", differences, differences) / thumbnail.size
        if self._words and errors.min() <= _JPEG_NOISE**2:
            return self._words[errors.argmin()]
        self._thumbnails = np.vstack([self._thumbnails, thumbnail])
        self._words.append(self._name_picture(picture))
        return self._words[-1]


class Listener:
    """Cuts sound into words where it is silent. Words count as the same if all their samples are equal."""

    def __init__(self, name_sound: Callable[[bytes], str]) -> None:
        self._word = cache(name_sound)

    @property
    def asked(self) -> int:
        return self._word.cache_info().currsize

    def phrases(self, chunks: Iterable[Samples]) -> list[Phrase]:
        """A pause ends each."""
        phrases, last_end = [], -_PAUSE
        for start, sound in _between_silences(chunks):
            if start - last_end >= _PAUSE:
                phrases.append(Phrase(start, []))
            phrases[-1].words.append(self._word(sound.tobytes()))
            last_end = start + len(sound)
        return phrases


def seen_pairs(case: Case, viewer: Viewer) -> list[Pair]:
    return [viewer.names(jpeg) for _, jpeg in case.frames()]


def heard_pairs(case: Case, listener: Listener) -> list[Pair]:
    parts = (" ".join(phrase.words).partition(f" {VERB} ") for phrase in listener.phrases(case.samples()))
    return [(payer, payee) for payer, _, payee in parts]


def joined_pairs(case: Case, viewer: Viewer, listener: Listener) -> list[Pair]:
    """A spoken name fills the empty half of the frame that is on screen as it begins."""
    spoken = {start // SAMPLE_RATE: " ".join(words) for start, words in listener.phrases(case.samples())}
    pairs = []
    for second, (_, jpeg) in enumerate(case.frames()):
        if name := spoken.get(second):
            left, right = viewer.names(jpeg)
            pairs.append((left or name, right or name))
    return pairs


def model_viewer(memory: Path) -> Viewer:
    def name_picture(picture: Image.Image) -> str:
        return remembered(memory, [picture.tobytes()], lambda _: [_likeliest_caption(picture)])[0]

    return Viewer(name_picture)


def model_listener(memory: Path) -> Listener:
    def name_sound(sound: bytes) -> str:
        return remembered(memory, [sound], lambda _: [_likeliest_word(np.frombuffer(sound, np.int16))])[0]

    return Listener(name_sound)


def _between_silences(chunks: Iterable[Samples]) -> Iterator[tuple[int, Samples]]:
    """Each stretch of sound, with the sample at which it starts. A stretch may span chunks."""
    rest, offset = np.empty(0, np.int16), 0
    for chunk in chain(chunks, [np.zeros(2 * _BLOCK, np.int16)]):
        sound = np.concatenate([rest, chunk])
        done = len(sound) // _BLOCK * _BLOCK
        has_sound = (sound[:done] != 0).reshape(-1, _BLOCK).any(axis=1)
        edges = (_BLOCK * np.flatnonzero(np.diff(has_sound, prepend=False))).tolist()
        if len(edges) % 2:
            done = edges.pop()
        for low, high in zip(edges[::2], edges[1::2], strict=True):
            start = low + int((sound[low : low + _BLOCK] != 0).argmax())
            end = high - int((sound[high - _BLOCK : high][::-1] != 0).argmax())
            yield offset + start, sound[start:end]
        rest, offset = sound[done:], offset + done


def _likeliest_word(sound: Samples) -> str:
    import torch

    options, letters = [*ledger_words(), VERB], wav2vec.alphabet()
    # Torch is slow on each length that it has not met before.
    sound = np.pad(sound, (_PADDING, _PADDING + -len(sound) % _PADDING))
    scores, blank = -torch.from_numpy(wav2vec.letter_costs(sound)), letters["<pad>"]
    # The model often splits a rare word, so a word break counts as a blank.
    scores[:, blank] = torch.logaddexp(scores[:, blank], scores[:, letters["|"]])
    spellings = torch.tensor([letters[letter] for option in options for letter in option.upper()])
    sizes = [len(scores)] * len(options), [len(option) for option in options]
    frames = scores[:, None].expand(-1, len(options), -1)
    losses = torch.nn.functional.ctc_loss(frames, spellings, *sizes, blank=blank, reduction="none")
    if losses.min() <= _WORST_SPELLING:
        return options[int(losses.argmin())]
    with torch.inference_mode():
        return whisper.Decoder(sound.tobytes(), "").choose(
            tuple(options), dict(zip(options, losses.tolist(), strict=True))
        )


def _likeliest_caption(picture: Image.Image) -> str:
    import torch

    model, processor, meanings = _picture_model()
    with torch.inference_mode():
        pixels = processor([picture], return_tensors="pt").pixel_values.bfloat16()
        return ledger_words()[int((meanings @ model.vision_model(pixels).pooler_output[0].float()).argmax())]


@cache
def _picture_model() -> tuple[Any, Any, Any]:
    """The model, its processor, and what each word means to it."""
    import torch
    from transformers import PreTrainedTokenizerFast, SiglipImageProcessorPil, SiglipModel

    model = SiglipModel.from_pretrained(PICTURE_MODEL, dtype=torch.bfloat16)
    captions = [f"an emoji of a {word}" for word in ledger_words()]
    tokenizer = PreTrainedTokenizerFast.from_pretrained(PICTURE_MODEL)  # its own class needs sentencepiece
    tokens = tokenizer(captions, padding="max_length", return_tensors="pt")
    with torch.inference_mode():
        meanings = torch.nn.functional.normalize(model.text_model(tokens.input_ids).pooler_output.float())
    return model, SiglipImageProcessorPil.from_pretrained(PICTURE_MODEL), meanings
