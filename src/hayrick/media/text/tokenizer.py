"""Finding a tokenizer, and counting with it. The text of a special token counts as ordinary text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hayrick._util.hashing import hash_bytes, hash_file
from hayrick.errors import HayrickError, suggest

TIKTOKEN = "tiktoken:"
_FORMS = 'give a Hub id such as "openai-community/gpt2", a tokenizer.json, or "tiktoken:o200k_base"'


class _Engine(NamedTuple):
    encode: Callable[[str], Any]
    """Gives something with a length, and perhaps `ids`."""
    count_with_specials: Callable[[str], int]
    decode: Callable[[list[int]], str]


@dataclass(frozen=True)
class Tokenizer:
    """A description of a tokenizer, cheap to send to a worker. Each process loads it once."""

    name: str
    sha256: str
    file: Path | None = None
    revision: str | None = None
    """The commit, for a tokenizer from the Hub."""

    def count(self, text: str) -> int:
        return len(_engine(self).encode(text))

    def ids(self, text: str) -> list[int]:
        encoded = _engine(self).encode(text)
        return list(getattr(encoded, "ids", encoded))

    def id_array(self, text: str) -> NDArray[np.int64]:
        """For long texts: a list would take five times the memory."""
        encoded = _engine(self).encode(text)
        if hasattr(encoded, "ids_dlpack"):
            return np.from_dlpack(encoded.ids_dlpack).astype(np.int64, copy=False)
        return np.array(getattr(encoded, "ids", encoded), np.int64)

    def count_with_specials(self, text: str) -> int:
        """As a server counts a templated prompt."""
        return _engine(self).count_with_specials(text)

    def decode(self, ids: Sequence[int]) -> str:
        return _engine(self).decode(list(ids))

    def companion(self, name: str) -> Path | None:
        """A file that comes with `tokenizer.json`, if there is one."""
        if self.revision:
            return _from_hub(self.name, name, self.revision, required=False)
        return self.file.with_name(name) if self.file and self.file.with_name(name).is_file() else None


def find_tokenizer(
    name: str, folder: Path, revision: str | None = None, sha256: str | None = None
) -> Tokenizer:
    """`name` is a Hub id, "tiktoken:NAME", or a file or folder relative to `folder`."""
    path = folder / Path(name).expanduser()
    if name.lower().startswith(TIKTOKEN):
        encoding = _tiktoken(name.lower())
        ranks = b"\n".join(token.hex().encode() for token in encoding.token_byte_values())
        found = Tokenizer(name.lower(), hash_bytes(ranks))
    elif path.exists() or name.endswith(".json") or name.startswith((".", "/", "~")):
        file = path / "tokenizer.json" if path.is_dir() else path
        if not file.is_file():
            raise HayrickError(f"there is no tokenizer at {file}: {_FORMS}")
        found = Tokenizer(path.resolve().name, hash_file(file), file.absolute())
    else:
        fetched = _from_hub(name, "tokenizer.json", revision, required=True)
        assert fetched
        found = Tokenizer(name, hash_file(fetched), fetched, revision=fetched.parent.name)
    if sha256 and sha256.lower() != found.sha256:
        raise HayrickError(
            f"tokenizer {name!r} has SHA-256 {found.sha256}, not the pinned {sha256}: "
            "set `tokenizer_revision` to the commit that was pinned, or change the pin"
        )
    return found


def _from_hub(repo: str, name: str, revision: str | None, *, required: bool) -> Path | None:
    from huggingface_hub.constants import HF_HUB_CACHE

    # A commit's files never change, and even the client's look in its cache costs 0.2 CPU-s of imports,
    # where a whole text build takes about 1.
    if revision and re.fullmatch("[0-9a-f]{40}", revision):
        held = Path(HF_HUB_CACHE, f"models--{repo.replace('/', '--')}", "snapshots", revision, name)
        if held.is_file():
            return held.absolute()
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    try:
        return Path(hf_hub_download(repo, name, revision=revision, etag_timeout=30))
    except Exception as error:  # the client raises its own, its HTTP library's and built-in errors
        if isinstance(error, EntryNotFoundError) and not required:
            return None
        if isinstance(error, EntryNotFoundError) and _http_status(error) == 404:
            raise HayrickError(
                f"{repo!r} on the Hub has no {name}, which counting needs. Name a repository that has one, "
                "or make one with transformers' AutoTokenizer.from_pretrained(...).save_pretrained(FOLDER)"
            ) from None
        reason = str(error).strip().partition("\n")[0]
        raise HayrickError(
            f"cannot fetch {name} of tokenizer {repo!r} from the Hub ({reason}): check the name and your "
            f"connection, log in if it is gated, or {_FORMS}"
        ) from None


def _http_status(error: BaseException) -> int | None:
    """The client wraps a mirror's answer in an error that speaks of the connection."""
    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    return getattr(response, "status_code", None)


def _tiktoken(name: str) -> Any:
    import tiktoken

    encoding = name.removeprefix(TIKTOKEN)
    if encoding not in tiktoken.list_encoding_names():
        raise HayrickError(f"unknown tokenizer {name!r}: {suggest(encoding, tiktoken.list_encoding_names())}")
    try:
        return tiktoken.get_encoding(encoding)
    except (OSError, ValueError) as error:
        raise HayrickError(
            f"cannot download the vocabulary of {name!r} ({type(error).__name__}): check your connection, "
            "or set TIKTOKEN_CACHE_DIR to a folder that has it"
        ) from None


@lru_cache(maxsize=8)
def _engine(described: Tokenizer) -> _Engine:
    if (file := described.file) is None:
        encoding = _tiktoken(described.name)
        return _Engine(
            encoding.encode_ordinary,
            lambda text: len(encoding.encode(text, allowed_special="all")),
            encoding.decode,
        )
    import tokenizers

    data = file.read_bytes()
    if hash_bytes(data) != described.sha256:  # counts are cached under that hash
        raise HayrickError(f"{file} changed while it was being read: wait until it is whole, and run again")

    @cache
    def load(as_text: bool) -> tuple[Any, dict[str, Any]]:
        tokenizer = tokenizers.Tokenizer.from_str(data.decode())
        if getattr(tokenizer.model, "dropout", None):
            tokenizer.model.dropout = None
        if hasattr(tokenizer, "compile"):  # tokenizers 1.0 and later
            options = {"encode_special_tokens": as_text, "padding": None, "truncation": None}
            return tokenizer.compile(), options
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = as_text
        return tokenizer, {}

    def count_with_specials(text: str) -> int:
        special, special_options = load(as_text=False)
        return len(special.encode(text, add_special_tokens=False, **special_options))

    try:
        plain, options = load(as_text=True)
    except Exception as error:  # the library raises plain Exception
        raise HayrickError(f"{file} is not a tokenizer.json that can be read ({error}): {_FORMS}") from None
    return _Engine(
        lambda text: plain.encode(text, add_special_tokens=False, **options),
        count_with_specials,
        lambda ids: str(plain.decode(ids, skip_special_tokens=False)),
    )
