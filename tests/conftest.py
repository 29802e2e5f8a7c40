import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from helpers import (
    GPT2,
    SHARED,
    build,
    make_film,
    make_speech,
    prose,
    write_ledger_recipe,
    write_recipe,
    write_scene_recipe,
)
from hypothesis import HealthCheck, settings
from loopback_hub import WRITE_TOKEN, Hub

from hayrick.cli.main import main

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

settings.register_profile(
    "seeded", derandomize=True, max_examples=25, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["HAYRICK_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HAYRICK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def shared() -> Path:
    """The folder of real samples and known cases that sits beside the checkout."""
    if not SHARED.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{SHARED} is not there")
    return SHARED


@pytest.fixture(scope="session")
def samples(shared) -> Path:
    return shared / "samples"


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capfd):
    """Run the command line in this process."""

    def run(*arguments):
        capfd.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def sets(tmp_path_factory, _own_cache):
    """`sets("video")` is the folder of a small, openly licensed set of 6 cases. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("sets")
    made = {}

    def get(modality):
        if modality not in made:
            if modality == "text":
                source, lengths = folder / "book.txt", [300, 6000]
                source.write_text(prose(400))
            elif modality == "video":
                source, lengths = make_film(folder / "film.mp4", seconds=6), [5, 15]
            else:
                source, lengths = make_speech(folder / "speech.flac", seconds=35), [10, 80]
            keys = {"name": modality, "modality": modality, "license": "cc0-1.0"}
            made[modality] = build(write_recipe(folder, source, lengths, **keys)).path
        return made[modality]

    return get


@pytest.fixture(scope="session")
def scenes(tmp_path_factory, _own_cache):
    """The folder of an openly licensed text set of 4 contexts and 48 cases."""
    folder = tmp_path_factory.mktemp("scenes")
    (folder / "book.txt").write_text(prose(600))
    return build(write_scene_recipe(folder, "book.txt", ["2K", "4K"], license="cc0-1.0")).path


@pytest.fixture(scope="session")
def ledgers(tmp_path_factory, _own_cache):
    """The folder of a text set of 6 ledgers, at loads 16 to 64, and 48 cases."""
    return build(write_ledger_recipe(tmp_path_factory.mktemp("ledgers"), [16, 32, 64])).path


@pytest.fixture(scope="session")
def ledgers_to_512(tmp_path_factory, _own_cache):
    """The folder of `capacity/text`, up to a load of 512."""
    out = tmp_path_factory.mktemp("ledgers")
    assert main(["build", "capacity/text", "--max-load", "512", "--out", str(out)]) == 0
    return next(out.glob("capacity-text-*"))


@pytest.fixture(params=["text", "video", "audio"])
def any_set(request, sets):
    return sets(request.param)


@pytest.fixture
def hub(monkeypatch, tmp_path, sets, empty_cache):
    """A loopback Hub with a write token, for this process and those it starts."""
    from huggingface_hub import constants, hf_hub_download

    sets("text")
    tokenizer = hf_hub_download(GPT2, "tokenizer.json")
    server = Hub()
    # Tokenizers come from the real Hub, so the stand-in's clients get a local copy. One path means one loading.
    server.tokenizer = shutil.copyfile(tokenizer, tmp_path.parent / "tokenizer.json")
    variables = {"HF_ENDPOINT": server.url, "HF_TOKEN": WRITE_TOKEN, "HF_HUB_DISABLE_XET": "1"}
    variables |= {"HF_HOME": str(tmp_path / "hf"), "HF_UPDATE_DOWNLOAD_COUNTS": "0"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
    settings = {"ENDPOINT": server.url, "HUGGINGFACE_CO_URL_TEMPLATE": template, "HF_HUB_DISABLE_XET": True}
    for name, value in (settings | {"HF_TOKEN_PATH": str(tmp_path / "no-token")}).items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr("hayrick.sources.network.FIRST_WAIT_SECONDS", 0.01)
    yield server
    server.shutdown()
    server.server_close()
