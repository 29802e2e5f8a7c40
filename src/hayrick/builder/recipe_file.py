"""Reading a recipe's TOML, and saying what is wrong with it.

pydantic would add 0.2 CPU-s to every command that reads a recipe, where a small text build takes about 1, and its
messages ("Extra inputs are not permitted") would each need rewriting to say what to do.
"""

import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from hayrick.builder.recipe_grid import MAX_CASES, parse_grid
from hayrick.errors import HayrickError, located, suggest
from hayrick.media import MEDIA
from hayrick.media.protocol import Medium
from hayrick.recipe import (
    COMMON_KEYS,
    LIST_KEYS,
    TEMPLATE_KEYS,
    Grid,
    Options,
    Reader,
    Recipe,
    fold_keys,
    integer_reader,
    read_list,
    read_name,
    read_text,
    require_keys,
    seed_from_name,
)
from hayrick.sources.question_files import read_questions
from hayrick.tasks import all_tasks

MAX_MARK_CHARACTERS = 100
MAX_NESTING = 20

_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}\.){{200}}", re.MULTILINE)
_INHERITED = ("secret", *TEMPLATE_KEYS, *LIST_KEYS)
"""Grid keys that may also stand at the top, for every grid."""


def load_recipe(path: Path) -> Recipe:
    with located(path):
        try:
            table = _table(path.read_text(encoding="utf-8-sig"))
        except UnicodeDecodeError:
            raise HayrickError("a recipe must be UTF-8: save it again in that encoding") from None
        except ValueError as error:  # also for a number of thousands of digits
            raise HayrickError(f"not valid TOML: {error}") from None
        return parse_recipe(table, path, lambda written: path.parent / Path(written).expanduser())


def _table(text: str) -> dict[str, Any]:
    too_deep = HayrickError(f"it is nested past the limit of {MAX_NESTING} levels: remove brackets or dots")
    if _DEEP_KEY.search(text):  # tomllib's time and memory grow with the square of a key's parts
        raise too_deep
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    level: list[Any] = [table]
    for _ in range(MAX_NESTING):
        groups = (each.values() if isinstance(each, dict) else each for each in level)
        level = [value for group in groups for value in group if isinstance(value, dict | list)]
    if level:
        raise too_deep
    return table


def parse_recipe(
    written: Mapping[str, Any], path: Path, find_questions: Callable[[str], Path] | None = None
) -> Recipe:
    """Without `find_questions` it reads no file, as befits the recipe in a manifest."""
    table = fold_keys(written)
    of_any_medium = [key for medium in MEDIA.values() for key in medium.recipe_keys]
    known = {*COMMON_KEYS, *of_any_medium, *_INHERITED, "grid"}
    if unknown := [key for key in table if key not in known]:
        raise HayrickError(f"unknown key {unknown[0]!r}: {suggest(unknown[0], known)}")
    require_keys(table, "name", "version", "modality")
    medium = MEDIA[read_name(table["modality"], "modality", MEDIA)]
    inherited = {key: table.pop(key) for key in _INHERITED if key in table}
    grid_tables = table.pop("grid", None)
    options = _options({key: value for key, value in table.items() if key not in COMMON_KEYS}, medium)
    common = {key: _READERS.get(key, read_text)(table[key], key) for key in COMMON_KEYS if key in table}
    common["modality"] = medium.name
    common.setdefault("seed", seed_from_name(common["name"]))
    if not grid_tables or not isinstance(grid_tables, list):
        raise HayrickError("a recipe needs at least one [[grid]] section, with two brackets on each side")
    grids = []
    for number, grid_table in enumerate(grid_tables, 1):
        with located(f"grid {number}"):
            if not isinstance(grid_table, dict):
                raise HayrickError("write it as a [[grid]] section")
            keys = inherited | fold_keys(grid_table)
            if find_questions and "file" in keys:
                keys = _with_questions(keys, find_questions(read_text(keys["file"], "file")))
            grid = parse_grid(keys, medium, options)
            # Another prompt gives other ids, and a recipe that states its seed keeps those that it has.
            grids.append(grid if "seed" in table else _with_fitting_prompt(grid, medium))
    path_keys = tuple(name for name, key in medium.recipe_keys.items() if key.is_path)
    if any(grid.loads for grid in grids):
        _refuse_with_ledgers(table)
        common["source"] = ""
    else:
        require_keys(table, "source")
    recipe = Recipe(path=path, grids=tuple(grids), options=options, path_keys=path_keys, **common)
    _refuse_clashing_grids(recipe)
    if recipe.case_count > MAX_CASES:
        raise HayrickError(f"{recipe.case_count:,} cases are past the limit of {MAX_CASES:,} in one set")
    return recipe


