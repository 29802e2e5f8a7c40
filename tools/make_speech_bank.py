"""Make the shipped bank of spoken needle clips, and the word list that goes with it.

Piper says each phrase and candidate word in each voice, many times over. A take is kept if wav2vec 2.0, which
has no language model to guess with, is sure of its spelling, and two Whispers then hear it as a key and as a
value between pieces of real speech. whisper-small is left out, so that `hear_bank.py` can judge with it.

    pip install torch transformers ctranslate2 piper-tts onnx soundfile soxr
    python tools/make_speech_bank.py FOLDER_OF_ENGLISH_SPEECH

Piper's takes are random, so every run gives different clips and changes every video and audio set's digest.
"""

import argparse
import json
import os
import random
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import compress, cycle, islice
from pathlib import Path

import ctranslate2
import numpy as np
import onnx
import onnxruntime
import soundfile
import soxr
import torch
from huggingface_hub import hf_hub_download
from piper import PiperConfig, PiperVoice, SynthesisConfig
from piper.patch_voice_with_alignment import add_alignment_output
from transformers import Wav2Vec2ForCTC, Wav2Vec2Processor, WhisperProcessor

RATE = 16_000
THREADS = os.cpu_count() or 1
MEDIA = Path(__file__).resolve().parents[1] / "src" / "hayrick" / "media"
VOICES = {
    "linda": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
}
PLAIN, FOR, IS, SAME = "the secret keyword is", "the secret keyword for", "is", "is the same as for"
# Each has one spelling, holds no other, is rare in a parliament, and is read by Tesseract on a video banner.
CANDIDATES = """
    acrobat alligator almond ambulance antelope apricot apron aquarium astronaut avalanche avocado bacon
    balcony balloon bamboo banana bandage banjo basement basketball bicycle biscuit blanket blossom boomerang
    bracelet broccoli bucket buffalo cabbage cactus candlestick canyon caravan cardigan carnival carpet
    cartridge castle cathedral celery chandelier cheesecake chestnut chicken chimney chocolate cinnamon circus
    clarinet cockroach coconut coffee compass costume cottage crocodile crystal cushion cylinder daffodil
    dentist detective diamond dinosaur dolphin donkey dragon eagle elbow elephant emerald envelope falcon
    festival flamingo fountain furnace galaxy gallery garlic gingerbread giraffe glacier gorilla gravel guitar
    hamster helmet hurricane iceberg jacket jaguar jungle kangaroo kettle kitchen koala lagoon lantern
    lavender lemon leopard lightning lion lizard lobster luggage magazine magnet mango mansion marble mattress
    meadow mechanic mermaid microscope monkey mosquito mountain muffin museum mushroom mustard napkin necklace
    notebook nutmeg octopus onion orchard orchestra ostrich oyster palace panther parachute parsley peacock
    peanut pelican pencil penguin peppermint piano pigeon pillow pineapple pirate platypus popcorn porcupine
    potato pretzel princess propeller pudding pumpkin puppy pyramid rabbit rainbow reindeer rhinoceros ribbon
    robot saddle salad sandwich sapphire sausage saxophone scissors scorpion serpent shepherd shovel skeleton
    skyscraper spaghetti sparrow spider spinach squirrel stadium statue stomach strawberry submarine suitcase
    sunflower sunshine telescope temple thunder tiger tomato tornado tortoise tractor triangle trombone
    trumpet tulip tunnel turtle tuxedo umbrella unicorn valley vampire vanilla velvet vinegar violin volcano
    volleyball vulture waffle wallet walnut walrus waterfall whistle wizard zebra
""".split()  # noqa: SIM905
WORDS, ROUNDS = 120, 4
TAKES, HEARINGS, SURE = 8, 3, 0.85
# Piper slurs a lone word, so a lead-in is spoken and cut off. Each comes with a slowness and a randomness.
MANNERS = [("The word is,", 1.3, 0.2), ("The word is,", 1.15, 0.4), ("It was,", 1.2, 0.3), ("Say,", 1.3, 0.4)]

Clips = dict[str, np.ndarray]


def load_voice(model: str) -> PiperVoice:
    graph = onnx.load(hf_hub_download("rhasspy/piper-voices", model))
    add_alignment_output(graph)
    config = json.loads(Path(hf_hub_download("rhasspy/piper-voices", model + ".json")).read_bytes())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    return PiperVoice(session=session, config=PiperConfig.from_dict(config))


def rms(samples: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(samples))))


