"""Text set up for one recipe: its wording, its tokenizer, and its placer."""

from dataclasses import replace
from pathlib import Path

from hayrick._util.strings import fill
from hayrick._util.workers import Workers
from hayrick.errors import HayrickError
from hayrick.media.haystack import Prepared
from hayrick.media.layout import LayoutEngine, Placer
from hayrick.media.text import PLAIN_PROMPT
from hayrick.media.text.chat_template import SPECIAL_TOKENS_FILE, TEMPLATE_FILES, ChatTemplate
from hayrick.media.text.documents import Documents
from hayrick.media.text.exact import ExactCutter, bare_prompt
from hayrick.media.text.index import TextLoop, TokenIndex
from hayrick.media.text.ledger import LedgerPlacer
from hayrick.media.text.place import TextPlacer
from hayrick.media.text.tokenizer import find_tokenizer
from hayrick.media.vocabulary import Vocabulary, word_list
from hayrick.recipe import LEDGER, QUESTIONS, SCENE, Recipe
from hayrick.spec import LayoutRequest, Wording
from hayrick.store.manifest import TOKENIZER_FOLDER, TokenizerRecord

WORDING = Wording(
    needle="The special magic {key} number is: {value}",
    link="The special magic {key} number is the same as the special magic {value} number",
    noun="special magic number",
    subject="special magic {key} number",
    prompt=PLAIN_PROMPT,
)
PAPER_WORDING = replace(
    WORDING,
    prompt="<context>\n{context}\n</context>\n\n{question} Don't give information outside the document or "
    "repeat your findings\n\nHere is the magic number from the context:",
)
SCENE_PROMPT = (
    "The text below has short statements scattered through it, each on a line of its own. "
    "The question at the end is about those statements, not about the rest of the text.\n\n"
    "<text>\n{context}\n</text>\n\nQuestion: {question}"
)
QUESTIONS_PROMPT = (
    "<documents>\n{context}\n</documents>\n\nQuestion: {question}\n\n"
    "Answer briefly from the documents above, in the language of the question."
)
LEDGER_PROMPT = (
    "Each line below records one payment, and the payments are listed in the order in which they were made.\n\n"
    "{context}\n\nQuestion: {question}"
)
_SHARED_PROMPTS = {SCENE: SCENE_PROMPT, LEDGER: LEDGER_PROMPT, QUESTIONS: QUESTIONS_PROMPT}

_LEAST_HAYSTACK_TOKENS = 8


class TextLayoutEngine(LayoutEngine):
    wording = WORDING
    paper_wording = PAPER_WORDING
    keyed_needle = WORDING.needle
    shared_prompts = _SHARED_PROMPTS

    def __init__(self, recipe: Recipe) -> None:
        recipe.locate(recipe.options["tokenizer"])  # refuses a path that the recipe may not name
        self._tokenizer = tokenizer = find_tokenizer(
            recipe.options["tokenizer"],
            recipe.locate("."),
            recipe.options["tokenizer_revision"],
            recipe.options["tokenizer_sha256"],
        )
        template_tokens = 0
        if recipe.options["chat_template"]:
            template_tokens = _template_tokens(ChatTemplate(tokenizer), recipe)
        self._overhead: int = template_tokens + recipe.options["reserve"]
        room = {"template_tokens": template_tokens, "reserve": recipe.options["reserve"]}
        self.preparation = {"tokenizer_sha256": tokenizer.sha256, **room}
        self.inputs = self.preparation
        self.tokenizer_record = TokenizerRecord(
            name=tokenizer.name,
            revision=tokenizer.revision,
            sha256=tokenizer.sha256,
            template_tokens=template_tokens,
            reserve=recipe.options["reserve"],
        )
        self._companions = (*TEMPLATE_FILES, SPECIAL_TOKENS_FILE) if recipe.options["chat_template"] else ()

    @property
    def attachments(self) -> dict[str, Path]:
        """A local tokenizer, since nobody else could fetch it to check the lengths."""
        tokenizer = self._tokenizer
        if tokenizer.revision:
            return {}
        files = {name: tokenizer.companion(name) for name in self._companions} | {
            "tokenizer.json": tokenizer.file
        }
        return {f"{TOKENIZER_FOLDER}/{name}": file for name, file in files.items() if file}

    def vocabulary(self, needle: str) -> Vocabulary:
        return Vocabulary(word_list("cities"), values=None)

    def smallest_length(self, request: LayoutRequest) -> int:
        haystack = _LEAST_HAYSTACK_TOKENS * max(1, len(request.statements))
        return self._tokenizer.count(bare_prompt(request)) + self._overhead + haystack

    def placer(self, haystack: Prepared, cache: Path, workers: Workers) -> Placer:
        if not haystack.size:
            return LedgerPlacer(self._tokenizer, self._overhead)
        loop = TextLoop(Path(haystack.places[0].file), haystack.size)
        index = TokenIndex(loop, haystack.content_sha256, self._tokenizer, cache, workers)
        cutter = ExactCutter(index, self._tokenizer, self._overhead, Documents(index, haystack.document_ends))
        return TextPlacer(cutter, haystack.content_sha256, cache)


def _template_tokens(template: ChatTemplate, recipe: Recipe) -> int:
    """A prompt's first and last characters may merge with the template's, so each wording is tried."""
    question = "Give only the answer." if recipe.has_scenes else "What is it?"
    questions = [row.question for grid in recipe.grids for row in grid.rows] or [question]
    prompts = {
        grid.wording.get("prompt", _SHARED_PROMPTS.get(grid.context_kind, PAPER_WORDING.prompt))
        for grid in recipe.grids
    }
    counts = {
        template.added_tokens(fill(prompt, context="Some text.", question=asked))
        for prompt in prompts
        for asked in questions
    }
    if len(counts) > 1 and recipe.has_questions:
        raise HayrickError(
            "the chat template adds more tokens to one question than to another: "
            "end 'prompt' with words of its own, after {question}"
        )
    if len(counts) > 1:
        raise HayrickError(
            "the chat template adds more tokens to one grid's prompt than to another's: split the recipe"
        )
    return counts.pop()
