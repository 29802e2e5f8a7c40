"""What the tasks of `gate` share: their words, and questions whose reply can be started.

Only an answer's first token is scored. So each word is one token under usual tokenizers, and no two begin with the
same three letters. The tasks' largest settings together need fewer names than there are words, so no name is a pair.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from hayrick.spec import Statement
from hayrick.tasks.scene_task import Asked, Form


@cache
def gate_words() -> tuple[str, ...]:
    return tuple(Path(__file__).with_name("gate_words.txt").read_text(encoding="utf-8").split())


class StartedQuestion(NamedTuple):
    """A question about a {key}, and the start of its reply."""

    question: Form
    reply_start: Form

    def ask(self, key: object, answer: object, options: Sequence[str], targets: Sequence[Statement]) -> Asked:
        return Asked(
            self.question.write(key=key), [str(answer)], options, targets, self.reply_start.write(key=key)
        )

    def look_up(self, answers: dict[str, str], question: str) -> list[str] | None:
        """As `SceneTask.solve`, given the answer for each key."""
        if not (asked := self.question.read(question)):
            return None
        return [answers[asked["key"]]] if asked["key"] in answers else []
