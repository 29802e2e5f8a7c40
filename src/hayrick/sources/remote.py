"""Downloading a large source file: it resumes, tries mirrors, is checked, and is locked if it has no hash yet.

`hf_hub_download` reaches no other host, and it accepted a file with a changed byte without a word.
"""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from filelock import FileLock
from huggingface_hub import get_session
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from hayrick._util.files import atomic
from hayrick._util.hashing import HashedFile, hash_data, hash_file
from hayrick._util.strings import format_bytes
from hayrick._util.workers import Progress
from hayrick.errors import HayrickError
from hayrick.sources.network import HUB_ADVICE, call

_OTHER_HOST_ADVICE = "the file has moved, or the host refuses this network, as some do with data centres"

log = logging.getLogger(__name__)


class RangesIgnoredError(HayrickError):
    """The host sends whole files only."""


@dataclass(frozen=True)
class RemoteFile:
    url: str
    sha256: str | None = None
    mirrors: Sequence[str] = ()
    """Other addresses of the same bytes."""
    unpacked: "RemoteFile | None" = None
    """For an archive of one file: that file, where a host offers it by itself."""
    on_hub: bool = False
    """Only such a file is asked for with the user's token."""
    size: int | None = None
    span: range | None = None
    """The bytes to take, of a file whose `size` is known. `sha256` is then theirs."""
    locks_quietly: bool = False
    """For one of many files, each of which would otherwise warn that it has no pinned hash."""

    @property
    def name(self) -> str:
        """Safe as a file's name, since the address may come from someone else's data."""
        last = unquote(urlsplit(self.url).path.rpartition("/")[2])
        return re.sub(r"[^\w.-]", "_", last, flags=re.ASCII)[-100:].lstrip(".") or "file"

    @property
    def forms(self) -> list["RemoteFile"]:
        """Any one of these will do."""
        return [self, self.unpacked] if self.unpacked else [self]

    def path(self, cache: Path) -> Path:
        span = (self.span.start, self.span.stop) if self.span else ()
        return cache / "downloads" / hash_data(self.url, *span)[:32] / self.name

    def is_cached(self, cache: Path) -> bool:
        return any(form.path(cache).exists() for form in self.forms)

    def fetch(self, cache: Path, progress: Progress) -> HashedFile:
        self.path(cache).parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path(cache).parent.with_suffix(".lock")):
            for form in self.forms:
                if held := form._held(cache):
                    return held
            failures: list[str] = []
            for form in self.forms:
                for url in (form.url, *form.mirrors):
                    if failures:
                        log.warning("%s. Trying the mirror %s", failures[-1], url)
                    try:
                        return form._download(url, cache, progress)
                    except RangesIgnoredError:
                        raise
                    except HayrickError as error:
                        failures.append(str(error))
            raise HayrickError("; ".join(failures))

    def forget(self, cache: Path) -> None:
        """Drop a download that proved to be wrong, with its lock."""
        self.path(cache).unlink(missing_ok=True)
        self._lock(cache).unlink(missing_ok=True)

    def _lock(self, cache: Path) -> Path:
        return cache / "locks" / self.path(cache).parent.name

    def _expected(self, cache: Path) -> str | None:
        lock = self._lock(cache)
        return self.sha256 or (lock.read_text().split()[0] if lock.exists() else None)

    def _held(self, cache: Path) -> HashedFile | None:
        if not self.path(cache).exists():
            return None
        held = HashedFile.of(self.path(cache))
        return held if held.sha256 == self._expected(cache) else None

    def _download(self, url: str, cache: Path, progress: Progress) -> HashedFile:
        path, lock, expected = self.path(cache), self._lock(cache), self._expected(cache)
        path.parent.mkdir(parents=True, exist_ok=True)
        part = path.with_name(".partial")
        # A second pass starts from nothing, in case the part that an earlier run or host left was the fault.
        for _ in range(2 if part.exists() else 1):
            self._complete(url, part, progress)
            if (found := hash_file(part)) == (expected or found):
                break
            part.unlink()
        else:
            if self.sha256:
                raise HayrickError(f"{url} does not match its pinned SHA-256: it has changed")
            raise HayrickError(
                f"{url} does not match the SHA-256 that {lock} locked: it has changed. To accept that, delete the lock"
            )
        if not expected:
            with atomic(lock) as temporary:
                temporary.write_text(f"{found}  {self.url}\n")
            if not self.locks_quietly:
                log.warning("%s has no pinned hash: locked at SHA-256 %s", self.name, found)
        part.replace(path)
        return HashedFile.of(path)

    def _complete(self, url: str, part: Path, progress: Progress) -> None:
        """A connection that gets further than any before it renews the tries."""
        furthest = _size(part)

        def attempt() -> bool:
            try:
                self._append(url, part, progress)
            except Exception:
                if _size(part) <= furthest:
                    raise
                return False
            return True

        advice = HUB_ADVICE if self.on_hub else _OTHER_HOST_ADVICE
        while not call(f"download {url}", attempt, if_refused=advice):
            furthest = _size(part)
            log.info("the download of %s dropped at %s: going on", self.name, format_bytes(furthest))

    def _append(self, url: str, part: Path, progress: Progress) -> None:
        have = _size(part)
        headers = build_hf_headers() if self.on_hub else {}
        headers["Accept-Encoding"] = "identity"
        if self.span:
            if have >= len(self.span):
                return
            asked = f"{self.span.start + have}-{self.span.stop - 1}"
            headers["Range"] = f"bytes={asked}"
        elif have:
            headers["Range"] = f"bytes={have}-"
        with get_session().stream("GET", url, headers=headers) as response:
            if response.status_code == 416:  # nothing lies past what we have, so it may not be this file
                part.unlink(missing_ok=True)
                raise ConnectionError("the part already downloaded does not fit")
            response.raise_for_status()
            if self.span and response.headers.get("Content-Range") != f"bytes {asked}/{self.size}":
                raise RangesIgnoredError(f"{url} was asked for bytes {asked} and sent others: run this again")
            if response.status_code != 206:  # the server sends the whole file
                have = 0
            if "Content-Length" not in response.headers and not self.sha256:
                raise HayrickError(f"{url} states no size, so a cut would go unseen")
            total = have + int(response.headers.get("Content-Length", 0))
            with part.open("ab" if have else "wb") as file:
                for block in response.iter_bytes():
                    have += file.write(block)
                    progress(f"download {self.name} (MB)", have // 10**6, max(total, have) // 10**6 + 1)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
