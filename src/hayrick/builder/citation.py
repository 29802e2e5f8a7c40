"""The BibTeX entry of a set or a suite."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from hayrick._util.markdown import safe_url

_HAYRICK_YEAR = 2026
"""Of this release of Hayrick. A build must not read the clock, so this dates a set until it is published."""
_TEX_WORDS = {
    "\\": "textbackslash",
    "{": "textbraceleft",  # BibTeX counts even an escaped brace
    "}": "textbraceright",
    "~": "textasciitilde",
    "^": "textasciicircum",
}


def citation(
    name: str,
    version: str,
    note: str,
    recipes: Sequence[Mapping[str, Any]],
    url: str | None,
    publisher: str | None,
    year_published: int | None,
) -> str:
    """The publisher and the year of publishing stand in for what the recipes do not state."""
    authors = dict.fromkeys(author for recipe in recipes for author in recipe.get("authors", ()))
    unstated_author = f"{{{_tex(publisher)}}}" if publisher else "Anonymous"
    fields = {
        "title": f"{{{_tex(name)}}} {_tex(version)}: a long-context benchmark built with {{Hayrick}}",
        "author": " and ".join(map(_author, authors)) or unstated_author,
        "year": max(int(recipe.get("year", year_published or _HAYRICK_YEAR)) for recipe in recipes),
        "url": url and safe_url(url),
        "note": _tex(note),
    }
    lines = ",\n".join(f"  {field} = {{{value}}}" for field, value in fields.items() if value)
    key = re.sub(r"[^A-Za-z0-9]+", "-", f"hayrick-{name}-{version}")
    return f"@misc{{{key},\n{lines}\n}}"


def _author(name: str) -> str:
    """Braces keep BibTeX from splitting a group's name."""
    is_group = re.search(r"\sand\s", name, re.IGNORECASE) or name.count(",") > 1
    return f"{{{_tex(name)}}}" if is_group else _tex(name)


def _tex(text: str) -> str:
    def escape(found: re.Match[str]) -> str:
        return f"\\{_TEX_WORDS[found[0]]}{{}}" if found[0] in _TEX_WORDS else f"\\{found[0]}"

    return re.sub(r"[\\{}~^&%$#_]", escape, " ".join(text.split()))
