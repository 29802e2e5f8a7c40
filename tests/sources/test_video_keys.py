import json

import pytest
from helpers import write_recipe

from hayrick import HayrickError
from hayrick.builder.recipe_file import load_recipe


@pytest.mark.parametrize(
    "keys",
    [
        *({"fps": fps} for fps in ("1e999999999", "1E-999_999_999", "0e999999999", "1e999999999/2", "nan")),
        {"fps": "9" * 5000},
        {"frame_size": "9" * 5000 + "x360"},
        {"frame_size": "1e999999999x360"},
    ],
)
def test_an_absurd_number_is_refused(tmp_path, keys):
    with pytest.raises(HayrickError, match=f"'{next(iter(keys))}' must be"):
        load_recipe(write_recipe(tmp_path, "film.mp4", [5], modality="video", **keys))


@pytest.mark.parametrize(
    ("fps", "exact"), [("5e-1", "1/2"), (29.97, "2997/100"), ("30000/1001", "30000/1001")]
)
def test_a_rate_stays_exact(tmp_path, fps, exact):
    recipe = load_recipe(write_recipe(tmp_path, "film.mp4", [5], modality="video", fps=fps))
    assert recipe.resolved()["fps"] == exact


def test_gemini_3_has_rates_of_its_own(cli, sets):
    tokens = json.loads(cli("info", sets("video"), "--json").out)["tokens"]
    rates = {family: counts[0] / 5 - 5 for family, counts in tokens.items() if "Gemini" in family}
    assert rates == {
        "Gemini": 258,
        "Gemini, low resolution": 66,
        "Gemini 3, as images": 1120,
        "Gemini 3, as images, low resolution": 280,
        "Gemini 3, as video": 280,
        "Gemini 3, as video, low resolution": 70,
    }
