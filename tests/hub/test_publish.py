import os
import shutil
import subprocess
import sys
import time
from itertools import count, product

import pytest
from helpers import ROOT, read_jsonl
from hub_helpers import publish, whole_version
from loopback_hub import READ_TOKEN, WRITE_TOKEN, Refusal, Repo

REPO = "owner/hay"


def test_the_same_content_again_does_nothing_and_other_content_is_refused(hub, cli, make_set, tmp_path):
    folder = make_set()
    assert "Published" in cli("publish", folder, "--repo", REPO).out
    tags, hub.requests = dict(hub.repos[REPO].tags), []
    assert "nothing to do" in cli("publish", folder, "--repo", REPO).out
    folder.rename(tmp_path / "first")
    assert "raise the version" in cli("publish", make_set(seed=1), "--repo", REPO).err
    assert hub.repos[REPO].tags == tags and not hub.seen("POST", "commit|tag|lfs")


def test_a_new_version_leaves_no_stale_file_and_sends_only_what_changed(hub, cli, make_set):
    first = make_set()
    cli("publish", first, "--repo", REPO)
    bad, hub.requests = read_jsonl(first / "answers.jsonl")[0]["id"], []
    recipe = first.parents[1] / "hay.toml"
    text = recipe.read_text().replace('version = "1.0.0"', 'version = "1.0.1"\nready_prompts = 0')
    recipe.write_text(f'{text}[withdrawn]\n"{bad}" = "A <b>bad</b> case"\n')
    assert cli("build", recipe, "--out", first.parent).status == 0
    assert cli("publish", first.with_name("hay-1.0.1"), "--repo", REPO).status == 0
    old, new = hub.repos[REPO].files("v1.0.0"), hub.repos[REPO].files("v1.0.1")
    assert (whole_version(old), whole_version(new)) == ("1.0.0", "1.0.1")
    assert set(old) - set(new) == {"prompts/part-00000.parquet"} and len(hub.seen("PUT", "lfs")) == 2
    assert bad.encode() not in new["answers.jsonl"]
    assert f"`{bad}`: A &lt;b&gt;bad&lt;/b&gt; case" in new["README.md"].decode()
    recipe.write_text(f'{text}[withdrawn]\n"needle-1" = "Mistyped"\n')
    assert "check the id" in cli("build", recipe, "--out", first.parent / "other").err


def test_nothing_made_of_a_restricted_source_is_uploaded(hub, cli, make_set):
    folder = make_set(license=None)
    assert "withheld" in cli("publish", folder, "--repo", REPO).out
    tables = {name.split("/")[0] for name in hub.repos[REPO].files() if name.endswith(".parquet")}
    assert tables == {"cases", "needles"} and len(hub.blobs) == 2
    assert cli("publish", folder, "--repo", REPO, "--include-restricted").status == 1
    assert cli("publish", folder, "--repo", "owner/all", "--include-restricted", "--private").status == 0
    assert "haystack/part-00000.parquet" in hub.repos["owner/all"].files() and hub.repos["owner/all"].private


def test_a_dry_run_lists_the_files_and_sends_nothing(hub, cli, make_set):
    result = cli("publish", make_set(), "--repo", REPO, "--dry-run")
    assert "prompts/part-00000.parquet" in result.out and "MB" in result.out and not hub.requests


@pytest.mark.parametrize(
    ("token", "message"), [("", "needs a"), (READ_TOKEN, "read-only"), ("hf_wrong", "not accept")]
)
def test_a_bad_token_is_explained_before_any_upload(hub, cli, sets, monkeypatch, token, message):
    monkeypatch.setenv("HF_TOKEN", token)
    result = cli("publish", sets("text"), "--repo", REPO)
    assert result.status == 1 and message in result.err and "hf_" not in result.err
    assert not hub.seen("POST", "")


def test_a_damaged_set_a_public_or_a_foreign_repository_is_refused(hub, cli, make_set, sets):
    folder = make_set()
    cli("publish", folder, "--repo", REPO)
    assert "is public" in cli("publish", folder, "--repo", REPO, "--private").err
    hub.repos[REPO].tags.clear()
    assert "holds the set 'hay'" in cli("publish", sets("text"), "--repo", REPO).err
    hub.repos["owner/work"] = Repo()
    hub.repos["owner/work"].commit({"thesis.csv": b"years of work"})
    assert "thesis.csv" in cli("publish", folder, "--repo", "owner/work").err
    (folder / "score.py").write_text("")
    assert "score.py does not match" in cli("publish", folder, "--repo", "owner/new").err
    assert "owner/new" not in hub.repos


