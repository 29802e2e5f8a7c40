"""Writing a first recipe for a user's own source and questions."""

import json
import logging
import os
import re
import secrets
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hayrick._util.cache import cache_folder
from hayrick._util.extras import require_extras
from hayrick._util.workers import Workers
from hayrick.builder.plan import Planner
from hayrick.builder.recipe_file import parse_recipe
from hayrick.errors import HayrickError, suggest
from hayrick.media import MEDIA
from hayrick.media.layout import LayoutEngine
from hayrick.media.lengths import Scale
from hayrick.media.protocol import Medium
from hayrick.recipe import QUESTIONS, Grid, Recipe
from hayrick.sources.archives import stated_sizes
from hayrick.sources.listing import DOCUMENT_SUFFIXES, is_archive, walk
from hayrick.sources.source import find_source
from hayrick.tasks.questions import QuestionWriter

DEFAULT_TOKENIZER = "openai-community/gpt2"

_COUNTS = [250, 500, *(1000 * 2**step for step in range(10)), 10**6]
_SECONDS = [5, 10, 30, *(60 * minutes for minutes in (1, 2, 5, 10, 30, 60, 120, 300, 600))]
_MOST_LENGTHS = 6
_SHARE_FILLED = 0.9
"""The rest of the source lets contexts start in different places."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RecipeRequest:
    source: Path
    out: Path
    needles: Path | None = None
    lengths: Sequence[str] = ()
    name: str | None = None
    modality: str | None = None
    tokenizer: str | None = None
    needles_encoding: str | None = None


@dataclass(frozen=True)
class NewRecipe:
    recipe: Recipe
    source_length: int


def write_recipe(request: RecipeRequest, workers: Workers) -> NewRecipe:
    """The source is read in full, so its length is exact and the build finds it in the cache."""
    _check_paths(request)
    medium = _medium(request)
    draft = _Draft(request, medium, seed=1 + secrets.randbelow(10**9))
    recipe = draft.parsed()
    require_extras(*medium.extras_to_build(recipe, None))
    engine, cache, scale = medium.layout_engine(recipe), cache_folder(), medium.scale(recipe.options)
    source = find_source(recipe, medium.source_kind, None, cache, workers)
    haystack = medium.prepare(recipe, source, cache, workers)
    placer = engine.placer(haystack, cache, workers)
    source_length = int(placer.source_length)

    (grid,) = recipe.grids
    if not request.lengths:
        grid = replace(grid, lengths=_fitting_lengths(scale, source_length))
    if request.needles:
        grid = _with_room_for_questions(grid, recipe, engine, scale, keep_lengths=bool(request.lengths))
    if not request.lengths:
        grid = replace(grid, lengths=_few(grid.lengths))
    recipe = replace(recipe, grids=(grid,))
    planner = Planner(recipe, engine)
    planner.check_early()
    planner.check_source(placer)
    if recipe.longest > source_length:
        log.warning("warning: the source has only %s, so longer cases loop it", scale.in_words(source_length))
    lengths = [scale.label(length) for length in grid.lengths]
    _write_new(request.out, draft.text(lengths, grid.settings, scale.in_words(source_length)))
    return NewRecipe(recipe, source_length)


def _check_paths(request: RecipeRequest) -> None:
    if os.path.lexists(request.out):
        raise HayrickError(
            f"{request.out} exists, and is never overwritten: remove it, or choose another --out"
        )
    if request.out.suffix.lower() != ".toml":
        raise HayrickError(f"--out {request.out}: a recipe's name ends in .toml")
    if not request.source.exists():
        raise HayrickError(f"{request.source} is not a file or folder: check the path")


def _medium(request: RecipeRequest) -> Medium:
    """The one asked for, or else the one that has the most files; of two, the one with more bytes."""
    if request.modality and request.modality not in MEDIA:
        raise HayrickError(f"unknown modality {request.modality!r}: {suggest(request.modality, MEDIA)}")
    files: Counter[str] = Counter()
    sizes: Counter[str] = Counter()
    for name, size in _sizes(request.source).items():
        if found := next((medium for medium in MEDIA.values() if _reads(medium, name)), None):
            files[found.name] += 1
            sizes[found.name] += size
    options = [request.modality] if request.modality else list(files or MEDIA)
    if request.needles:
        suitable = [name for name in options if MEDIA[name].takes_questions]
        if not suitable:
            raise HayrickError(
                f"{request.source} is {options[0]}, and your own questions can be hidden only in text: "
                "leave out --needles"
            )
        options = suitable
    medium = MEDIA[max(options, key=lambda name: (files[name], sizes[name]))]
    if request.tokenizer and "tokenizer" not in medium.recipe_keys:
        raise HayrickError(f"--tokenizer is for text, and {request.source} is {medium.name}")
    if len(files) > 1 and not (request.modality or request.needles):
        log.info(
            "%s has %s: taking the %s. --modality chooses", request.source, " and ".join(files), medium.name
        )
    return medium


def _sizes(source: Path) -> dict[str, int]:
    if source.is_dir():
        return {str(path): path.lstat().st_size for path in sorted(walk(source, []))}
    return dict(stated_sizes(source)) if is_archive(source) else {str(source): source.stat().st_size}


def _reads(medium: Medium, name: str) -> bool:
    kind = medium.source_kind
    others = (*kind.extracted_suffixes, *DOCUMENT_SUFFIXES) if kind.extracted_suffixes else ()
    return name.lower().endswith((*kind.suffixes, *others))


def _fitting_lengths(scale: Scale, source_length: int) -> tuple[int, ...]:
    rate = scale.units_per_second
    usual = [int(seconds * rate) for seconds in _SECONDS] if rate else _COUNTS
    if fitting := tuple(length for length in usual if length <= _SHARE_FILLED * source_length):
        return fitting[min(2, max(0, len(fitting) - 4)) :]  # only a small source needs the very shortest
    raise HayrickError(
        f"the source has only {scale.in_words(source_length)}, too little to fill a case without looping: "
        "give more, or choose --lengths"
    )


def _with_room_for_questions(
    grid: Grid, recipe: Recipe, engine: LayoutEngine, scale: Scale, *, keep_lengths: bool
) -> Grid:
    """Drops lengths that the needles would crowd. Where too few would be left, fewer questions share a context."""
    must_fit = grid.lengths[0] if keep_lengths else grid.lengths[-3:][0]
    for per_context in range(grid.settings["per_context"], 0, -1):
        grid = replace(grid, settings={"per_context": per_context})
        needed = QuestionWriter(grid, recipe, engine, scale).smallest_length()
        if needed <= must_fit:
            break
    fitting = tuple(length for length in grid.lengths if keep_lengths or length >= needed)
    return replace(grid, lengths=fitting or grid.lengths[-1:])


def _few(lengths: Sequence[int]) -> tuple[int, ...]:
    """The shortest, the longest, and others evenly between."""
    places = {round(step * (len(lengths) - 1) / (_MOST_LENGTHS - 1)) for step in range(_MOST_LENGTHS)}
    return tuple(lengths[place] for place in sorted(places))


@dataclass(frozen=True)
class _Draft:
    """The recipe's text. Comments hold none of the user's words, and values are quoted."""

    request: RecipeRequest
    medium: Medium
    seed: int

    def parsed(self) -> Recipe:
        """With any lengths that were asked for, and otherwise one that stands in until the source is measured."""
        table = tomllib.loads(self.text(self.request.lengths or ["1"], settings={}, source_size=""))
        # The recipe's folder may not exist yet, so no path can lead through it.
        table["source"] = str(self.request.source.resolve())
        if self.request.needles:
            table["grid"][0]["file"] = str(self.request.needles)
        if tokenizer := self._local_tokenizer():
            table["tokenizer"] = str(tokenizer.resolve())
        return parse_recipe(table, self.request.out, find_questions=Path)

    def text(self, lengths: Sequence[str], settings: Mapping[str, int], source_size: str) -> str:
        lines = [
            *self._top(),
            "[[grid]]",
            f"task = {_quoted(QUESTIONS if self.request.needles else 'needle')}",
            f"# The source has {source_size}.",
            f"lengths = [{', '.join(map(_quoted, lengths))}]",
            "depths = 5  # evenly, from the start to the end",
        ]
        if self.request.needles:
            lines.append(f"file = {self._path(self.request.needles)}")
        if self.request.needles and self.request.needles_encoding:
            lines.append(f"encoding = {_quoted(self.request.needles_encoding)}")
        if per_context := settings.get("per_context"):
            lines += [
                f"per_context = {per_context}  # so many questions share a context, which a server can cache",
                "# To ask in another language, give the whole prompt:",
                r'# prompt = "{context}\n\nFrage: {question}"',
            ]
        return "\n".join(lines) + "\n"

    def _top(self) -> list[str]:
        lines = [
            "# Paths are relative to this file. After any change, raise the version.",
            f"name = {_quoted(self.request.name or _name_from(self.request.out))}",
            'version = "1.0.0"',
            f"modality = {_quoted(self.medium.name)}",
            f"source = {self._path(self.request.source)}",
        ]
        if "extract" in self.medium.recipe_keys:
            lines.append("extract = true  # read PDF, docx, HTML, EPUB and CSV files too")
        if "tokenizer" in self.medium.recipe_keys:
            local = self._local_tokenizer()
            tokenizer = self._path(local) if local else _quoted(self.request.tokenizer or DEFAULT_TOKENIZER)
            lines.append(f"tokenizer = {tokenizer}  # lengths are in its tokens, so name your model's")
        return [*lines, f"seed = {self.seed}  # drawn for this recipe", ""]

    def _local_tokenizer(self) -> Path | None:
        path = Path(self.request.tokenizer or "").expanduser()
        return path if self.request.tokenizer and path.exists() else None

    def _path(self, path: Path) -> str:
        """It starts with a dot, so that it is never taken for a named source or a home folder."""
        target = path.absolute().parent.resolve() / path.name
        try:
            relative = Path(os.path.relpath(target, self.request.out.absolute().parent.resolve())).as_posix()
        except ValueError:  # on another drive
            return _quoted(target.as_posix())
        return _quoted(relative if relative.split("/")[0] in (".", "..") else f"./{relative}")


def _name_from(out: Path) -> str:
    letters = unicodedata.normalize("NFKD", out.stem).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9]+", "-", letters)[:64].strip("-") or "own"


def _quoted(text: str) -> str:
    """JSON's escapes are TOML's too, but for two kinds of character."""
    if re.search("[\ud800-\udfff]", text):
        raise HayrickError(f"{text!a} is not valid Unicode, which a recipe must be: rename it")
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")


def _write_new(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("x", encoding="utf-8", newline="\n")  # one may have appeared while the source was read
    try:
        with file:
            file.write(text)
    except BaseException:
        path.unlink()
        raise
