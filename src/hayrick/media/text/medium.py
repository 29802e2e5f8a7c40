"""What the rest of Hayrick asks of text, and the keys that its recipes take."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hayrick.errors import HayrickError
from hayrick.media.lengths import Scale
from hayrick.media.protocol import Medium
from hayrick.media.text import PLAIN_PROMPT, TOKENS
from hayrick.recipe import Options, Recipe, RecipeKey, integer_reader, read_flag, read_text
from hayrick.sources.listing import HUB_PREFIX, wanted_files
from hayrick.sources.texts import TEXTS, extras_to_read
from hayrick.store.manifest import TOKENIZER_FOLDER, Manifest, Storage

if TYPE_CHECKING:
    from hayrick._util.workers import Workers
    from hayrick.case import CaseRecord
    from hayrick.media.haystack import Prepared
    from hayrick.media.layout import LayoutEngine
    from hayrick.media.rendering import Renderer
    from hayrick.sources.source import Source
    from hayrick.store.reader import StoredSet

_REBUILD_USAGE = """This rebuilds a prompt of any length, byte for byte.

```python
hay = b"".join(table("haystack")["data"])


def prompt(case):
    def span(start, size):
        return (hay * ((start + size) // len(hay) + 1))[start : start + size].decode()

    return "".join(span(p["start"], p["size"]) if p["kind"] == "haystack" else p["text"] for p in case["pieces"])
```
"""
_REBUILD_SCENES_USAGE = """This rebuilds a prompt of any length, byte for byte: its context, then its own ending.

```python
hay = b"".join(table("haystack")["data"])
contexts = {row["id"]: row["pieces"] for row in table("contexts")}


def prompt(case):
    pieces = contexts[case["context"]] + case["pieces"]
    return "".join(hay[p["start"] : p["start"] + p["size"]].decode() if p["size"] else p["text"] for p in pieces)
```
"""
_REBUILD_LEDGERS_USAGE = """This rebuilds a prompt of any load, byte for byte: its context, then its own ending.

