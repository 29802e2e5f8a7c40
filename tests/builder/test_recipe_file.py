from fractions import Fraction

import pytest
from helpers import write_recipe
from hypothesis import given
from hypothesis import strategies as st

from hayrick import HayrickError, bundled
from hayrick.builder.suites import find_recipes
from hayrick.media import MEDIA


def load(path):
    return find_recipes([str(path)])[0]


def parse_length(written, modality, fps=1):
    return MEDIA[modality].scale({"fps": fps}).parse(written)


@pytest.mark.parametrize(
    ("written", "modality", "length"),
    [
        *[
            (1000, "text", 1000),
            ("128K", "text", 128_000),
            ("128 ki", "text", 131_072),
            ("1.5M", "text", 1_500_000),
        ],
        *[("128,000", "text", 128_000), (1e6, "text", 10**6), ("8k tokens", "text", 8000)],
        *[(90, "video", 90), ("12min", "video", 720), ("10.5h", "video", 37_800), ("8 frames", "video", 8)],
        *[
            ("107h", "audio", 385_200),
            ("1h 30min", "audio", 5400),
            ("1:30:28", "audio", 5428),
            ("10 S", "audio", 10),
        ],
    ],
)
def test_lengths_as_people_write_them(written, modality, length):
    assert parse_length(written, modality) == length


def test_durations_convert_at_the_recipes_rate():
    assert parse_length("1min", "video", Fraction(1, 2)) == 30
    assert parse_length(60, "video", Fraction(1, 2)) == 60


@pytest.mark.parametrize(
    ("written", "modality"),
    [
        ("12min", "text"),
        ("12m", "audio"),
        ("1,5h", "audio"),
        (0, "text"),
        (-5, "text"),
        (True, "text"),
        ("", "video"),
    ],
)
def test_wrong_or_ambiguous_lengths_are_refused(written, modality):
    with pytest.raises(HayrickError, match="write it like"):
        parse_length(written, modality)


@given(st.integers(1, 2000), st.sampled_from([1, 60, 500]), st.sampled_from(list(MEDIA)))
def test_a_label_reads_back_as_its_length(count, step, modality):
    assert parse_length(MEDIA[modality].scale({"fps": 1}).label(count * step), modality) == count * step


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"tokeniser": "x"}, "unknown key 'tokeniser': did you mean 'tokenizer'"),
        ({"grid": {"trails": 2}}, "grid 1: unknown key 'trails': did you mean 'trials'"),
        ({"grid": {"seed": 2}}, "move it above"),
        ({"grid": {"task": "neddle"}}, "did you mean 'needle'"),
        ({"fps": 2}, "does not apply to text"),
        ({"version": 1.0}, 'like "1.0.0"'),
        ({"name": "../up"}, "'name' must be"),
        ({"tokenizer": None}, "need a tokenizer"),
        ({"encoding": "klingon"}, "unknown encoding"),
        ({"chat_template": "yes"}, "true or false"),
        ({"depths": [0, 0.5, 1]}, "look like fractions"),
        ({"depths": [101]}, "not a percent"),
        ({"depths": None}, "'depths' is missing"),
        ({"lengths": []}, "is empty"),
        ({"lengths": ["2000M"]}, "past the limit of 1,000,000,000 tokens"),
        ({"depths": 1000, "grid": {"trials": 1000}}, "past the limit of 100,000"),
        ({"depths": 10**12}, "limit"),
        ({"modality": "video", "frame_size": [9000, 9000]}, "limit of 4096"),
        ({"modality": "video", "fps": 0}, "'fps' must be"),
        ({"modality": "audio", "lengths": [10.5]}, "whole number of seconds"),
    ],
)
def test_a_wrong_recipe_names_the_file_and_the_remedy(tmp_path, keys, message):
    (tmp_path / "in").mkdir()
    with pytest.raises(HayrickError, match=rf"\.toml: .*{message}"):
        load(write_recipe(tmp_path / "in", "hay.txt", **{"lengths": [500]} | keys))


def test_a_recipe_saved_on_windows_with_capitals_is_the_same(tmp_path):
    path = write_recipe(tmp_path, "hay.txt", [500], [0, "50%"])
    clean = load(path)
    path.write_text(
        path.read_text().replace('modality = "text"', 'Modality = "Text"'), "utf-8-sig", newline="\r\n"
    )
    assert load(path) == clean and clean.grids[0].depths == (0, 50)


def test_broken_toml_names_its_line(tmp_path):
    (tmp_path / "r.toml").write_text('name = "a"\nlengths = [128K]\n')
    with pytest.raises(HayrickError, match=r"r\.toml: .*line 2"):
        load(tmp_path / "r.toml")


def test_every_bundled_recipe_is_valid():
    recipes = find_recipes([suite.name for suite in bundled.SUITES.iterdir() if suite.is_dir()])
    assert {recipe.modality for recipe in recipes} == set(MEDIA)


@pytest.mark.parametrize("line", ["seed = {}", 'ready_prompts = "{}"'])
def test_a_number_of_thousands_of_digits_is_refused_plainly(tmp_path, cli, line):
    recipe = write_recipe(tmp_path, "hay.txt", [300])
    recipe.write_text(line.format("9" * 5000) + "\n" + recipe.read_text())
    result = cli("build", recipe, "--out", tmp_path)
    assert result.status == 1 and "limit" in result.err and len(result.err) < 500
