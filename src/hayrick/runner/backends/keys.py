"""Reading keys from the environment, and keeping them out of all that is written."""

import json
import os
import re
from urllib.parse import quote

from hayrick.errors import HayrickError
from hayrick.scores.replies import REASON_CHARACTERS

REAL_KEY_CHARACTERS = 16  # a placeholder such as "none" must not be redacted from a reply

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)


def api_key(*variables: str, default: str = "") -> str:
    """From the first of these environment variables that is set."""
    for name in variables:
        if key := os.environ.get(name, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise HayrickError(f"{name} has a line break or a character outside ASCII: set it again")
            return key
    if not default:
        raise HayrickError(f"this API needs a key: set {variables[0]}")
    return default


def redact(text: str, shortest: int = 4) -> str:
    """The text without the environment's keys, save those too short to tell from ordinary words."""
    keys = {value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name)}
    for key in sorted((key for key in keys if len(key) >= shortest), key=len, reverse=True):
        for spelling in (key, json.dumps(key)[1:-1], key.replace("/", "\\/"), quote(key, safe="")):
            text = text.replace(spelling, "[key]")
    return text


def reason(text: str) -> str:
    """An error as one short line. It is cut after redacting, so that no start of a key is left."""
    return " ".join(redact(text).split(maxsplit=REASON_CHARACTERS))[:REASON_CHARACTERS]
