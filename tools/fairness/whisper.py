"""Hearing speech with Whisper: freely, or held to a choice of words. Needs torch and transformers."""

import heapq
from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import cache
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hayrick.media.audio import SAMPLE_RATE

MODEL = "openai/whisper-base"
WINDOW_SECONDS = 8
"""The most that a `Decoder` hears."""
_START = "<|startoftranscript|><|en|><|transcribe|><|notimestamps|>"

Samples = NDArray[np.int16]


def transcribe(name: str, sounds: Sequence[Samples], **settings: Any) -> list[str]:
    """Freely, in English, with a multilingual model. The settings are those of its `generate`."""
    processor, model = _loaded(name)
    waves = [sound / 32768 for sound in sounds]
    inputs = processor(waves, sampling_rate=SAMPLE_RATE, return_tensors="pt", return_attention_mask=True)
    tokens = model.generate(**inputs, language="en", task="transcribe", **settings)
    return processor.batch_decode(tokens, skip_special_tokens=True)


class Decoder:
    """Writes a transcript of 16-bit sound piece by piece. Use it under `torch.inference_mode`."""

    def __init__(self, sound: bytes, opening: str) -> None:
        processor, self._model = _shortened()
        self._tokenizer = processor.tokenizer
        wave, window = np.frombuffer(sound, np.int16) / 32768, WINDOW_SECONDS * SAMPLE_RATE
        inputs = processor.feature_extractor(
            wave, sampling_rate=SAMPLE_RATE, max_length=window, return_tensors="pt"
        )
        self._encoded = self._model.model.encoder(inputs.input_features)
        self._past, self._next = None, None
        self.write(_START + opening)

    def write(self, text: str) -> None:
        self._past, self._next = self._step(self._past, _tokens(text))

    def free_word(self) -> str:
        return self._tokenizer.convert_ids_to_tokens(int(self._next.argmax())).lstrip("Ġ").lower()

    def choose(self, options: tuple[str, ...], penalties: Mapping[str, float] | None = None) -> str:
        """Write the likeliest option. Best first, so a token is decoded only while it could still win.

        `penalties` are in nats, such as another recogniser's cost for each option.
        """
        penalties = penalties or dict.fromkeys(options, 0.0)
        spelled = {
            _tokens(f" {form}"): option for option in options for form in (option, option.capitalize())
        }
        states, heap = {(): (self._past, self._next)}, [(0.0, 0.0, ())]
        while True:
            _, cost, begun = heapq.heappop(heap)
            if begun:
                states[begun] = self._step(deepcopy(states[begun[:-1]][0]), begun[-1:])
            if begun in spelled:
                self._past, self._next = states[begun]
                return spelled[begun]
            for token in {tokens[len(begun)] for tokens in spelled if tokens[: len(begun)] == begun}:
                longer, total = (*begun, token), cost - float(states[begun][1][token])
                least = min(penalties[spelled[each]] for each in spelled if each[: len(longer)] == longer)
                heapq.heappush(heap, (total + least, total, longer))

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
    return tuple(_shortened()[0].tokenizer.encode(text, add_special_tokens=False))


@cache
def _loaded(name: str) -> tuple[Any, Any]:
    import torch
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    model = WhisperForConditionalGeneration.from_pretrained(name, dtype=torch.float32)
    return WhisperProcessor.from_pretrained(name), model


@cache
def _shortened() -> tuple[Any, Any]:
    import torch

    processor, model = deepcopy(_loaded(MODEL))
    # The encoder's cost follows its window, which is 30 s unless its table of positions is cut.
    encoder, positions = model.model.encoder, 50 * WINDOW_SECONDS
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(encoder.embed_positions.weight[:positions])
    encoder.config.max_source_positions = positions
    return processor, model
