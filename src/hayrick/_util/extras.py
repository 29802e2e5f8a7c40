"""The extras of pyproject.toml, and the check that a command makes before it starts work that needs one."""

from importlib.util import find_spec
from typing import NamedTuple

from hayrick.errors import HayrickError


class Extra(NamedTuple):
    purpose: str
    modules: tuple[str, ...]


_FFMPEG = ("ffmpeg", "imageio_ffmpeg")
EXTRAS = {
    "run": Extra("asking an OpenAI-compatible server", ("openai",)),
    "anthropic": Extra("asking Anthropic's API", ("anthropic",)),
    "gemini": Extra("asking Google's API", ("google.genai",)),
    "video": Extra("building or rendering film", _FFMPEG),
    "audio": Extra("building or rendering speech", (*_FFMPEG, "librosa", "soundfile")),
    "documents": Extra(
        "reading PDF, docx, HTML, EPUB or xlsx files",
        ("anydoc", "css_inline", "lxml", "pdfplumber", "pypdfium2", "python_calamine", "webencodings"),
    ),
    "datasets": Extra("reading text from a Hub data set", ("datasets",)),
    "webdataset": Extra("exporting as WebDataset", ("webdataset",)),
    "transformers": Extra("loading a model", ("torch", "transformers")),
    "dask": Extra("working on a Dask cluster", ("distributed",)),
    "inspect": Extra("reading .eval logs, unless `inspect log convert` has made them JSON", ("inspect_ai",)),
}


def require_extras(*names: str) -> None:
    """Raises with one line that installs all that are missing. It imports none of them."""
    missing = [name for name in sorted(set(names)) if not all(map(_is_installed, EXTRAS[name].modules))]
    if missing:
        purposes = ", and for ".join(EXTRAS[name].purpose for name in missing)
        command = f'pip install ".[{",".join(missing)}]"'
        raise HayrickError(
            f"this install lacks the packages for {purposes}. In your clone of Hayrick, run: {command}"
        )


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # the package that would hold it is missing too
        return False
