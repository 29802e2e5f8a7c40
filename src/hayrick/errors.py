"""The exceptions that users meet, and help with wording them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class HayrickError(Exception):
    """Something that the user can put right. The message says what, where and how."""


class TooLongError(HayrickError):
    """Raise this from `ask` when a case is more than the model can read."""


class MediumRefusedError(HayrickError):
    """The API or the model takes none of a set's medium, at any length."""


class OtherSettingsError(HayrickError):
    """A predictions file was made by another model, or with other settings."""


def suggest(wrong: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else all of them."""
    import difflib

    names = sorted(known)
    nearest = difflib.get_close_matches(wrong.lower(), names, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from: {', '.join(names)}"


@contextmanager
def located(place: object) -> Iterator[None]:
    """Start the message of any error raised inside with where it happened."""
    try:
        yield
    except HayrickError as error:
        error.args = (f"{place}: {error}",)
        raise
