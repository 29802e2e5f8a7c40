"""What gets installed: the locked versions under `make`, and the newest ones with the wheel."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from functools import cache
from importlib import metadata
from itertools import product
from pathlib import Path

import pytest
from helpers import ROOT
from loopback import JsonHandler, LoopbackServer
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import hayrick

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = {"venv": ["run", "test", "lint"], "venv-all": ["test-all"]}
MACHINES = [
    ("linux", "Linux", "x86_64"),
    ("linux", "Linux", "aarch64"),
    ("darwin", "Darwin", "arm64"),
    ("darwin", "Darwin", "x86_64"),
]
PYTHONS = ["3.11", "3.12", "3.13"]
# The tests that lean hardest on other people's libraries: datasets, pyarrow, the Hub's client and OpenAI's.
ON_OPEN_RANGES = ["export", "hub", "store", "runner"]
# Those among them that test our own logic, through library calls that the others make too.
NOT_ON_OPEN_RANGES = [
    "export/test_kvpress.py",
    "runner/test_cache.py",
    "runner/test_climb.py",
    "runner/test_cuts.py",
    "runner/test_cuts_in_scenes.py",
    "runner/test_find_length.py",
    "runner/test_function.py",
    "runner/test_limit_and_samples.py",
]
LIGHT_BYTES = 500_000_000


def read_lock(name):
    return (ROOT / "locks" / f"{name}.txt").read_text(encoding="utf-8")


def applies(requirement, platform):
    return not requirement.marker or requirement.marker.evaluate(platform)


def pins(lock, platform):
    lines = (line.partition("#")[0].strip() for line in lock.splitlines())
    found = [pin for pin in map(Requirement, filter(None, lines)) if applies(pin, platform)]
    return {canonicalize_name(pin.name): str(pin.specifier).removeprefix("==") for pin in found}


def needed(extras, platform, requires=lambda name: []):
    """What pyproject.toml asks for with these extras, and what `requires` says those need in turn."""
    found, seen, waiting = [], set(), [("hayrick", extra) for extra in ["", *extras]]
    while waiting:
        name, extra = item = waiting.pop()
        if item in seen:
            continue
        seen.add(item)
        if name == "hayrick":
            lines = PROJECT["optional-dependencies"][extra] if extra else PROJECT["dependencies"]
        else:
            lines = requires(name) or []
        for requirement in map(Requirement, lines):
            if applies(requirement, platform | {"extra": extra}):
                requirement.name = canonicalize_name(requirement.name)
                found.append(requirement)
                waiting += [(requirement.name, more) for more in ["", *requirement.extras]]
    return [requirement for requirement in found if requirement.name != "hayrick"]


def unmet(requirements, versions):
    return sorted(
        str(requirement)
        for requirement in requirements
        if requirement.name not in versions
        or not requirement.specifier.contains(versions[requirement.name], prereleases=True)
    )


@pytest.mark.parametrize("name", EXTRAS)
def test_a_lock_satisfies_pyproject_on_every_platform(name):
    for machine, python in product(MACHINES, PYTHONS):
        platform = dict(zip(["sys_platform", "platform_system", "platform_machine"], machine, strict=True))
        platform |= {"python_version": python, "python_full_version": f"{python}.0"}
        stale = unmet(needed(EXTRAS[name], platform), pins(read_lock(name), platform))
        assert not stale, f"run `make lock`: locks/{name}.txt does not give {stale} on {platform}"


def test_a_missing_or_outgrown_pin_is_noticed():
    lock = "# A comment\nnumpy==1.26.4  # via hayrick\nregex==1.0 ; python_version < '3'\ntqdm==4.0\n"
    stale = unmet(map(Requirement, ["numpy>=2", "regex", "scipy", "tqdm"]), pins(lock, {}))
    assert stale == ["numpy>=2", "regex", "scipy"]


@pytest.mark.parametrize(
    ("name", "extra"), [("venv", "test"), pytest.param("venv-all", "test-all", marks=pytest.mark.heavy)]
)
def test_make_installed_the_locked_version_of_everything(name, extra):
    """A constraints file lets in any package that it does not name, so follow the whole tree."""
    if Path(sys.prefix).resolve() != (ROOT / f".{name}").resolve():
        pytest.skip(f"not running in .{name}")
    locked = pins(read_lock(name), {})
    packages = {requirement.name for requirement in needed([extra], {}, metadata.requires)}
    installed = {package: metadata.version(package).partition("+")[0] for package in packages}  # torch's +cpu
    assert installed == {package: locked.get(package) for package in packages}


@pytest.mark.parametrize("name", EXTRAS)
def test_a_lock_names_no_index_or_path(name):
    assert [line for line in read_lock(name).splitlines() if "/" in line or line.startswith("-")] == []


@pytest.fixture
def run(tmp_path, empty_cache):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    yield run
    shutil.rmtree(tmp_path / "venv", ignore_errors=True)  # a gigabyte, which pytest would keep


class RightAnswers(JsonHandler):
    def do_POST(self):
        (message,) = json.loads(self.read_body())["messages"]
        content = message["content"]
        prompt = content if isinstance(content, str) else "".join(part["text"] for part in content)
        reply = {"role": "assistant", "content": self.server.replies()[hash(prompt)]}
        self.send(200, json.dumps({"choices": [{"message": reply, "finish_reason": "stop"}]}).encode())


def check_light_install(run, folder):
    """The README's first screen, from an empty cache."""
    size = sum(path.stat().st_size for path in (folder / "venv" / "lib").rglob("*") if path.is_file())
    assert size < LIGHT_BYTES

    command, first_tier = "venv/bin/hayrick", ["--max-length", "32K"]
    with LoopbackServer(RightAnswers, "/v1") as server:
        # Worked out at the first request, so that the set is built by the install under test.
        server.replies = cache(
            lambda: {
                hash(case.prompt()): f"Answer: {', '.join(case.answers)}"
                for case in hayrick.open("core/text").cases(max_length="32K")
            }
        )
        model = ["--model", "m", "--base-url", server.url, "--concurrency", "1"]
        run(command, "run", "core/text", *model, *first_tier, "--out", "new.jsonl")
    assert re.search(r"up to 32K +100", run(command, "score", "core/text", "new.jsonl"))
    shutil.copy(folder / "new.jsonl", folder / "old.jsonl")
    run(command, "compare", "core/text", "old.jsonl", "new.jsonl", "--fail-on-regression")
    run(command, "report", "core/text", "old.jsonl", "new.jsonl", *first_tier, "--out", "report.html")
    assert "<svg" in (folder / "report.html").read_text(encoding="utf-8")

    refused = subprocess.run([command, "build", "starter"], cwd=folder, capture_output=True, text=True)
    assert refused.stderr.endswith('pip install ".[audio,video]"\n') and not (folder / "out").exists()


