"""The card of a set that is not published."""

import re

import pytest


@pytest.mark.parametrize("kind", ["scenes", "ledgers"])
def test_its_code_reads_the_tables_in_the_sets_folder(kind, request, tmp_path, monkeypatch):
    folder = request.getfixturevalue(kind)
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.chdir(folder)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (folder / "README.md").read_text(), re.DOTALL):
        exec(block, names)
    rebuilt = {case["id"]: names["prompt"](case) for case in names["cases"]}
    assert rebuilt == {case.id: case.prompt() for case in names["hayrick"].open(".").cases()}
