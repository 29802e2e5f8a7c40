"""pytest says nothing of a test file that it skips, so look for them."""

import os
import re
import subprocess
import sys

import pytest
from helpers import ROOT

DEFINES_A_TEST = re.compile(rb"^\s*(async )?def test_", re.MULTILINE)
ALL_HEAVY = re.compile(rb"^pytestmark = .*mark\.heavy", re.MULTILINE)
A_TEST = "def test_hay(): pass\n"


def holds_tests(path):
    return path.match("test_*.py") or path.match("*_test.py") or DEFINES_A_TEST.search(path.read_bytes())


def files_of_tests(root):
    return {path for path in root.glob("tests/**/*.py") if holds_tests(path)}


def uncollected(root, files):
    """Those of these files from which a bare `pytest` takes no test. It imports no other file of tests."""
    if not files:
        return []
    command = [sys.executable, "-m", "pytest", "--collect-only", "--verbosity=-1", "-p", "no:cacheprovider"]
    command += [f"--ignore={path}" for path in files_of_tests(root) - files]
    plain = os.environ | {"PYTEST_ADDOPTS": ""}
    done = subprocess.run(command, cwd=root, env=plain, capture_output=True, text=True)
    assert done.returncode in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED), (
        done.stdout + done.stderr
    )
    collected = {line.partition("::")[0] for line in done.stdout.splitlines() if "::" in line}
    return sorted({path.relative_to(root).as_posix() for path in files} - collected)


@pytest.mark.parametrize("is_heavy", [False, pytest.param(True, marks=pytest.mark.heavy)])
def test_every_test_file_is_collected(request, is_heavy):
    # CI runs most quick tests only in .venv, so a file that needs more than that must be marked heavy.
    files = {path for path in files_of_tests(ROOT) if bool(ALL_HEAVY.search(path.read_bytes())) == is_heavy}
    if request.config.args_source is pytest.Config.ArgsSource.TESTPATHS:  # this very run is a bare one
        files -= {item.path for item in request.session.items}
    assert uncollected(ROOT, files) == []


def test_each_way_to_lose_a_file_is_noticed(tmp_path):
    lost = {
        "tests/build/test_in_a_skipped_folder.py": A_TEST,
        "tests/misnamed.py": A_TEST,
        "tests/misnamed_with_a_class.py": f"class TestHay:\n    {A_TEST}",
        "tests/test_ignored.py": A_TEST,
        "tests/test_misnamed_function.py": "def check_hay(): pass\n",
        "tests/test_skipped_on_import.py": f"import pytest\npytest.importorskip('no_such_hay')\n{A_TEST}",
    }
    sound = {
        "pytest.ini": "[pytest]\ntestpaths = tests\n",
        "tests/conftest.py": "collect_ignore = ['test_ignored.py']\n",
        "tests/helper.py": "def make_hay(): pass\n",
        "tests/test_found.py": A_TEST,
    }
    for name, text in (lost | sound).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert uncollected(tmp_path, files_of_tests(tmp_path)) == sorted(lost)