def _with_questions(grid: Mapping[str, Any], file: Path) -> dict[str, Any]:
    """The grid as a manifest has it: with the file's rows, and only its name."""
    grid = dict(grid)
    encoding = read_text(grid.pop("encoding", "utf-8"), "encoding")
    rows = [question._asdict() for question in read_questions(file, encoding)]
    return {**grid, "file": file.name, "rows": rows}


def _refuse_with_ledgers(table: Mapping[str, Any]) -> None:
    for key in ("source", "include", "license", "credit"):
        if key in table:
            raise HayrickError(
                f"a grid with 'loads' has no haystack, so the recipe takes no {key!r}: remove it"
            )
    if "withdrawn" in table:
        raise HayrickError("a capacity needs every case of a load, so none can be withdrawn: change the seed")


def _with_fitting_prompt(grid: Grid, medium: Medium) -> Grid:
    if medium.own_needle_prompt and grid.has_own_needle_in_papers_prompt:
        return replace(grid, wording={**grid.wording, "prompt": medium.own_needle_prompt})
    return grid


def _refuse_clashing_grids(recipe: Recipe) -> None:
    grids = recipe.grids
    if len(grids) > 1 and recipe.has_questions:
        raise HayrickError("a grid of questions has contexts of its own: give it a recipe of its own")
    if len(grids) > 1 and recipe.has_scenes:
        raise HayrickError("a grid of scenes has a headline of its own: give it a recipe of its own")
    # Intervals count each case as another document, so none may be used twice.
    lengths = [
        length for grid in grids if "per_document" in all_tasks()[grid.task].keys for length in grid.lengths
    ]
    if len(lengths) > 1 and any(grid.per_document for grid in grids):
        raise HayrickError(
            "with 'per_document', a second NLL length or grid would use the same documents again: "
            "give each a recipe of its own"
        )


def _options(table: Mapping[str, Any], medium: Medium) -> Options:
    for name in table:
        if name not in medium.recipe_keys:
            raise HayrickError(f"{name!r} does not apply to {medium.name}: remove it")
    options = {}
    for name, key in medium.recipe_keys.items():
        if name not in table and key.if_missing:
            raise HayrickError(key.if_missing)
        options[name] = key.read(table[name], name) if name in table else key.default
    return options


def _matching(pattern: str, expected: str) -> Callable[[object, str], str]:
    def read(value: object, key: str) -> str:
        if not isinstance(value, str) or not re.fullmatch(pattern, value.strip(), re.ASCII):
            raise HayrickError(f"{key!r} must be {expected}, not {value!r}")
        return value.strip()

    return read


def _withdrawn(value: object, key: str) -> dict[str, str]:
    if not isinstance(value, dict) or not all(re.fullmatch("[a-z0-9-]{1,64}", case) for case in value):
        raise HayrickError('write a [withdrawn] section, with a line "CASE_ID" = "the reason" for each case')
    return {case: read_text(reason, case) for case, reason in value.items()}


def _answer_mark(value: object, key: str) -> str:
    mark = read_text(value, key)
    if len(mark) > MAX_MARK_CHARACTERS or len(mark.splitlines()) > 1 or not mark.strip(":\uff1a "):
        raise HayrickError(
            f'{key!r} must be what starts a reply\'s answer, such as "Antwort:", '
            f"on one line of up to {MAX_MARK_CHARACTERS} characters"
        )
    return mark


_READERS: dict[str, Reader] = {
    "name": _matching(r"[A-Za-z0-9][\w.-]{0,63}", "up to 64 letters, digits, dots and hyphens"),
    "version": _matching(r"\d{1,9}\.\d{1,9}\.\d{1,9}", 'three numbers in quotes, like "1.0.0"'),
    "seed": integer_reader(range(2**63 - 1)),
    "answer_mark": _answer_mark,
    "include": lambda value, key: tuple(read_text(pattern, key) for pattern in read_list(value, key)),
    "withdrawn": _withdrawn,
    "authors": lambda value, key: tuple(read_text(name, key) for name in read_list(value, key)),
    "homepage": _matching(r"https?://\S+", "an address that starts with https://"),
    "year": integer_reader(range(1000, 10_000)),
}
