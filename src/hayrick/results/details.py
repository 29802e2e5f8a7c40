"""What `hayrick run` notes beside a reply. Other files may use the same names for other things."""

import json
import math
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from hayrick_scoring.predictions import supersedes
from hayrick_scoring.records import Prediction, Record

TOKEN_COUNT = re.compile(r"([0-9]{1,15})(?:\.0)?")
MAX_SETTINGS_DEPTH = 20


class Details(TypedDict, total=False):
    warnings: list[str]  # only if there are any, whether or not the case was scored
    prompt_tokens: int  # as the server counted them
    cached_tokens: int
    made_by: str  # the model and its settings, as JSON with sorted keys
    provider: str  # who served it, behind a gateway
    find_length: bool  # it was chosen by a search for the effective length


def details_of(prediction: Prediction) -> Details:
    fields = prediction.fields
    details: Details = {}
    written = fields["warnings"] if isinstance(fields.get("warnings"), list) else []
    if warnings := [text for text in written if isinstance(text, str) and text.strip()]:
        details["warnings"] = warnings
    if fields.get("find_length") is True:
        details["find_length"] = True
    if prediction.status in ("error", "missing"):
        return details  # a failure says nothing of a model, and a wrong setting may have caused it
    if tokens := token_count(fields.get("prompt_tokens")):  # some servers write 0 when they do not count
        details["prompt_tokens"] = tokens
        if (cached := token_count(fields.get("cached_tokens"))) is not None:
            details["cached_tokens"] = cached
    if settings := settings_of(fields):
        details["made_by"] = sys.intern(json.dumps(settings, sort_keys=True))
    if isinstance(fields.get("provider"), str) and fields["provider"].strip():
        details["provider"] = fields["provider"]
    return details


def reason_of(prediction: Prediction) -> str:
    """Why the case was not scored, if the line says."""
    reason = prediction.fields.get("reason")
    return reason if isinstance(reason, str) else ""


def with_details_of_repeats(prediction: Prediction, lines: Sequence[Prediction]) -> Prediction:
    """So that the order of equal lines cannot hide a warning, or change a result."""
    equal = [line for line in lines if not supersedes(prediction, line)]
    if len(equal) == 1:
        return prediction
    repeats = list(map(details_of, equal))
    fields = {
        **prediction.fields,
        "warnings": sorted({text for each in repeats for text in each.get("warnings", [])}),
    }
    for key in ("prompt_tokens", "cached_tokens"):
        fields[key] = min((each[key] for each in repeats if key in each), default=None)
    fields["settings"] = json.loads(
        min((each["made_by"] for each in repeats if "made_by" in each), default="{}")
    )
    return prediction._replace(fields=fields)


def token_count(written: Any) -> int | None:
    count = TOKEN_COUNT.fullmatch(str(written).strip())
    return int(count[1]) if count else None


def settings_of(fields: Mapping[str, Any]) -> Record:
    """The row's `settings` that are set, with the name of the model from there or from the row."""
    written = fields["settings"] if isinstance(fields.get("settings"), dict) else {}
    settings = {name: value for name, value in written.items() if value not in (None, {}) and is_plain(value)}
    for name in (settings.pop("model", None), fields.get("model")):
        if isinstance(name, str) and name.strip():
            return {**settings, "model": name}
    return settings


def is_plain(value: Any, depth: int = 0) -> bool:
    """Whether it can be written out as standard JSON."""
    if isinstance(value, (dict, list)):
        inner = value.values() if isinstance(value, dict) else value
        return depth < MAX_SETTINGS_DEPTH and all(is_plain(each, depth + 1) for each in inner)
    return not isinstance(value, float) or math.isfinite(value)


def flat_settings(settings: Record, prefix: str = "") -> Record:
    """Those that are set, by dotted names such as extra_body.reasoning.effort."""
    flat = {}
    for name, value in settings.items():
        if isinstance(value, dict):
            flat.update(flat_settings(value, f"{prefix}{name}."))
        elif value is not None:
            flat[prefix + name] = value
    return flat
