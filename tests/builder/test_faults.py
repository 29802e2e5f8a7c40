import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest
from helpers import build, make_film, prose, write_recipe

import hayrick
from hayrick.media import MEDIA, haystack
from hayrick.media.video import prepare

DIE_AT_FILM = """
import itertools, os, signal
from hayrick.media.video import prepare

films, write_rows = itertools.count(1), prepare.write_rows

def write_or_die(*arguments):
    if next(films) == {number}:
        os.kill(os.getpid(), signal.SIGKILL)
    return write_rows(*arguments)

prepare.write_rows = write_or_die
"""
"""Has the process that runs it killed as it starts on its n-th film, however fast the machine is."""


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    """A recipe on four films, and the digest of an undisturbed build."""
    folder = tmp_path_factory.mktemp("films")
    (folder / "in").mkdir()
    for number in range(4):
        make_film(folder / "in" / f"{number}.mp4", 10 + number, size="160x90", rate=2)
    recipe = write_recipe(folder, "in", [8, 100], modality="video")
    return recipe, build(recipe).digest


def start(*arguments):
    command = [sys.executable, "-m", "hayrick", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def finished_jobs(cache):
    return {
        path: path.stat().st_mtime_ns for path in cache.glob("frames/*/entry.json") if path.stat().st_size
    }


def test_a_killed_build_redoes_only_unfinished_work(films, empty_cache, tmp_path):
    recipe, digest = films
    script = DIE_AT_FILM.format(number=3) + "from hayrick.cli.main import main; main()"
    killed = subprocess.run([sys.executable, "-c", script, "build", recipe, "--out", tmp_path, "--jobs", "1"])
    done = finished_jobs(empty_cache)
    assert killed.returncode == -signal.SIGKILL and len(done) == 2 and not (tmp_path / "hay-1.0.0").exists()
    assert build(recipe, tmp_path).digest == digest
    assert done.items() < finished_jobs(empty_cache).items()


def test_a_build_stopped_while_writing_keeps_its_finished_shards(films, tmp_path, monkeypatch, cli):
    monkeypatch.setattr(MEDIA["video"], "storage", MEDIA["video"].storage._replace(shard_rows=20))
    written, real = [], haystack.write_table

    def write_then_die(path, *arguments, **keys):
        written.append(path.name)
        if len(written) == 3:
            path.with_name(".part-00002.parquet.0.partial").write_bytes(b"half")
            raise SystemExit
        real(path, *arguments, **keys)

    monkeypatch.setattr(haystack, "write_table", write_then_die)
    with pytest.raises(SystemExit):
        build(films[0], tmp_path)
    built = build(films[0], tmp_path)
    assert built.digest == films[1] and written[3:] == ["part-00002.parquet"]
    assert (
        len(list((built.path / "haystack").iterdir())) == 3
        and cli("verify", built.path, "--deep").status == 0
    )


def test_builds_at_once_share_a_cache_and_a_folder(films, empty_cache, tmp_path, cli):
    processes = [start("build", films[0], "--out", tmp_path / out, "--jobs", 1) for out in ("a", "a", "b")]
    assert [process.wait() for process in processes] == [0, 0, 0]
    for out in "ab":
        assert hayrick.open(tmp_path / out / "hay-1.0.0").digest == films[1]
        assert cli("verify", tmp_path / out / "hay-1.0.0", "--deep").status == 0


def test_a_damaged_cache_entry_is_rebuilt_alone(films, empty_cache, tmp_path, monkeypatch):
    first = build(films[0], tmp_path / "first")
    next(empty_cache.glob("frames/*/rows.bin")).write_bytes(b"damaged")
    sampled, real = [], prepare.write_rows
    monkeypatch.setattr(prepare, "write_rows", lambda *arguments: sampled.append(1) or real(*arguments))
    assert build(films[0], tmp_path / "second").manifest == first.manifest and len(sampled) == 1


def test_any_damaged_file_in_a_text_cache_is_noticed(empty_cache, tmp_path):
    (tmp_path / "hay.txt").write_text(prose(500))
    recipe = write_recipe(tmp_path, "hay.txt", [20_000])
    first = build(recipe)
    files = [path for path in empty_cache.rglob("*") if path.is_file() and path.stat().st_size]
    assert len(files) >= 6
    for number, path in enumerate(files):
        data = path.read_bytes()
        at = max(0, len(data) - 9)
        path.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        assert build(recipe, tmp_path / str(number)).manifest == first.manifest
        assert path.read_bytes() == data


@pytest.mark.heavy
def test_a_dask_cluster_that_loses_a_worker_gives_the_local_digest(films, empty_cache, tmp_path, cli, sets):
    import distributed

    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=0, **options) as scheduler, ExitStack() as stack:
        address = scheduler.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1"]
        command += [
            "--no-nanny",
            "--no-dashboard",
            "--nthreads",
            "1",
            "--local-directory",
            str(tmp_path / "dask"),
        ]
        workers = [
            subprocess.Popen([*command, *flags], cwd=os.sep, stderr=subprocess.DEVNULL)
            for flags in (["--preload", DIE_AT_FILM.format(number=1)], [])
        ]
        for worker in workers:
            stack.enter_context(worker), stack.callback(worker.kill)
        scheduler.wait_for_workers(2, timeout=120)
        process = start("build", films[0], "--out", tmp_path, "--scheduler", address)
        assert process.wait() == 0 and hayrick.open(tmp_path / "hay-1.0.0").digest == films[1]
        assert workers[0].poll() == -signal.SIGKILL

        def tasks_run():
            return sum(prefix.state_counts["memory"] for prefix in scheduler.scheduler.task_prefixes.values())

        (tmp_path / "hay.txt").write_text(prose(500))
        text = write_recipe(tmp_path, "hay.txt", [5000], name="text")
        for arguments in (
            ["build", text, "--out", tmp_path],
            ["verify", sets("text"), "--deep"],
            ["export", sets("audio"), "--format", "files", "--out", tmp_path / "files"],
        ):
            before = tasks_run()
            assert cli(*arguments, "--scheduler", address).status == 0 and tasks_run() > before
        assert len(list((tmp_path / "files").glob("*/audio.flac"))) == 6
