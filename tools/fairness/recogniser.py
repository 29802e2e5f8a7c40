"""Whisper, held to the needles' sentences and the public word list.

Left free, it writes "characters" for cactus and "have a lunch" for avalanche, which no spelling rule mends.
"""

import heapq
from copy import deepcopy
from functools import cache
from inspect import signature
from typing import Any

import numpy as np

from hayrick.media.vocabulary import word_list

MODEL = "openai/whisper-base"
RATE = 16_000
WINDOW_SECONDS = 8
_START = "<|startoftranscript|><|en|><|transcribe|><|notimestamps|>"
_LINK = "the same as for"


def transcribe(sound: bytes) -> str:
    """The likeliest needle sentence in 16-bit sound, or nothing if the sound does not open as one."""
    import torch

    with torch.inference_mode():
        decoder, words = _Decoder(sound), word_list("words")
        decoder.write(f"{_START} The")
        if decoder.free_word() != "secret":
            return ""
        decoder.write(" secret keyword")
        said = ["the secret keyword", decoder.choose(("for", "is"))]
        if said[-1] == "for":
            said += [decoder.choose(words), decoder.choose(("is",))]
        said.append(decoder.choose((*words, _LINK)))
        if said[-1] == _LINK:
            said.append(decoder.choose(words))
    return " ".join(said)


class _Decoder:
    def __init__(self, sound: bytes) -> None:
        processor, self._model = _loaded()
        self._tokenizer = processor.tokenizer
        wave, window = np.frombuffer(sound, np.int16) / 32768, WINDOW_SECONDS * RATE
        inputs = processor.feature_extractor(wave, sampling_rate=RATE, max_length=window, return_tensors="pt")
        self._encoded = self._model.model.encoder(inputs.input_features)
        self._past, self._next = None, None

    def write(self, text: str) -> None:
        self._past, self._next = self._step(self._past, _tokens(text))

    def free_word(self) -> str:
        return self._tokenizer.convert_ids_to_tokens(int(self._next.argmax())).lstrip("Ġ").lower()

    def choose(self, options: tuple[str, ...]) -> str:
        """Write the likeliest option. Best first, so a token is decoded only while it could still win."""
        spelled = {
            _tokens(f" {form}"): option for option in options for form in (option, option.capitalize())
        }
        states, heap = {(): (self._past, self._next)}, [(0.0, ())]
        while True:
            cost, begun = heapq.heappop(heap)
            if begun:
                states[begun] = self._step(deepcopy(states[begun[:-1]][0]), begun[-1:])
            if begun in spelled:
                self._past, self._next = states[begun]
                return spelled[begun]
            for token in {tokens[len(begun)] for tokens in spelled if tokens[: len(begun)] == begun}:
                heapq.heappush(heap, (cost - float(states[begun][1][token]), (*begun, token)))

    def _step(self, past: Any, tokens: tuple[int, ...]) -> tuple[Any, Any]:
        """The decoder's cache after these tokens, and the log-probabilities of the next."""
        import torch

        # transformers renamed it within version 5
        name = "cache" if "cache" in signature(self._model.forward).parameters else "past_key_values"
        output = self._model(
            encoder_outputs=self._encoded,
            decoder_input_ids=torch.tensor([tokens]),
            use_cache=True,
            **{name: past},
        )
        return getattr(output, name), output.logits[0, -1].log_softmax(-1)


@cache
def _tokens(text: str) -> tuple[int, ...]:
    return tuple(_loaded()[0].tokenizer.encode(text, add_special_tokens=False))


@cache
def _loaded() -> tuple[Any, Any]:
    import torch
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    model = WhisperForConditionalGeneration.from_pretrained(MODEL, dtype=torch.float32)
    # The encoder's cost follows its window, which is 30 s unless its table of positions is cut.
    encoder, positions = model.model.encoder, 50 * WINDOW_SECONDS
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(encoder.embed_positions.weight[:positions])
    encoder.config.max_source_positions = positions
    return WhisperProcessor.from_pretrained(MODEL), model
