"""Writing files and folders so that they appear whole or not at all."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Give a temporary name beside `path`, and rename what was made there if all went well."""
    path = path.absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        remove(temporary)


@contextmanager
def temporary_lock(path: Path) -> Iterator[None]:
    """Wait for a lock whose file is there only while it is held, so that it can lie in a user's folder."""
    if sys.platform == "win32":  # there the library removes the file itself
        from filelock import FileLock

        with FileLock(path):
            yield
        return
    import fcntl

    while True:
        with path.open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if _is_named(file.fileno(), path):  # or else its last holder has removed it
                try:
                    yield
                finally:
                    path.unlink(missing_ok=True)
                return


def _is_named(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False


def write_chunks(path: Path, chunks: Iterable[bytes]) -> None:
    with path.open("wb", buffering=1 << 20) as file:
        file.writelines(chunks)


def fresh_name(folder: Path) -> Path:
    """A hidden path that no other job has, not even a second run of the same one."""
    return folder / f".hayrick-{os.urandom(6).hex()}.partial"


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A folder for unfinished work, on the same disk as what it will become."""
    folder = fresh_name(parent)
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
