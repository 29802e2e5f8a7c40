"""A release's `eval.yaml`, from which the Hub makes leaderboards."""

from collections.abc import Sequence
from typing import Any

import yaml

from hayrick._util.hashing import hash_bytes
from hayrick.builder.card import CardSubject
from hayrick.scores.leaderboards import leaderboards

EVAL_FILE = "eval.yaml"

_DESCRIPTION = "A benchmark for long-context models, built with Hayrick."
_HOW_TO_RUN = """\
# Inspect's own solvers and scorers cannot make these prompts or give these figures, so `inspect eval hf/...`
# stops with an error. Use `hayrick run`, or `inspect eval hayrick/haystack -T set=OWNER/NAME`.
"""


def eval_file(name: str, description: str | None, subjects: Sequence[CardSubject]) -> bytes | None:
    """None if no set has a leaderboard."""
    tasks = [_task(board.id, subject) for subject in subjects for board in leaderboards(subject.manifest)]
    if not tasks:
        return None
    benchmark = {
        "name": name,
        "description": description or _DESCRIPTION,
        "evaluation_framework": "inspect-ai",  # the Hub takes only a framework from its list
        "tasks": tasks,
    }
    body: bytes = (_HOW_TO_RUN + yaml.safe_dump(benchmark, sort_keys=False, allow_unicode=True)).encode()
    return _first_line(body) + b"\n" + body


def is_untouched(data: bytes) -> bool:
    """Whether it is exactly as some release wrote it."""
    first, _, body = data.partition(b"\n")
    return first == _first_line(body)


def _first_line(body: bytes) -> bytes:
    return (
        f"# `hayrick publish` updates this file until you edit it. Checksum: {hash_bytes(body)[:16]}".encode()
    )


def _task(task_id: str, subject: CardSubject) -> dict[str, Any]:
    return {
        "id": task_id,
        "config": f"{subject.config_prefix}cases",
        "split": "test",
        # The Hub requires these three of an Inspect task. The input is a column that `cases` lacks, on purpose:
        # with `question`, Inspect would ask without the context, and report the score as this benchmark's.
        "field_spec": {"input": "prompt", "target": "answers"},
        "solvers": [{"name": "generate"}],
        "scorers": [{"name": "includes"}],
    }
