"""The lines of batch APIs' files: an id wrapped around a response or an error."""

import json

from hayrick.errors import HayrickError
from hayrick.scores.replies import Record, Reply, failure, reply_of

_ID_NAMES = ("key", "custom_id", "id", "case_id")
_ECHOED_SETTINGS = ("reasoning", "temperature", "top_p", "max_output_tokens")


def batch_result(row: Record) -> tuple[str, Reply] | None:
    """The case's id and reply, or None if the row is not from a batch API."""
    response, result = row.get("response"), row.get("result")
    if "custom_id" in row and isinstance(result, dict) and "type" in result:
        if result["type"] == "succeeded":
            return row["custom_id"], reply_of(result["message"])
        return row["custom_id"], failure(None, result.get("error") or result["type"])
    if "custom_id" in row and _is_openai(row):
        return row["custom_id"], _openai(row)
    keyed = "key" in row or isinstance(row.get("metadata"), dict)
    failed = not response and any(isinstance(row.get(name), dict) for name in ("error", "status"))
    if isinstance(response, dict) or "processed_time" in row or (keyed and failed and "id" not in row):
        return _google_id(row), _google(row)
    return None


def batch_settings(row: Record) -> Record:
    """The model that a batch's result names, and any of the request's settings that it repeats."""
    body = row
    for wrapper in ("response", "body", "result", "message"):
        body = _object_if_any(body.get(wrapper)) or body
    request = _object_if_any(row.get("request"))
    settings = _object_if_any(request.get("generationConfig") or request.get("generation_config"))  # Vertex
    if body.get("object") == "response":
        settings |= {name: body[name] for name in _ECHOED_SETTINGS if name in body}
    model = body.get("model") or body.get("modelVersion") or body.get("model_version")
    return settings | {"model": model} if model else {}


def is_request(row: Record) -> bool:
    if row.get("id") == "request":  # a lone {"request": …} is read as an object from id to output
        return "contents" in row
    bodies = (row.get(name) for name in ("body", "params", "request"))
    asks = any(isinstance(body, dict) and body.keys() & {"model", "contents", "messages"} for body in bodies)
    return asks and row.keys() <= {*_ID_NAMES, "method", "url", "body", "params", "request", "metadata"}


def _is_openai(row: Record) -> bool:
    response = row.get("response")
    if response is None:
        failed = "response" in row and isinstance(row.get("error"), dict)
        return failed or str(row.get("id")).startswith("batch_req_")
    return isinstance(response, dict) and ("body" in response or "status_code" in response)


def _openai(row: Record) -> Reply:
    response = row.get("response") or {}
    status, body = response.get("status_code"), response.get("body")
    if row.get("error") or status not in (200, None) or not body:
        return failure(status, [error for error in (row.get("error"), body) if error])
    return reply_of(body)


def _google(row: Record) -> Reply:
    # Vertex reports a failure in `status`, which is empty on success.
    error, response = row.get("error") or row.get("status"), _object(row.get("response"))
    return failure(None, error) if error or not response else reply_of(response)


def _google_id(row: Record) -> str:
    places = (row, _object(row.get("metadata")), _object(row.get("request")).get("labels") or {})
    for place in places:
        for name in _ID_NAMES:
            if place.get(name):
                return str(place[name])
    raise HayrickError(
        'this result names no case, and a batch comes back in any order: give each request its case\'s id as "key"'
    )


def _object_if_any(value: object) -> Record:
    """An odd detail must not cost the reply."""
    try:
        return _object(value) if isinstance(value, str | dict) else {}
    except (ValueError, TypeError):
        return {}


def _object(value: str | Record | None) -> Record:
    """BigQuery exports hold their objects as JSON text."""
    return dict(json.loads(value) if value and isinstance(value, str) else value or {})
