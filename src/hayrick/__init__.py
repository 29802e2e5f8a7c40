"""Needle-in-a-haystack benchmarks for long-context models.

The names in `__all__` are the public interface. Every submodule is internal.
"""

from typing import TYPE_CHECKING, Any

from hayrick.errors import HayrickError, TooLongError
from hayrick.version import VERSION

if TYPE_CHECKING:
    from hayrick.api import Case, HaystackSet, HaystackSuite, Reply, TransformersModel, open

__version__ = VERSION
__all__ = [
    "Case",
    "HayrickError",
    "HaystackSet",
    "HaystackSuite",
    "Reply",
    "TooLongError",
    "TransformersModel",
    "open",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts without pyarrow.
    if name in __all__:
        from hayrick import api

        return getattr(api, name)
    raise AttributeError(f"module 'hayrick' has no attribute {name!r}")
