import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace

import pytest

from hayrick._util.workers import Workers
from hayrick.errors import HayrickError
from hayrick.export import exporter
from hayrick.export.services import Generation
from hayrick.export.write import export
from hayrick.media.text import render
from hayrick.selection import Selection
from hayrick.store.reader import StoredSet


def contents(folder):
    return {str(p.relative_to(folder)): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


class PicklesAndRepeats(ThreadPoolExecutor):
    def submit(self, job):
        twin = super().submit(pickle.loads(pickle.dumps(job)))

        def run_beside_twin():
            result = pickle.loads(pickle.dumps(job))()
            wait([twin])  # or it may still be writing after the export has ended
            return result

        return super().submit(run_beside_twin)


@pytest.mark.parametrize("name", ["files", "mp4", "parquet", "webdataset", "gemini-batch"])
def test_jobs_that_travel_and_run_twice_give_the_same_bytes(sets, tmp_path, name):
    stored = StoredSet(sets("video"))
    two = Selection([line["id"] for line in stored.answers[:2]])
    generation = Generation("m") if "batch" in name else None
    export(stored.folder, two, name, tmp_path / "a", generation)
    with PicklesAndRepeats(2) as executor:
        export(stored.folder, two, name, tmp_path / "b", generation, Workers(executor))
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != {}


def test_a_rerun_drops_its_stale_shards_and_nothing_else(sets, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(exporter, "SHARD_CASES", 2)
    (tmp_path / "mine-00002.tar").touch()
    for flags, shards in ([], 3), (["--depths", "50"], 1):
        cli("export", sets("text"), "--format", "webdataset", "--out", tmp_path, *flags)
        assert set(contents(tmp_path)) == {"mine-00002.tar", *(f"text-{n:05}.tar" for n in range(shards))}


def test_a_rerun_keeps_what_the_user_put_in_a_case_folder(sets, cli, tmp_path):
    cli("export", sets("video"), "--format", "files", "--out", tmp_path)
    (next(tmp_path.iterdir()) / "frames" / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    assert cli("export", sets("video"), "--format", "files", "--out", tmp_path).status == 0
    assert contents(tmp_path) == before


@pytest.mark.parametrize("flags", ["jsonl", "files", "parquet", "webdataset", "openai-batch --model m"])
def test_a_failed_export_leaves_the_last_one_whole(sets, cli, tmp_path, monkeypatch, flags):
    def failing(*_):
        yield b"half"
        raise HayrickError("broken")

    command = ["export", sets("text"), "--out", tmp_path / "out", "--format", *flags.split()]
    assert cli(*command).status == 0
    before = contents(tmp_path)
    monkeypatch.setattr(render, "prompt_chunks", failing)
    assert "broken" in cli(*command).err
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("flags", "out", "message"),
    [
        ("files", "link/inside", "set's own folder"),
        ("parquet", "file", "is a file"),
        ("csv", "file/below", "is a file"),
        ("jsonl", ".", "is a folder"),
        ("files", "-", "cannot be -"),
        ("mp4", "out", "for video or audiovisual sets"),
        ("gemini-batch", "out", "needs --model"),
        ("jsonl --temperature 0", "out", "no model settings"),
        ('openai-batch --model m --extra-body {"messages":[]}', "out", "may not set"),
    ],
)
def test_a_wrong_request_writes_nothing(sets, cli, tmp_path, monkeypatch, flags, out, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    (tmp_path / "link").symlink_to(sets("text"))
    result = cli("export", sets("text"), "--out", out, "--format", *flags.split())
    assert result.status == 1 and message in result.err and not result.out
    assert {path.name for path in tmp_path.iterdir()} == {"file", "link"}


def test_the_size_is_stated_and_must_fit_the_disk(any_set, cli, tmp_path, monkeypatch):
    cli("export", any_set, "--format", "files", "--out", tmp_path / "a")
    size = sum(len(data) for data in contents(tmp_path).values() if data)
    for share, status in (0.8, 1), (2, 0):
        monkeypatch.setattr(shutil, "disk_usage", lambda _, free=share * size: SimpleNamespace(free=free))
        result = cli("export", any_set, "--format", "files", "--out", tmp_path / "b")
        assert result.err.startswith("files: about ") and result.status == status
        assert (tmp_path / "b").exists() == (status == 0)
