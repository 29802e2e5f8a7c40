"""Recognising what Hayrick wrote, which holds needles and answers and so must never be a source.

A name alone proves nothing, since a user's file may have the same one. Unfinished work needs no test: it is hidden.
"""

import json
import re
from itertools import islice
from pathlib import Path
from typing import Any

from hayrick._util.cache import cache_folder

_HEAD_BYTES = 1 << 16
_CASE_ID = rb"[a-z][a-z0-9-]*-\d+-\d{3,}-[0-9a-f]{10}"
_CACHE_KEY = re.compile("[0-9a-f]{32}")
_BESIDE_CASE_JSON = ("case.json", "prompt.txt", "frames", "video.mp4", "audio.flac")
_CASE_COLUMNS = {"id", "task", "rule", "length", "depth", "question", "answers", "needles"}
_SHARD_COLUMNS = {"haystack": ["start", "size", "data"], "needles": ["id", "text", "data"]}
_FIGURE_NAME = re.compile(r"(.+-heat-map-\d+.*|.+-by-(length|depth|position))\.(png|svg|pdf)")

# A file is ours if its start has every pattern of one of these.
_SIGNS = {
    "a line for each case: answers, exports, predictions, batch requests and their results": (
        rb"\A\s*[\[{]",
        rb'"(id|custom_id|key)":\s*"%s"' % _CASE_ID,
        rb'"(set_cases|output|status|nll|logprobs|method|params|request|response|result)":',
    ),
    "predictions of `run` and `nll`": (rb'\A\{"set_digest": "[0-9a-f]{64}"',),
    "a manifest, or `info --json`": (rb"\A\s*\{", rb'"format_version":', rb'"built_with":\s*"hayrick '),
    "`score --json`": (rb"\A\s*\{", rb'"strict_recall":', rb'"recall_interval":', rb'"by_task":'),
    "a sheet, blank or filled in": (rb'\A"?id"?[,;\t].*\boutput\b.*\n"?%s"?[,;\t]' % _CASE_ID,),
    "kvpress's predictions": (rb"\A[\w,]*\bhayrick_set\b", _CASE_ID),
    "a report": (rb"\A<!doctype html>", rb": Hayrick report</title>"),
    "a report in Markdown": (rb"\A<!-- Hayrick report -->",),
    "a card": (rb"\A---\r?\npretty_name:", rb'\ntags: \["hayrick", ', rb"built with Hayrick\."),
    "the scorer": (rb"""\A\"""Score a model's outputs on (a|this) Hayrick set\.""",),
}


def own_paths(folder: Path) -> set[Path]:
    """If the folder holds a set or an exported case, its parts. A user may keep other files beside them."""
    names: list[str] = []
    if _has_signs(_head(folder / "case.json")):
        names += _BESIDE_CASE_JSON
    manifest = _read_object(folder / "manifest.json")
    if str(manifest.get("built_with")).startswith("hayrick ") and "digest" in manifest:
        names += ["manifest.json", *manifest.get("files", {})]
    return {folder / name for name in names}


def is_cache(folder: Path) -> bool:
    """Whether it is the cache, or an entry of one that was in use earlier."""
    if folder.resolve() == cache_folder().resolve():
        return True
    if not _CACHE_KEY.fullmatch(folder.name):
        return False
    is_finished = _read_object(folder / "entry.json").keys() == {"facts", "checksum"}
    return is_finished or folder.with_suffix(".lock").exists()


def is_own_file(path: Path) -> bool:
    head = _head(path)
    if head.startswith(b"PAR1"):
        return _is_own_table(path)
    if head[257:262] == b"ustar":
        return _is_own_tar(path)
    if _FIGURE_NAME.fullmatch(path.name) and head:
        return b"Matplotlib" in path.read_bytes()
    return _has_signs(head)


def _has_signs(head: bytes) -> bool:
    head = head.removeprefix(b"\xef\xbb\xbf")
    for first, *others in _SIGNS.values():
        if re.match(first, head) and all(re.search(pattern, head) for pattern in others):
            return True
    return False


def _is_own_table(path: Path) -> bool:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        columns = pq.read_schema(path).names
    except (pa.ArrowException, OSError):
        return False  # its reader will say what is wrong with it
    is_shard = path.name.startswith("part-") and columns == _SHARD_COLUMNS.get(path.parent.name)
    return is_shard or _CASE_COLUMNS.issubset(columns) or "hayrick_set" in columns


def _is_own_tar(path: Path) -> bool:
    """A WebDataset shard starts with one case: its content and its JSON, both named after its id."""
    import tarfile  # every command loads this module, and few meet a tar

    try:
        with tarfile.open(path, "r:") as tar:
            for member in islice(tar, 2):
                is_case = re.fullmatch(_CASE_ID.decode() + r"\.json", member.name)
                if is_case and member.isfile() and (content := tar.extractfile(member)):
                    return _has_signs(content.read(_HEAD_BYTES))
    except tarfile.TarError:
        pass  # its reader will say what is wrong with it
    return False


def _head(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _read_object(path: Path) -> dict[str, Any]:
    try:
        found = json.loads(path.read_bytes()) if path.is_file() else None
    except (ValueError, RecursionError, OSError):
        return {}
    return found if isinstance(found, dict) else {}
