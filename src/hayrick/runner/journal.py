"""A predictions file that grows by one line as each result arrives, so that a run can stop and go on."""

import json
import operator
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any, BinaryIO, Self

from hayrick.errors import HayrickError
from hayrick.recipe import seed_advice
from hayrick.runner.settings import check_settings
from hayrick.store.manifest import Manifest

Record = dict[str, Any]

# Of two lines for one id, the higher stands, as in score.py.
_RANK = {"error": 0, "too_long": 1, "truncated": 2, "ok": 2}


class SampleLines:
    """What the file holds of one sample of its cases."""

    def __init__(self) -> None:
        self.done: dict[str, str] = {}
        """The status of each id's standing line. A scored id must not be appended again, unless it is `cut_off`."""
        self.counts: dict[str, tuple[int, int | None]] = {}
        """The prompt and cached tokens of each id whose prompt the server took."""
        self.output_tokens: dict[str, int] = {}
        """Of each scored reply that the server counted."""
        self.cut_off: set[str] = set()
        """The ids whose replies a lower limit than the present one cut off. These may be appended again."""

    @property
    def has_longer_reply(self) -> bool:
        """Whether some reply has gone further than all that were `cut_off`."""
        longest = max(self.output_tokens, key=self.output_tokens.__getitem__, default=None)
        return longest is not None and longest not in self.cut_off

    def with_status(self, *statuses: str) -> set[str]:
        return {case_id for case_id, status in self.done.items() if status in statuses}

    def take(self, row: Record, *, is_limit_raised: bool) -> None:
        case_id, status, written = row["id"], row.get("status", "ok"), row.get("output_tokens")
        rank, standing = _RANK[status], _RANK.get(self.done.get(case_id, ""), -1)
        is_replaceable = status == "too_long" or self.done.get(case_id) == "truncated"
        if rank < standing or (rank == standing and not is_replaceable):
            return
        self.done[case_id] = status
        tokens, cached = row.get("prompt_tokens"), row.get("cached_tokens")
        if status != "error":
            self.counts.pop(case_id, None)
            if isinstance(tokens, int) and tokens > 0:
                self.counts[case_id] = tokens, cached if isinstance(cached, int) else None
        if status in ("ok", "truncated") and isinstance(written, int):
            self.output_tokens[case_id] = written
        if status == "truncated" and is_limit_raised:
            self.cut_off.add(case_id)
        else:
            self.cut_off.discard(case_id)


class Journal:
    """Use it in a `with` block, which locks the file. `settings` is JSON data, and names the model."""

    def __init__(self, path: Path, manifest: Manifest, settings: Record, ids: Container[str] = ()) -> None:
        """With the set's `ids`, it goes on from a shorter build, which has another digest but no other id."""
        self.path, self._ids, self._manifest = path, ids, manifest
        self.samples: dict[int, SampleLines] = defaultdict(SampleLines)
        self._digest: str = manifest["digest"]
        self._settings: Record = json.loads(json.dumps(settings))
        self._unknown_settings = {"asked"}
        self._writing = threading.Lock()
        is_special = str(path) == "-" or (path.exists() and not path.is_file())
        if is_special or path.suffix.lower() in (".csv", ".tsv", ".eval"):
            raise HayrickError(f"{path} cannot hold predictions: name a file such as predictions.jsonl")

    def state_asking(self, asked: str | None) -> None:
        """Only the model's server can tell this setting, so a dry run reads the file without it."""
        self._settings |= {"asked": asked} if asked else {}
        self._unknown_settings = set()

    @property
    def done(self) -> dict[str, str]:
        """That of the first sample."""
        return self.samples[0].done

    @property
    def has_lines(self) -> bool:
        return any(lines.done for lines in self.samples.values())

    def __enter__(self) -> Self:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._new = not os.path.lexists(self.path)
        self._file = self.path.open("ab", buffering=0)
        try:
            _lock(self._file, self.path)
            self._file.truncate(self.read())
            self._end_last_line()
        except BaseException:
            self._file.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with self._writing, self._file:
            if self._new and not self.has_lines:
                self.path.unlink(missing_ok=True)

    def read(self) -> int:
        """Fill `samples`, changing nothing. Gives the file's size less a last line that a kill cut short."""
        self.samples.clear()
        if not self.path.exists():
            return 0
        size = 0
        with self.path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                try:
                    if line.strip():
                        self._take(json.loads(line))
                except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                    if self._is_torn(line):
                        break
                    raise HayrickError(
                        f"{self.path}: line {number} is not as Hayrick writes it: repair it, or use another file"
                    ) from None
                size += len(line)
        return size

    def rows(self) -> Iterator[Record]:
        """The whole lines of a file that has been `read`."""
        with self.path.open("rb") as lines:
            yield from (json.loads(line) for line in lines if line.strip() and line.endswith(b"\n"))

    def append(self, row: Record) -> None:
        """`row` has an "id" and, unless it is "ok", a "status". It is on the disk when this returns."""
        row = {"set_digest": self._digest, **row, "settings": self._settings}
        data = memoryview(json.dumps(row).encode() + b"\n")
        with self._writing:
            size = os.fstat(self._file.fileno()).st_size
            try:
                while data:
                    data = data[self._file.write(data) :]
            except BaseException:
                self._file.truncate(size)  # a full disk leaves a file that still scores
                raise
            self._take(row)
            os.fsync(self._file.fileno())

    def _take(self, row: Record) -> None:
        settings = row["settings"]
        if row["set_digest"] != self._digest and row["id"] not in self._ids:
            raise HayrickError(
                f"{self.path} is for another set, or another version of it: use another file"
                + seed_advice(self._manifest["recipe"])
            )
        is_limit_raised = False
        # A failure says nothing of a model, so the setting that caused it may be put right.
        if settings != self._settings and row.get("status") != "error":
            is_limit_raised = check_settings(self.path, row, self._settings, self._unknown_settings)
        self.samples[operator.index(row.get("sample", 0))].take(row, is_limit_raised=is_limit_raised)

    def _is_torn(self, line: bytes) -> bool:
        """Only the start of a line of ours is ever dropped, which is why the digest comes first."""
        ours = json.dumps({"set_digest": self._digest})[:-1].encode()
        if self.has_lines:  # a climb goes from build to build, and each has its own digest
            ours = ours[: ours.index(self._digest.encode())]
        start = (line.rstrip(b"\0") if self.has_lines else line)[: len(ours)]  # a power cut can leave zeros
        return not line.endswith(b"\n") and ours.startswith(start)

    def _end_last_line(self) -> None:
        with self.path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
            if file.read() not in (b"", b"\n"):
                self._file.write(b"\n")


def _lock(file: BinaryIO, path: Path) -> None:
    """On the file itself, so that every name for it is covered and a kill leaves no lock behind."""
    if sys.platform == "win32":
        return
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise HayrickError(f"another run is writing to {path}: wait for it, or use another file") from None