def frame_levels(samples: np.ndarray, size: int) -> np.ndarray:
    return np.sqrt(np.square(samples[: len(samples) // size * size]).reshape(-1, size).mean(axis=1))


def spoken(
    voice: PiperVoice, text: str, count: int, slower: float = 0
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each take with its lead-in, and the samples at which the phonemes of the text start and the last ends."""
    phonemes = voice.phonemize(text)[0]
    for lead_in, slowness, randomness in islice(cycle(MANNERS), count):
        lead = [*voice.phonemize(lead_in)[0], " "]
        ids = voice.phonemes_to_ids(lead + phonemes)
        config = SynthesisConfig(
            length_scale=slowness + slower, noise_scale=randomness, noise_w_scale=randomness
        )
        audio, lengths = voice.phoneme_ids_to_audio(ids, config, include_alignments=True)
        yield (
            audio,
            np.array([lengths[: 2 * (len(lead) + place)].sum() for place in range(len(phonemes) + 1)]),
        )


def takes(voice: PiperVoice, text: str, count: int) -> Iterator[np.ndarray]:
    return (tidied(voice, audio[starts[0] :]) for audio, starts in spoken(voice, text, count))


def joined(clips: Clips, sentence: Sequence[str]) -> np.ndarray:
    return np.concatenate([np.pad(clips[part], 800) for part in sentence])  # 100 ms between


def write_clip(folder: Path, text: str, clip: np.ndarray) -> None:
    soundfile.write(folder / f"{text.replace(' ', '-')}.flac", clip, RATE, "PCM_16")


def tidied(voice: PiperVoice, audio: np.ndarray) -> np.ndarray:
    """Resampled, trimmed, faded and levelled."""
    clip = soxr.resample(audio, voice.config.sample_rate, RATE)
    levels = frame_levels(clip, 160)
    loud = np.flatnonzero(levels > levels.max() / 100)  # 40 dB down, and a margin, keeps soft consonants
    clip = clip[max(loud[0] - 1, 0) * 160 : (loud[-1] + 3) * 160]
    fade = np.linspace(0, 1, RATE // 200)
    clip[: len(fade)] *= fade
    clip[-len(fade) :] *= fade[::-1]
    clip *= 10 ** (-23 / 20) / rms(clip)
    over = np.maximum(np.abs(clip) - 0.5, 0)
    return clip - np.sign(clip) * (over - 0.2 * np.tanh(over / 0.2))  # rounds rare peaks off under -3 dBFS


class Speller:
    def __init__(self, model: str = "facebook/wav2vec2-base-960h") -> None:
        self.processor = Wav2Vec2Processor.from_pretrained(model)
        self.model = Wav2Vec2ForCTC.from_pretrained(model)

    @torch.inference_mode()
    def chance(self, clip: np.ndarray, text: str) -> float:
        """That the clip, heard alone, says the text."""
        sound = self.processor(np.pad(clip, 2400), sampling_rate=RATE, return_tensors="pt").input_values
        frames = self.model(sound).logits.log_softmax(-1).transpose(0, 1)
        total = 0.0
        # It was trained on old books, where "keyword" is two words.
        for spelling in {text, text.replace("keyword", "key word")}:
            letters = self.processor.tokenizer.convert_tokens_to_ids(
                [*spelling.upper().replace(" ", "|"), "|"]
            )
            sizes = [len(frames)], [len(letters)]
            loss = torch.nn.functional.ctc_loss(frames, torch.tensor([letters]), *sizes, reduction="sum")
            total += float((-loss).exp())
        return total


class Listener:
    """Whisper, listening for a sentence put at a pause in other speech."""

    def __init__(self, model: str, speech: list[np.ndarray]) -> None:
        self.speech = speech
        self.processor = WhisperProcessor.from_pretrained(model)
        with tempfile.TemporaryDirectory() as converted:
            ctranslate2.converters.TransformersConverter(model).convert(converted, force=True)
            self.model = ctranslate2.models.Whisper(
                converted, compute_type="int8", intra_threads=1, inter_threads=THREADS
            )

    def hears(self, clips: Clips, *sentence: str) -> bool:
        speech = random.choice(self.speech)
        said = joined(clips, sentence)
        needle = np.pad(said * rms(speech) / rms(said), 4000)  # 300 ms at the ends
        window = np.concatenate([background(speech), needle, background(speech)])
        mels = self.processor(window, sampling_rate=RATE, return_tensors="np").input_features
        prompt = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
        batch = ctranslate2.StorageView.from_array(np.ascontiguousarray(mels))
        (result,) = self.model.generate(batch, [prompt], beam_size=1, max_length=80)
        words = re.findall("[a-z]+", self.processor.tokenizer.decode(result.sequences_ids[0]).lower())
        return f" {' '.join(sentence)} " in f" {' '.join(words)} ".replace("key word", "keyword")


def background(speech: np.ndarray) -> np.ndarray:
    """1 to 3 s of the speech, cut at its quietest moments."""
    levels = frame_levels(speech, 1600)
    start = random.randrange(len(levels) - 45)
    start += int(levels[start : start + 15].argmin())
    end = start + 10 + int(levels[start + 10 : start + 30].argmin())
    return speech[start * 1600 + 800 : end * 1600 + 800]


def read_speech(folder: Path) -> list[np.ndarray]:
    files = (path for path in sorted(folder.rglob("*")) if path.suffix in {".flac", ".wav", ".ogg"})
    sounds = (soundfile.read(path, dtype="float32", always_2d=True) for path in files)
    speech = [
        soxr.resample(sound.mean(axis=1), rate, RATE) for sound, rate in sounds if len(sound) > 5 * rate
    ]
    if not speech:
        raise SystemExit(f"{folder} has no FLAC, WAV or Ogg file longer than 5 s")
    return speech


class Studio:
    """One voice, and the clips that every sentence is joined from."""

    def __init__(self, model: str, speller: Speller, listeners: list[Listener]) -> None:
        self.voice, self.speller, self.listeners = load_voice(model), speller, listeners
        self.clips = {text: self.clearest(text, ",")[0] for text in (PLAIN, FOR, IS, SAME)}
        # The paper's word is in every case of its sets, and stands beside each other word here.
        for take in self.clearest("needle", ".")[:TAKES]:
            self.clips["needle"] = take
            if all(self.is_heard("needle", take) for _ in range(3)):
                return
        raise SystemExit(f"no take of 'needle' by {model} was heard every time: run this again")

    def clearest(self, text: str, ending: str) -> list[np.ndarray]:
        tries = takes(self.voice, text + ending, 3 * TAKES)
        return sorted(tries, key=lambda take: -self.speller.chance(take, text))

    def is_heard(self, word: str, take: np.ndarray) -> bool:
        sentences = [(PLAIN, word), random.choice([(FOR, word, IS, "needle"), (FOR, word, SAME, "needle")])]
        clips = self.clips | {word: take}
        return all(listener.hears(clips, *sentence) for listener in self.listeners for sentence in sentences)

    def good_take(self, word: str) -> np.ndarray | None:
        clear = (
            take for take in takes(self.voice, word + ".", TAKES) if self.speller.chance(take, word) > SURE
        )
        return next((take for take in islice(clear, HEARINGS) if self.is_heard(word, take)), None)


def record(studios: dict[str, Studio], word: str) -> bool:
    """Whether every voice now has a good take of the word."""
    for name, studio in studios.items():
        if word not in studio.clips:
            if (take := studio.good_take(word)) is None:
                print(f"{word}: no good take by {name}", flush=True)
                return False
            studio.clips[word] = take
    print(f"{word}: kept", flush=True)
    return True


def write_bank(studios: dict[str, Studio], words: list[str]) -> None:
    for name, studio in studios.items():
        folder = MEDIA / "audio" / "bank" / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for text in [PLAIN, FOR, IS, SAME, *words]:
            write_clip(folder, text, studio.clips[text])
    (MEDIA / "words.txt").write_text("".join(f"{word}\n" for word in sorted(words)), encoding="utf-8")


def speech_from_arguments(description: str) -> list[np.ndarray]:
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("speech", type=Path, help="folder of English speech (FLAC, WAV or Ogg) to screen in")
    return read_speech(parser.parse_args().speech)


def main() -> None:
    speech = speech_from_arguments(__doc__)
    torch.set_num_threads(1)
    speller = Speller()
    listeners = [Listener(f"openai/whisper-{size}", speech) for size in ("tiny", "base")]
    with ThreadPoolExecutor(THREADS) as pool:
        made = pool.map(lambda model: Studio(model, speller, listeners), VOICES.values())
        studios = dict(zip(VOICES, made, strict=True))
        kept = ["needle"]
        for _ in range(ROUNDS):
            left = [word for word in random.sample(CANDIDATES, len(CANDIDATES)) if word not in kept]
            good = compress(left, pool.map(lambda word: record(studios, word), left))
            kept += islice(good, WORDS - len(kept))
        pool.shutdown(cancel_futures=True)
    if len(kept) < WORDS:
        raise SystemExit(f"only {len(kept)} of {WORDS} words were heard: add candidates")
    write_bank(studios, kept)


if __name__ == "__main__":
    main()
