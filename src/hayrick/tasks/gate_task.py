"""What the tasks of `gate` share: their words, and questions whose reply can be started.

Only an answer's first token is scored. So each word is one token under usual tokenizers, and no two begin with the
same three letters. The tasks' largest settings together need fewer names than there are words, so no name is a pair.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from hayrick.spec import Statement
from hayrick.tasks.scene_task import Asked, Form, SceneContext, Written


@cache
def gate_words() -> tuple[str, ...]:
    return tuple(Path(__file__).with_name("gate_words.txt").read_text(encoding="utf-8").split())


class StartedQuestion(NamedTuple):
    """A question about a {key}, and the start of its reply."""

    question: Form
    reply_start: Form

    def ask(self, chain: Sequence[Statement], entries: Sequence[Statement]) -> Asked:
        """About the chain's first key. The answer is its last value, and a reply might give any entry's."""
        key, options = chain[0].key, [entry.value for entry in entries]
        text, start = self.question.write(key=key), self.reply_start.write(key=key)
        return Asked(text, [chain[-1].value], options, chain, start)

    def with_entries(
        self, context: SceneContext, form: Form, keys: Sequence[str], values: Sequence[str]
    ) -> Written:
        """A statement of each key's value, and questions about some of them."""
        entries = list(map(form.statement, keys, values, context.depths(len(keys))))
        return Written(entries, [self.ask([entry], entries) for entry in context.to_ask(entries)])

    def look_up(self, answers: dict[str, str], question: str) -> list[str] | None:
        """As `SceneTask.solve`, given the answer for each key."""
        if not (asked := self.question.read(question)):
            return None
        return [answers[asked["key"]]] if asked["key"] in answers else []
