"""The suites and source pins that come with Hayrick."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries these folders inside the package; a checkout has them at its top.
_ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parents[1]

SUITES = _ROOT / "builders"
SOURCE_PINS = _ROOT / "manifests" / "sources"


class Sign(NamedTuple):
    """The picture that stands between a statement's two names."""

    word: str
    code_point: str
    description: str


SIGNS = {
    "The word for {key} is {value}.": Sign("equals", "1f7f0", "an equals sign"),
    "The {key} says {value}.": Sign("speech", "1f4ac", "a speech bubble"),
    "The {key} holds the {value}.": Sign("hand", "270b", "a raised hand"),
    "The {key} swaps with the {value}.": Sign("swap", "1f504", "two arrows in a circle"),
    "The {key} leads to the {value}.": Sign("arrow", "27a1", "one arrow that points right"),
    "The {key} visits the {value}.": Sign("footprints", "1f463", "footprints"),
}
"""For each form of statement that can be pictured."""


def recipes_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*.toml") if path.name != "pyproject.toml")


def recipes() -> dict[str, list[Path]]:
    """The recipes of each SUITE and each SUITE/RECIPE."""
    suites = {suite.name: recipes_in(suite) for suite in SUITES.iterdir() if suite.is_dir()}
    return suites | {f"{suite}/{path.stem}": [path] for suite, paths in suites.items() for path in paths}


@cache
def ledger_bank() -> Mapping[str, str]:
    """The words of a ledger's names, in order, each with the code point of its picture."""
    lines = (Path(__file__).parent / "tasks" / "ledger_words.tsv").read_text(encoding="utf-8").splitlines()
    return dict(line.split("\t") for line in lines)
