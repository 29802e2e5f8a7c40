import json
import subprocess
import sys

import pytest
from helpers import assert_agree, build, prose, write_jsonl, write_ledger_recipe, write_recipe


@pytest.fixture(scope="session")
def mixed_set(tmp_path_factory, _own_cache):
    """Text with odd characters, in a set of two tasks that ask for replies and one that does not."""
    folder = tmp_path_factory.mktemp("mixed")
    source = folder / "book.txt"
    source.write_text("Café {{ hay }} \\n 草.\n\n\tIndented.  " + prose(600), encoding="utf-8")
    recipe = write_recipe(folder, source, [600, 3000], depths=2)
    with recipe.open("a") as file:
        file.write('\n[[grid]]\ntask = "multi-needle"\nlengths = [600]\nneedles = 4\n')
        file.write('\n[[grid]]\ntask = "nll"\nlengths = [500]\n')
    return build(recipe)


@pytest.fixture
def ledger_replies(tmp_path):
    """A recipe of ledgers, and by prompt the replies of a model that keeps track of 32 statements."""
    recipe = write_ledger_recipe(tmp_path, [16, 32, 64, 128, 256], {"scenes": 4})
    cases = build(recipe).cases()
    return recipe, {
        c.prompt(): f"Answer: {' and '.join(c.answers)}" if c.load <= 32 else "No." for c in cases
    }


@pytest.fixture
def score_py(tmp_path, cli):
    """The scores of plain predictions, with which the set's own `score.py` agrees."""

    def run(folder, predictions):
        files = [folder / "answers.jsonl", write_jsonl(tmp_path / "plain.jsonl", predictions)]
        command = [sys.executable, folder / "score.py", *files, "--json"]
        scores = json.loads(cli("score", folder, files[1], "--json").out)
        assert_agree(json.loads(subprocess.check_output(command)), scores)
        return scores

    return run
