"""A command that lacks an extra names the line that installs it, before it does any work."""

import subprocess
import sys
import tomllib
from importlib import metadata

import pytest
from helpers import ROOT, build, make_film, prose, write_recipe
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import hayrick
from hayrick._util.extras import EXTRAS

DECLARED = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
MODULES = sorted({module for extra in EXTRAS.values() for module in extra.modules})
# No test gets as far as a request.
MODEL = ["--model", "m", "--base-url", "http://127.0.0.1:9/v1"]


@pytest.fixture
def bare(monkeypatch, tmp_path, empty_cache):
    """Hides every extra."""
    for module in MODULES:
        monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def lacks(bare, cli, tmp_path):
    """Checks that a command names these extras, and leaves no file behind."""

    def check(extras, *command):
        before = {path for path in tmp_path.rglob("*") if path.is_file()}
        result = cli(*command)
        assert result.status == 1 and result.err.endswith(f'pip install ".[{extras}]"\n'), result
        assert {path for path in tmp_path.rglob("*") if path.is_file()} == before

    return check


@pytest.fixture(scope="module", autouse=True)
def _sets_first(sets):
    """Built in the session's cache, so that each test's own cache starts empty."""
    for modality in ("text", "video", "audio"):
        sets(modality)


@pytest.mark.parametrize(
    ("extras", "command"),
    [
        ("audio,video", ["build", "starter"]),
        ("audio,video", ["build", "capacity/audiovisual"]),
        ("video", ["build", "capacity/video"]),
        ("audio", ["build", "core/text", "starter/speech"]),
        ("audio,run,video", ["run", "core", *MODEL, "--out", "runs"]),
        ("run", ["run", "core/text", *MODEL, "--out", "p.jsonl"]),
        ("anthropic", ["run", "core/text", *MODEL, "--api", "anthropic", "--out", "p.jsonl"]),
        ("gemini", ["run", "core/text", *MODEL, "--api", "gemini", "--out", "p.jsonl"]),
        ("transformers", ["nll", "starter/essays-nll", "--model", "m", "--out", "p.jsonl"]),
        ("run", ["nll", "starter/essays-nll", *MODEL, "--out", "p.jsonl"]),
        ("dask", ["build", "core/text", "--scheduler", "tcp://127.0.0.1:9"]),
        ("webdataset", ["export", "core/text", "--format", "webdataset", "--out", "cases"]),
        ("audio,video", ["export", "starter", "--format", "files", "--out", "cases"]),
        ("audio,video", ["info", "starter"]),
        ("audio,video", ["verify", "starter"]),
        ("audio,video", ["publish", "starter", "--repo", "owner/name", "--dry-run"]),
    ],
)
def test_nothing_is_built_first(lacks, extras, command):
    lacks(extras, *command)


@pytest.mark.parametrize("modality", ["video", "audio"])
def test_a_finished_set_needs_its_extra_only_to_be_rendered(lacks, cli, sets, modality):
    folder = sets(modality)
    first = next(hayrick.open(folder).cases())
    lacks(modality, "export", folder, "--format", "files", "--out", "cases")
    lacks(modality, "verify", folder, "--deep")
    lacks(modality, "show", folder, first.id)
    lacks(modality, "run", folder, *MODEL, "--out", "p.jsonl", "--dry-run")
    assert cli("info", folder).status == cli("verify", folder).status == 0


def test_a_later_source_is_looked_at_before_the_first_build(lacks, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "page.html").write_text("<p>Words.</p>")
    recipe = write_recipe(tmp_path, "docs", [300], extract=True)
    lacks("documents", "build", "core/text", recipe)
    lacks("documents", "init", "docs", "--out", "mine.toml")


def test_other_inputs_name_their_extra(lacks, tmp_path):
    for name in ("questions.xlsx", "log.eval", "film.mp4"):
        (tmp_path / name).write_bytes(b"PK\x03\x04")
    (tmp_path / "book.txt").write_text(prose(200))
    lacks("datasets", "build", write_recipe(tmp_path, "hf:owner/texts", [300]))
    lacks("documents", "init", "book.txt", "--needles", "questions.xlsx", "--out", "mine.toml")
    lacks("video", "init", "film.mp4", "--out", "mine.toml")
    lacks("inspect", "score", "core/text", "log.eval")


@pytest.mark.parametrize(("modality", "content"), [("video", "frames"), ("audio", "samples")])
def test_python_names_the_extra(bare, sets, tmp_path, modality, content):
    opened = hayrick.open(sets(modality))
    case = next(opened.cases())
    calls = [
        case.messages,
        case.as_file,
        getattr(case, content),
        lambda: opened.run(str, "p.jsonl", model="m"),
        lambda: hayrick.open(f"core/{modality}"),
        lambda: next(hayrick.open("starter", modality=modality).cases()),
        lambda: hayrick.open("starter", modality=modality).run(str, "runs", model="m"),
    ]
    for call in calls:
        with pytest.raises(hayrick.HayrickError, match=rf'pip install "\.\[{modality}\]"'):
            call()
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_any_medium_is_downloaded_and_scored_with_no_extra(hub, cli, sets, tmp_path):
    """In a process of its own, since this one has imported the extras' packages already."""
    withheld = build(write_recipe(tmp_path, make_film(tmp_path / "film.mp4", 4), [8], modality="video"))
    for name, folder in {"video": sets("video"), "audio": sets("audio"), "withheld": withheld.path}.items():
        assert cli("publish", folder, "--repo", f"owner/{name}").status == 0
    script = f"""
import json, pathlib, sys
sys.modules.update(dict.fromkeys({[*MODULES, "scipy"]}))
import hayrick
from hayrick.cli.main import main
for name in ("video", "audio"):
    assert main(["download", f"owner/{{name}}", "--out", name]) == 0
    lines = [json.dumps({{"id": case.id, "output": case.answers[0]}}) for case in hayrick.open(name).cases()]
    pathlib.Path("p.jsonl").write_text("\\n".join(lines))
    assert main(["score", name, "p.jsonl"]) == main(["report", name, "p.jsonl", "--out", f"{{name}}.html"]) == 0
assert main(["download", "owner/withheld", "--out", "withheld", "--no-haystack"]) == 0
assert main(["download", "owner/withheld", "--out", "whole"]) == 1
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr.endswith('pip install ".[video]"\n') and not (tmp_path / "whole").exists()


def test_each_extra_installs_the_modules_that_it_is_known_by():
    providers = metadata.packages_distributions()
    for name, extra in EXTRAS.items():
        declared = {canonicalize_name(Requirement(line).name) for line in DECLARED[name]}
        for module in set(extra.modules) & set(providers):
            assert declared & set(map(canonicalize_name, providers[module])), (name, module)


def test_all_has_every_extra_but_those_for_development():
    (everything,) = map(Requirement, DECLARED["all"])
    assert everything.extras == set(DECLARED) - {"all", "test", "test-all", "lint"}
