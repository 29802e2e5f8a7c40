"""Made-up sources, and short ways to build from them."""

import json
import random
import subprocess
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import soundfile

import hayrick
from hayrick.builder.build import build as build_recipe
from hayrick.builder.suites import find_recipes
from hayrick_scoring.records import Prediction

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
GPT2 = "openai-community/gpt2"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"

_VOCABULARY = "the a farmer stacks dry hay before rain and every field by this river needs its long work"


def prose(sentences, seed=0):
    choose = random.Random(seed)
    lines = (" ".join(choose.choices(_VOCABULARY.split(), k=choose.randint(5, 14))) for _ in range(sentences))
    return " ".join(f"{line.capitalize()}." for line in lines) + "\n"


def write_recipe(folder, source, lengths, depths=3, grid=None, **keys):
    """`grid` holds further keys of the one grid; a key set to None is left out."""
    keys = {
        "name": "hay",
        "version": "1.0.0",
        "modality": "text",
        "source": source and str(source),
        "seed": 0,
    } | keys
    if keys["modality"] == "text":
        keys.setdefault("tokenizer", GPT2)
    grid = {"task": "needle", "lengths": lengths, "depths": depths} | (grid or {})

    def toml(table):
        pairs = ((key, value) for key, value in table.items() if value is not None)
        return "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in pairs)

    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{keys['name']}.toml"
    path.write_text(f"{toml(keys)}\n[[grid]]\n{toml(grid)}", encoding="utf-8")
    return path


def write_scene_recipe(folder, source, lengths, grid=None, **keys):
    grid = {"task": "scene", "scenes": 2, "tiers": lengths} | (grid or {})
    return write_recipe(folder, source, lengths, None, grid, **{"name": "scenes", "seed": 1} | keys)


def write_ledger_recipe(folder, loads, grid=None, **keys):
    grid = {"task": "scene", "loads": loads, "scenes": 2} | (grid or {})
    keys = {"name": "ledgers", "seed": 1} | keys
    return write_recipe(folder, keys.pop("source", None), None, None, grid, **keys)


def build(recipe, out=None, supplied=None):
    (loaded,) = find_recipes([str(recipe)])
    return hayrick.open(build_recipe(loaded, out or recipe.parent / "out", supplied).folder)


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def ffmpeg(*arguments):
    # An encoder's bytes depend on its threads, and tests must get the same files on any machine.
    *options, output = map(str, arguments)
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-nostdin", "-y", *options]
    command += ["-threads", "1", output]
    return subprocess.run(command, check=True, capture_output=True).stdout


def make_film(path, seconds, size="320x180", rate=10):
    ffmpeg("-f", "lavfi", "-i", f"testsrc2=s={size}:r={rate}:d={seconds}", "-pix_fmt", "yuv420p", path)
    return path


def make_speech(path, seconds, seed=0, level=0.1):
    """Bursts of noise with a pause every 1.3 s: speech, as far as levels go."""
    count = round(seconds * 16_000)
    talking = np.arange(count) % 20_800 < 16_000
    noise = np.random.default_rng(seed).normal(0, level, count)
    soundfile.write(path, noise * np.where(talking, 1, 0.01), 16_000)
    return path


def said(output, status="ok", **fields):
    return Prediction("", status, output, fields=fields)


def assert_agree(alone, full):
    """Every key that score.py gives has the same value in `hayrick score`."""
    if isinstance(alone, dict):
        for key, value in alone.items():
            assert_agree(value, full[key])
    elif isinstance(alone, list):
        for pair in zip(alone, full, strict=True):
            assert_agree(*pair)
    else:
        assert alone == full
