"""Writing Markdown in which a user's words stay words."""

import html
import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote


def plain(text: str) -> str:
    """Text that must not become Markdown or HTML."""
    escaped = re.sub(r"([\\`*_\[\]#|~$!])", r"\\\1", " ".join(text.split()))
    return html.escape(re.sub(r"^(\d+(?=[.)]( |$))|)([-+.)])", r"\1\\\3", escaped), quote=False)


def fenced(language: str, text: str) -> str:
    """A code block that nothing in `text` can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.strip()}\n{fence}"


def safe_url(url: str) -> str:
    return quote(url, safe=":/?#@&=+,;%")


def link(url: str) -> str:
    return f"<{safe_url(url)}>" if re.match("https?://", url) else plain(url)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *rows])


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def paragraphs(*blocks: str | None) -> str:
    return "\n\n".join(block for block in blocks if block)
