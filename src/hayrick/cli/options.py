"""From the options that several commands share to the library's objects, and back to words."""

from argparse import Namespace
from typing import TYPE_CHECKING

from hayrick.media.text import TOKENS
from hayrick.selection import Selection
from hayrick.sets.find import find_sets
from hayrick.sets.named import NamedSets

if TYPE_CHECKING:
    from hayrick.export.services import Generation


def named_sets(arguments: Namespace) -> NamedSets:
    return find_sets(arguments.set, dict(arguments.source)).of_medium(arguments.modality)


def selection(arguments: Namespace) -> Selection:
    return Selection.of(
        arguments.case,
        arguments.task,
        arguments.lengths,
        arguments.depths,
        arguments.max_length,
        arguments.max_load,
    )


def generation(arguments: Namespace) -> "Generation":
    from hayrick.export.services import Generation, read_system

    return Generation(
        arguments.model,
        arguments.max_output_tokens,
        arguments.temperature,
        arguments.extra_body,
        read_system(arguments.system) if arguments.system else None,
    )


def token_count(written: str | None) -> int | None:
    return None if written is None else TOKENS.parse(written)


def source_words(arguments: Namespace) -> list[str]:
    """A command that we suggest needs these too, or it would fetch or build another set."""
    return [word for name, path in arguments.source for word in ("--source", f"{name}={path}")]
