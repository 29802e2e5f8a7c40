"""The tables for a model card."""

import pytest
from helpers import read_jsonl, write_jsonl


def reply(case, is_right=True):
    output = f"Answer: {', '.join(case['answers'])}" if is_right else "No idea."
    return {"id": case["id"], "output": output, "output_tokens": case.get("load") or case["length"] // 100}


@pytest.fixture
def card(cli, tmp_path):
    """The text, and the last table's cells by row and column."""

    def write(folder, rows, *flags):
        out = tmp_path / "card.md"
        assert (
            cli("report", folder, write_jsonl(tmp_path / "m.jsonl", rows), *flags, "--out", out).status == 0
        )
        last = [block for block in out.read_text().split("\n\n") if block.startswith("|")][-1]
        headings, _, *lines = (line[2:-2].split(" | ") for line in last.splitlines())
        return out.read_text(), {line[0]: dict(zip(headings, line, strict=True)) for line in lines}

    return write


def test_lengths_by_tasks_with_the_longest_finished_headline(card, scenes):
    cases = read_jsonl(scenes / "answers.jsonl")
    short, last = cases[0]["length"], cases[-1]
    _, cells = card(scenes, [reply(case, case["length"] == short) for case in cases])
    assert list(cells) == ["2K", "4K", "Guessing"]
    assert [cells[row]["All tasks"] for row in ("2K", "4K")] == ["100.0%", "0.0%"]
    assert cells["4K"]["Tokens written"] == str(last["length"] // 100)

    text, cells = card(scenes, map(reply, cases[:-1]))
    assert "**m on scenes 1.0.0:** across all tasks, a headline of 100.0% (" in text and ") up to 2K." in text
    assert cells["4K"][last["task"]].endswith("cases, 1 not run)") and "|partial" in text


def test_loads_by_tasks_with_the_capacity(card, ledgers):
    cases = read_jsonl(ledgers / "answers.jsonl")
    text, cells = card(ledgers, [reply(case, case["load"] <= 32) for case in cases])
    assert "across all tasks, a capacity of 45 statements (" in text and "hayrick|set:" in text
    assert [cells[load]["find"] for load in ("16", "32", "64")] == ["100.0%", "100.0%", "0.0%"]
    assert cells["32"]["Tokens written"] == "32"


def test_one_task_does_not_pass_for_all(card, ledgers):
    rows = [reply(case) for case in read_jsonl(ledgers / "answers.jsonl") if case["task"] == "find"]
    text, cells = card(ledgers, rows)
    assert "no figure across all tasks" in text
    assert (cells["16"]["find"], cells["16"]["rank"], cells["16"]["All tasks"]) == ("100.0%", "not run", "")
    text, cells = card(ledgers, rows, "--task", "find")
    assert "no figure across all tasks" in text and "All tasks" not in cells["16"]