@pytest.mark.parametrize(
    "reply",
    [
        b'{"errors": [{"message": "bad license"}, {"message": "bad tags"}], "warnings": []}',
        b"- Error: bad license\n- Error: bad tags",
    ],
)
def test_a_rejected_card_is_explained_at_once(hub, cli, sets, reply):
    def reject(method, path):
        if "validate-yaml" in path:
            raise Refusal(400, body=reply)

    hub.before = reject
    result = cli("publish", sets("text"), "--repo", REPO)
    assert result.status == 1 and "bad license" in result.err and "bad tags" in result.err
    assert len(hub.seen("POST", "")) == 1 and not hub.repos


def test_a_rejected_commit_gives_the_whole_reason(hub, cli, sets):
    def reject(method, path):
        if "/commit/" in path:
            raise Refusal(400, body=b'{"error": "Invalid metadata.\\n- bad license"}')

    hub.before = reject
    error = cli("publish", sets("text"), "--repo", REPO).err
    assert "bad license" in error and "again" not in error and len(hub.seen("POST", "/commit/")) == 1


def test_a_file_that_arrives_changed_is_not_tagged(hub, cli, sets):
    def spoil(method, path):
        if "/commit/" in path:
            hub.repos[REPO].files()["answers.jsonl"] += b" "

    hub.after = spoil
    assert "answers.jsonl on owner/hay does not match" in cli("publish", sets("text"), "--repo", REPO).err
    assert not hub.repos[REPO].tags


@pytest.mark.parametrize(
    ("fault", "staged"), [*product(["429", "503 after it took effect"], [False, True]), ("stall", True)]
)
def test_passing_faults_are_ridden_out(hub, cli, sets, monkeypatch, fault, staged):
    monkeypatch.setenv("HAYRICK_HUB_TIMEOUT", "0.5" if fault == "stall" else "60")
    monkeypatch.setattr("hayrick.hub.publish.COMMIT_FILES", 3 if staged else 99)
    steps = {"/commit/", "/tag/", "/merge"} | (
        set() if fault == "stall" else {"/create", "/refs", "/discussions"}
    )

    def fail_once(method, path):
        if step := next((step for step in sorted(steps) if step in path), None):
            steps.remove(step)
            time.sleep(0.8 * (fault == "stall"))
            raise Refusal(429 if fault == "429" else 503)

    setattr(hub, "after" if "after" in fault else "before", fail_once)
    assert cli("publish", sets("text"), "--repo", REPO).status == 0
    assert whole_version(hub.repos[REPO].files("v1.0.0")) == "1.0.0" and "/tag/" not in steps
    assert len(hub.repos[REPO].pulls) == staged


@pytest.mark.parametrize("staged", [False, True], ids=["a set in one commit", "a suite in stages"])
def test_a_publish_cut_off_at_any_step_leaves_a_whole_release(hub, cli, make_set, monkeypatch, staged):
    first = make_set()
    second = make_set(version="2.0.0", seed=1)
    if staged:
        publish([first], REPO)
        shutil.rmtree(first)
        second = make_set(name="other", version="2.0.0").parent
    else:
        cli("publish", first, "--repo", REPO)
    monkeypatch.setattr("hayrick.hub.publish.COMMIT_FILES", 7 if staged else 99)
    repo, hub.requests = hub.repos[REPO], []

    def state():
        return len(hub.blobs), len(repo.commits), len(repo.tags), [pull["status"] for pull in repo.pulls]

    for cuts in count():
        before = state()

        def cut_off(method, path, before=before):
            if state() != before:
                raise Refusal(418)

        hub.before = hub.after = cut_off
        status = cli("publish", second, "--repo", REPO).status
        assert whole_version(repo.files()) in ("1.0.0", "2.0.0") and cuts < 20
        assert all(whole_version(repo.files(tag)) == tag[1:] for tag in repo.tags)
        if status == 0:
            break
    assert cuts >= 5 and set(repo.tags) == {"v1.0.0", "v2.0.0"} and len(repo.pulls) == staged
    assert len(hub.seen("PUT", "lfs")) == len(set(hub.seen("PUT", "lfs")))


def test_a_killed_publish_is_simply_run_again_and_stores_no_token(hub, cli, sets, tmp_path):
    command = [sys.executable, "-m", "hayrick", "publish", sets("text"), "--repo", REPO]
    hub.after = lambda method, path: "/commit/" in path and process.kill()
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    assert process.wait() == -9 and not hub.repos[REPO].tags
    hub.requests.clear()
    done = cli(*command[3:])
    assert done.status == 0
    assert whole_version(hub.repos[REPO].files("v1.0.0")) == "1.0.0" and not hub.seen("PUT", "")
    kept = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert WRITE_TOKEN not in done.out + done.err and not any(WRITE_TOKEN.encode() in data for data in kept)


def test_the_maintainers_round_trip(hub):
    command = [sys.executable, ROOT / "tools" / "hub_round_trip.py", REPO]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ)
    assert "The round trip works" in done.stdout, done.stderr
