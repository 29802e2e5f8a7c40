import pytest
from helpers import build, prose, write_recipe


@pytest.fixture
def make_set(tmp_path, hub):
    """Builds a text set from `hay.txt`, open unless `license=None`."""
    (tmp_path / "hay.txt").write_text(prose(300))

    def make(lengths=(300,), **keys):
        keys = {"license": "cc0-1.0", "tokenizer": str(hub.tokenizer)} | keys
        return build(write_recipe(tmp_path, "hay.txt", list(lengths), **keys)).path

    return make


@pytest.fixture
def new_reader(tmp_path, monkeypatch):
    return lambda name="reader": monkeypatch.setenv("HAYRICK_CACHE", str(tmp_path / name))
