"""The settings that are recorded with each prediction, and which of them a later run may change."""

import json
import math
from collections.abc import Collection
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path

from hayrick.errors import OtherSettingsError
from hayrick.export.services import Json
from hayrick.runner.backends import DEFAULT_DTYPE, Endpoint
from hayrick.runner.backends.keys import REAL_KEY_CHARACTERS, redact

_UNSTATED: Json = {"api": "chat", "system_sha256": None}
"""A line leaves these out when they have these values."""

_LIMIT = "max_output_tokens"


def settings_of(endpoint: Endpoint, modality: str) -> Json:
    """The address is not among them: a model may move."""
    settings = asdict(endpoint.generation)
    settings[_LIMIT] = endpoint.reply_limit if endpoint.api == "anthropic" else endpoint.max_output_tokens
    system = settings.pop("system")
    settings = dict(json.loads(redact(json.dumps(settings), REAL_KEY_CHARACTERS)))
    settings |= endpoint.media_settings(modality)
    if endpoint.is_local:
        settings["dtype"] = endpoint.dtype or DEFAULT_DTYPE
    further = {"api": endpoint.api, "system_sha256": sha256(system.encode()).hexdigest() if system else None}
    return settings | {key: value for key, value in further.items() if value != _UNSTATED[key]}


def check_settings(path: Path, row: Json, settings: Json, ignored: Collection[str]) -> bool:
    """Only the reply limit may differ from the line's, and it may not fall. Gives whether it has risen."""
    old, new = _UNSTATED | row["settings"], _UNSTATED | settings
    keys = sorted(key for key in old | new if key not in ignored and old.get(key) != new.get(key))
    if not keys:
        return False
    # A line that states no limit was under the server's own, which is at least what the reply used.
    used = row.get("output_tokens") or len(row.get("output", "").split())
    old_limit, new_limit = old.get(_LIMIT) or used, new.get(_LIMIT) or math.inf
    if keys != [_LIMIT] or new_limit < old_limit:
        changes = "; ".join(f"{key} {old.get(key)!r}, not {new.get(key)!r}" for key in keys)
        raise OtherSettingsError(f"{path} was made with {changes}: use the same settings, or another file")
    return bool(new_limit > old_limit)
