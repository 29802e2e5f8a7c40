"""Finding the recipes that a command line or a manifest names, and the files given for their sources."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hayrick import bundled
from hayrick.builder.recipe_file import load_recipe, parse_recipe
from hayrick.errors import HayrickError, located, suggest
from hayrick.media import MEDIA, medium_of
from hayrick.recipe import Recipe, parse_load, seed_from_name
from hayrick.store.manifest import Manifest, parse_manifest


@dataclass(frozen=True)
class Variant:
    """Changes that flags make to a recipe. Each adds to the name of the set's folder."""

    seed: int | None = None
    tokenizer: str | None = None
    max_length: str | None = None
    max_load: int | str | None = None

    def apply(self, recipe: Recipe) -> Recipe:
        # Other cases have other ids, so none of them is withdrawn.
        if self.seed is not None:
            withdrawn = recipe.withdrawn if self.seed == recipe.seed else None
            variant = f"-seed-{self.seed}"
            recipe = replace(recipe, seed=self.seed, withdrawn=withdrawn, variant=variant, is_twin=True)
        if self.tokenizer:
            recipe = _with_tokenizer(recipe, self.tokenizer)
        with located(recipe.path):
            if self.max_load is not None and recipe.loads:
                recipe = _up_to_load(recipe, parse_load(self.max_load))
            elif self.max_length:
                recipe = _shortened(recipe, self.max_length)
        return recipe


def _up_to_load(recipe: Recipe, limit: int) -> Recipe:
    if limit < recipe.loads[0]:
        raise HayrickError(f"--max-load {limit} leaves no case: the lowest load is {recipe.loads[0]:,}")
    highest = max(load for load in recipe.loads if load <= limit)
    grid = replace(recipe.grids[0], max_load=highest)
    return replace(recipe, grids=(grid,), variant=f"{recipe.variant}-max-load-{highest}")


def _with_tokenizer(recipe: Recipe, tokenizer: str) -> Recipe:
    name = tokenizer
    if (path := Path(tokenizer).expanduser()).exists():  # a recipe's own paths are relative to its file
        tokenizer = str(path := path.resolve())
        name = path.parent.name if path.name == "tokenizer.json" else path.name
    options = MEDIA[recipe.modality].with_tokenizer(recipe.options, tokenizer)
    if options is None:
        return recipe
    suffix = re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-.")[-64:]
    return replace(recipe, options=options, withdrawn=None, variant=f"{recipe.variant}-{suffix}")


def _shortened(recipe: Recipe, written: str) -> Recipe:
    if recipe.loads:
        raise HayrickError(
            "a ledger's length is known only once it is built: give --max-load, not --max-length"
        )
    scale = MEDIA[recipe.modality].scale(recipe.options)
    longest = scale.parse(written)
    grids = [
        replace(
            grid,
            lengths=tuple(length for length in grid.lengths if length <= longest),
            tiers=tuple(tier for tier in grid.tiers if tier <= longest),
        )
        for grid in recipe.grids
        if grid.lengths[0] <= longest
    ]
    if not grids:
        shortest = min(grid.lengths[0] for grid in recipe.grids)
        raise HayrickError(
            f"--max-length {written} leaves no case: the shortest is {scale.in_words(shortest)}"
        )
    lengths = "|".join(str(length) for grid in grids for length in grid.lengths)
    withdrawn = {
        case_id: reason
        for case_id, reason in (recipe.withdrawn or {}).items()
        if re.search(rf"-({lengths})-\d+-\w+$", case_id)  # an id gives its case's length
    }
    variant = f"{recipe.variant}-max-{scale.label(longest)}"
    return replace(recipe, grids=tuple(grids), withdrawn=withdrawn or None, variant=variant)


