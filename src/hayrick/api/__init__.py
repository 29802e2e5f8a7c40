"""The Python interface: open a set or a suite, and render its cases when they are needed."""

from hayrick.api.asking import TransformersModel
from hayrick.api.case import Case
from hayrick.api.opened import HaystackSet, HaystackSuite, open
from hayrick.reply import Reply

__all__ = ["Case", "HaystackSet", "HaystackSuite", "Reply", "TransformersModel", "open"]