@pytest.mark.heavy
@pytest.mark.open_ranges
def test_the_wheel_works_anywhere_with_the_newest_releases(run, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", "dist", ROOT)  # makes the sdist, then the wheel from it
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    run(sys.executable, "-m", "venv", "venv")

    def install(extra):
        """Each comes only when it is due, so that what went before shows that it does without."""
        run("venv/bin/pip", "install", "--quiet", "--no-compile", f"{wheel}[{extra}]")
        sys.stdout.write(run("venv/bin/pip", "freeze"))  # shown on failure, to set beside the lock

    install("run")
    check_light_install(run, tmp_path)
    install("video")
    run("venv/bin/hayrick", "build", "starter/footage")
    install("audio")
    assert "built and verified" in run("venv/bin/hayrick", "build", "starter")
    built = {path.parent.name: json.loads(path.read_bytes()) for path in tmp_path.glob("out/*/manifest.json")}
    assert {manifest["modality"] for manifest in built.values()} == {"text", "video", "audio"}
    for name, manifest in built.items():
        released = json.loads((ROOT / "manifests" / "sets" / f"{name}.json").read_bytes())
        assert manifest["digest"] == released["digest"], name
        assert manifest["haystack"]["shards"] == released["haystack"]["shards"], name
    taken = "import importlib.util as u; print([n for n in ('builders', 'manifests', 'scoring') if u.find_spec(n)])"
    assert run("venv/bin/python", "-c", taken).strip() == "[]"

    install("test")
    flags = ["-q", "-n", "auto", "--maxprocesses", "4", "-m", "not heavy", "--basetemp", tmp_path / "pytest"]
    flags += [f"--ignore={ROOT / 'tests' / name}" for name in NOT_ON_OPEN_RANGES]
    sys.stdout.write(run("venv/bin/pytest", *flags, *(ROOT / "tests" / name for name in ON_OPEN_RANGES)))