def find_recipes(names: Sequence[str]) -> list[Recipe]:
    """Each name is a recipe file, a set's manifest, a folder of recipes, a bundled suite, or SUITE/RECIPE."""
    paths = dict.fromkeys(path for name in names for path in _paths(name))
    by_folder: dict[str, Recipe] = {}
    for path in paths:
        recipe = _load(path)
        other = by_folder.setdefault(recipe.folder_name.lower(), recipe)
        if not other.path.samefile(path):
            raise HayrickError(f"{other.path} and {path} both make {recipe.folder_name}: rename one")
    return list(by_folder.values())


def recipes_with_sources(
    names: Sequence[str], supplied: Mapping[str, Path], variant: Variant
) -> list[tuple[Recipe, Path | None]]:
    """Each recipe, with what `--source` gives for it. A source that no recipe has is an error."""
    recipes = [variant.apply(recipe) for recipe in find_recipes(names)]
    if variant.tokenizer and not any("tokenizer" in recipe.options for recipe in recipes):
        raise HayrickError("--tokenizer is for text, and no recipe here is text")
    if variant.max_load is not None and not any(recipe.loads for recipe in recipes):
        raise HayrickError("--max-load is for ledgers, and no recipe here has 'loads': give --max-length")
    sourced = [recipe for recipe in recipes if recipe.source]
    known = {name for recipe in sourced for name in (recipe.source, recipe.resolved()["source"])}
    for name, path in supplied.items():
        if name not in known:
            raise HayrickError(f"--source {name}: no recipe here has that source: {suggest(name, known)}")
        if not path.exists():
            raise HayrickError(f"--source {name}: {path} does not exist: check the path")
    return [
        (recipe, supplied.get(recipe.source) or supplied.get(recipe.resolved().get("source", "")))
        for recipe in recipes
    ]


def _load(path: Path) -> Recipe:
    if path.suffix.lower() != ".json":
        return load_recipe(path)
    manifest = parse_manifest(path.read_bytes(), str(path))
    with located(path):
        recipe = recipe_of(manifest, path)
    # A twin or a shorter build keeps its name, so that it is not taken for the full set. Where the manifest
    # does not give the name, the folder does.
    own = re.fullmatch(rf"{re.escape(recipe.folder_name)}(-(seed|max)-\d[\w.-]*)", path.resolve().parent.name)
    variant = re.sub(r"[^\w.-]", "-", str(manifest.get("variant", own[1] if own else "")))
    return replace(recipe, is_twin=is_twin(manifest, path.parent), variant=variant)


def is_twin(manifest: Manifest, folder: Path) -> bool:
    """Whether a set was built with `--seed`. Older manifests do not say, so the folder and the seed count too."""
    stated = manifest["recipe"]
    names = (folder.name, folder.resolve().name)
    if manifest.get("twin") or any(re.search(rf"-seed-{stated['seed']}(?!\d)", name) for name in names):
        return True
    if stated["seed"] in (0, seed_from_name(stated["name"])):  # anyone knows these
        return False
    paths = {path for paths in bundled.recipes().values() for path in paths}
    return any(
        (original.name, original.source) == (stated["name"], stated.get("source", ""))
        and original.seed != stated["seed"]
        for original in map(load_recipe, paths)
    )


def _paths(name: str) -> list[Path]:
    if Path(name).is_file():
        return [Path(name)]
    if found := bundled.recipes_in(Path(name)):
        return found
    offered = bundled.recipes()
    if name not in offered:
        raise HayrickError(
            f"{name!r} is not a recipe, a folder of recipes or a suite: {suggest(name, offered)}"
        )
    return offered[name]


def recipe_of(manifest: Manifest, path: Path) -> Recipe:
    """A manifest may come from anyone, so its recipe can name no file of this machine."""
    table = medium_of(manifest).recipe_to_rebuild(manifest)
    table["grid"] = [  # as text, depths cannot be taken for fractions
        grid | ({"depths": [f"{depth:f}%" for depth in grid["depths"]]} if "depths" in grid else {})
        for grid in table["grid"]
    ]
    return replace(parse_recipe(table, path), untrusted=True)