```python
contexts = {row["id"]: row for row in table("contexts")}
ledgers = table("ledgers")
rows = {ledger_id: row for row, ledger_id in enumerate(ledgers["id"])}


def prompt(case):
    context = contexts[case["context"]]
    ledger = ledgers[rows[context["ledger"]]]
    names, pairs = ledger["names"], zip(ledger["payers"], ledger["payees"])
    lines = [ledger["sentence"].format(key=names[payer], value=names[payee]) for payer, payee in pairs]
    pieces = context["pieces"] + case["pieces"]
    return "".join("\\n".join(lines) if p["kind"] == "ledger" else p["text"] for p in pieces)
```
"""


def _read_encoding(value: object, key: str) -> str:
    try:
        "".encode(read_text(value, key))
    except LookupError:
        raise HayrickError(f'unknown encoding {value!r}: name one such as "cp1252" or "utf-16"') from None
    return codecs.lookup(read_text(value, key)).name


def _read_ready_prompts(value: object, key: str) -> int:
    return 0 if value in (0, "0") else TOKENS.parse(value)


_RECIPE_KEYS = {
    "tokenizer": RecipeKey(
        is_path=True,
        if_missing='lengths of text need a tokenizer: add, say, tokenizer = "openai-community/gpt2"',
    ),
    "tokenizer_revision": RecipeKey(),
    "tokenizer_sha256": RecipeKey(),
    "chat_template": RecipeKey(read_flag, default=False),
    "reserve": RecipeKey(integer_reader(range(10**7 + 1)), default=0),
    "encoding": RecipeKey(_read_encoding, default="utf-8"),
    "extract": RecipeKey(read_flag),
    "column": RecipeKey(),
    "revision": RecipeKey(),
    "subset": RecipeKey(),
    "split": RecipeKey(),
    "documents": RecipeKey(integer_reader(range(1, 10**9 + 1))),
    "ready_prompts": RecipeKey(_read_ready_prompts, default=2**17),
}


class TextMedium(Medium):
    name = "text"
    recipe_keys = _RECIPE_KEYS
    takes_questions = True
    own_needle_prompt = PLAIN_PROMPT
    source_kind = TEXTS
    storage = Storage("bytes", shard_rows=512, group_rows=8, needle_group_rows=4096, compress=True)
    identified_by_source_bytes = False  # line endings and encodings do not count
    has_plain_prompt = True
    quick_check_length = 50_000
    check_job_length = 2_000_000
    least_tokens_per_unit = 0.75  # on English, the usual tokenizers are nearer to each other than this
    token_counts_title = "Tokens of the longest prompt at each length"
    few_tokens_cause = "the prompt was cut, or the tokenizer differs"

    def scale(self, options: Options, longest: int = 0) -> Scale:
        return TOKENS

    def check_grid(self, grid: Mapping[str, Any], task: str, options: Options) -> None:
        if "secret" in grid:
            raise HayrickError("'secret' fixes the word in video and audio; for text, give `values`")
        if "per_document" in grid and (options["chat_template"] or options["reserve"]):
            raise HayrickError(
                "an NLL document has no chat template and no reply: give it a recipe of its own"
            )

    def with_tokenizer(self, options: Options, tokenizer: str) -> Options:
        return {**options, "tokenizer": tokenizer, "tokenizer_revision": None, "tokenizer_sha256": None}

    def recipe_to_rebuild(self, manifest: Manifest) -> dict[str, Any]:
        recipe, tokenizer = super().recipe_to_rebuild(manifest), manifest["tokenizer"]
        assert tokenizer
        recipe["tokenizer_sha256"] = tokenizer["sha256"]
        if tokenizer["revision"]:
            recipe["tokenizer_revision"] = tokenizer["revision"]
        if f"{TOKENIZER_FOLDER}/tokenizer.json" in manifest["files"]:
            recipe["tokenizer"] = f"{TOKENIZER_FOLDER}/tokenizer.json"
        return {key: value for key, value in recipe.items() if value is not None}

    def extras_to_build(self, recipe: Recipe, supplied: Path | None) -> Sequence[str]:
        from hayrick.sources.source import local_path

        if recipe.source.startswith(HUB_PREFIX) and not supplied:
            return ["datasets"]
        try:
            if not (root := local_path(recipe, supplied)):
                return []
            return extras_to_read(wanted_files(root, TEXTS.for_recipe(recipe), recipe.include), recipe)
        except (HayrickError, OSError):  # the build says what is wrong with the source
            return []

    def prepare(self, recipe: Recipe, source: Source, cache: Path, workers: Workers) -> Prepared:
        from hayrick.media.text.prepare import prepare

        return prepare(recipe, source, cache, workers)

    def layout_engine(self, recipe: Recipe) -> LayoutEngine:
        from hayrick.media.text.engine import TextLayoutEngine

        return TextLayoutEngine(recipe)

    def library_versions(self) -> dict[str, str]:
        import tokenizers

        return {"tokenizers": tokenizers.__version__}

    def renderer(self, stored: StoredSet) -> Renderer:
        from hayrick.media.text.render import TextRenderer

        return TextRenderer(stored)

    def checker(self, stored: StoredSet) -> Callable[[CaseRecord], None]:
        from hayrick.media.text.check import TextChecker

        return TextChecker(stored)

    def token_counts(
        self,
        folder: Path,
        manifest: Manifest,
        lengths: Sequence[int],
        tokenizer: str | None,
        workers: Workers,
    ) -> dict[str, list[int]]:
        if not tokenizer:
            assert manifest["tokenizer"]
            return {manifest["tokenizer"]["name"]: list(lengths)}
        from hayrick.media.text.check import longest_prompts

        longest = longest_prompts(folder, tokenizer, workers)
        return {tokenizer: [longest[length] for length in lengths]}

    def card_usage(self, manifest: Manifest, tables: Sequence[str]) -> list[str]:
        if "ledgers" in tables:
            return [_REBUILD_LEDGERS_USAGE]
        if "haystack" not in tables:
            return []
        return [_REBUILD_SCENES_USAGE if "contexts" in tables else _REBUILD_USAGE]


MEDIUM = TextMedium()
