import fnmatch
import html
import io
import json
import os
import re
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import soundfile
from helpers import build, make_film, read_jsonl, write_jsonl, write_recipe
from hub_helpers import publish
from huggingface_hub import DatasetCard

import hayrick
from hayrick._util.workers import Workers
from hayrick.builder.card import CardSubject, choose_examples
from hayrick.builder.card import card as set_card
from hayrick.hub.download import Wanted, find_published
from hayrick.selection import Selection
from hayrick.store.reader import StoredSet

# The stand-in has no Parquet export to offer, and a user of `datasets` may have no torch.
PREAMBLE = "import os, sys; os.environ['USE_TORCH'] = '0'\n"
PREAMBLE += "import datasets; datasets.config.USE_PARQUET_EXPORT = False\n"


def section(card, heading):
    return card.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def code(card, heading, language="python"):
    return "\n".join(re.findall(f"```{language}\n(.*?)```", section(card, heading), re.DOTALL))


def prompts_by_the_card(card, folder):
    """The prompts of its first snippet, and those rebuilt from the tables. Its Hayrick snippet runs too."""
    ready = code(card, "Get the prompts")
    assert len(ready.splitlines()) <= 5
    indent = re.match(" *", ready.splitlines()[-1])[0]
    script = f"""ready = {{}}
{ready}{indent}ready[case["id"]] = prompt
{code(card, "Read the tables")}
assert "hayrick" not in sys.modules
rebuilt = {{case["id"]: prompt(case) for case in cases}}
{code(card, "Use it with Hayrick")}
import json; print(json.dumps([ready, rebuilt]))"""
    return run_python(script, folder)


def score_by_the_card(card, cases, folder):
    rows = [{"id": case.id, "output": f"Answer: {', '.join(case.answers)}"} for case in cases]
    write_jsonl(folder / "predictions.jsonl", rows)
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    commands = code(card, "Score", "sh").replace("python ", "python -S -I ")  # no installed package
    done = subprocess.run(
        ["sh", "-ec", commands], cwd=folder, env=os.environ | path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_python(script, folder):
    done = subprocess.run(
        [sys.executable, "-c", PREAMBLE + script], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_cards_snippets_load_rebuild_and_score(hub, cli, make_set, tmp_path):
    folder = make_set([300, 9000], ready_prompts="1K", credit="By *me* <script>")
    cli("publish", folder, "--repo", "owner/hay")
    card = hub.repos["owner/hay"].files()["README.md"].decode()
    assert (
        "hayrick:7c0b6f52-3d0e-4a8e-9b57-e1a94c2d68f3" in card and "arXiv" in card and "<script>" not in card
    )
    assert DatasetCard(card).data.license == "cc0-1.0"
    (work := tmp_path / "work").mkdir()
    ready, rebuilt = prompts_by_the_card(card, work)
    cases = list(hayrick.open(folder).cases())
    assert rebuilt == {case.id: case.prompt() for case in cases}
    assert ready == {case.id: case.prompt() for case in cases if case.length == 300}
    assert "scored:6/6" in score_by_the_card(card, cases, work)


def test_every_config_loads_and_streams_with_no_torch(hub, cli, sets, make_set, tmp_path):
    folders = {f"owner/{modality}": sets(modality) for modality in ("text", "video", "audio")}
    folders["owner/withheld"] = make_set(license=None)
    for repo, folder in folders.items():
        cli("publish", folder, "--repo", repo)
    script = f"""
import json
print(json.dumps({{
    f"{{repo}} {{name}}": [
        sum(1 for _ in datasets.load_dataset(repo, name, split="test", streaming=streaming))
        for streaming in (False, True)
    ]
    for repo in {list(folders)} for name in datasets.get_dataset_config_names(repo)
}}))"""
    rows = run_python(script, tmp_path)
    assert len(rows) == 4 + 3 + 3 + 2 and all(loaded == streamed > 0 for loaded, streamed in rows.values())
    assert rows["owner/text prompts"] == [6, 6] and rows["owner/video haystack"] == [6, 6]


def test_a_hub_data_set_is_a_source_and_rebuilds_a_withheld_haystack(
    hub, cli, sets, new_reader, tmp_path, monkeypatch
):
    monkeypatch.setattr("datasets.config.HF_ENDPOINT", hub.url)
    monkeypatch.setattr("datasets.config.USE_PARQUET_EXPORT", False)
    monkeypatch.setattr("datasets.config.HF_UPDATE_DOWNLOAD_COUNTS", False)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "datasets")
    cli("publish", sets("text"), "--repo", "owner/texts")
    keys = {"subset": "needles", "split": "test", "tokenizer": str(hub.tokenizer)}
    built = build(write_recipe(tmp_path, "hf:owner/texts", [300], **keys))
    assert cli("publish", built.path, "--repo", "owner/hay").status == 0
    new_reader()
    needle = read_jsonl(sets("text") / "answers.jsonl")[0]["needles"][0]["text"]
    assert next(hayrick.open("owner/hay").cases(depths=[100])).prompt().startswith(f"<context>\n{needle}\n\n")
    source = built.manifest["source"]
    assert source["revision"] == hub.repos["owner/texts"].resolve("main") and source["restricted"]


def test_a_suites_card_gives_each_tiers_prompts_and_scores_them(scenes, sets, hub, tmp_path):
    publish([sets("video"), scenes, sets("text")], "owner/suite")
    files = hub.repos["owner/suite"].files()
    card = files["README.md"].decode()
    published = find_published("owner/suite", None)
    published.sets[0].download(tmp_path / "suite" / "scenes-1.0.0", Wanted(Selection(), {}), Workers())
    cases = list(hayrick.open(scenes).cases())
    first_tier = [case for case in cases if case.length == 2000]
    hub.requests.clear()
    ready, rebuilt = prompts_by_the_card(card, tmp_path)
    assert ready == {case.id: case.prompt() for case in first_tier}
    assert rebuilt == {case.id: case.prompt() for case in cases}
    assert hub.seen("GET", "resolve.*2000-part") and not hub.seen("GET", "resolve.*4000-part")
    assert re.search(r"up to 2K: 100", score_by_the_card(card, first_tier, tmp_path))
    for config in DatasetCard(card).data["configs"]:
        assert all(fnmatch.filter(files, path) for path in config["data_files"][0]["path"])
    assert all(target in files for target in re.findall(r"\]\((.*?)\)", card))
    assert "](video-1.0.0/example.jpeg)" in card and "](text-1.0.0/README.md)" in card


def test_scenes_are_published_with_each_context_once(scenes, hub, cli):
    assert cli("publish", scenes, "--repo", "owner/scenes").status == 0
    files = hub.repos["owner/scenes"].files()
    tables = [pq.read_table(io.BytesIO(files[name])) for name in fnmatch.filter(files, "prompts/*")]
    rows = [row for table in tables for row in table.to_pylist()]
    ready = {case["id"]: row["prefix"] + case["ending"] for row in rows for case in row["cases"]}
    assert ready == {case.id: case.prompt() for case in hayrick.open(scenes).cases()}
    assert ready == {case.id: case.prompt() for case in hayrick.open("owner/scenes").cases()}
    assert len(rows) == 4 and all(len(case["ending"]) < 1500 for row in rows for case in row["cases"])


@pytest.mark.parametrize("kind", ["scenes", "text", "video"])
def test_a_card_lists_the_real_columns_and_shows_a_real_case(kind, scenes, sets, hub, cli):
    folder = scenes if kind == "scenes" else sets(kind)
    cli("publish", folder, "--repo", "owner/hay")
    files = hub.repos["owner/hay"].files()
    card = files["README.md"].decode()
    listed = {
        part.split("`")[1]: {
            name for cell in re.findall(r"^\| (`.*?) \|", part, re.M) for name in cell.split("`")[1::2]
        }
        for part in section(card, "Columns").split("### ")[1:]
    }
    configs = {config["config_name"] for config in DatasetCard(card).data["configs"]}
    assert set(listed) == configs - {"prompts-2K", "prompts-4K"}
    for table, columns in listed.items():
        assert columns == set(pq.read_schema(io.BytesIO(files[fnmatch.filter(files, f"{table}/*")[0]])).names)
    example = section(card, "Example")
    case = hayrick.open(folder).case(example.split("`")[1])
    assert case.question in example and f"**{case.answers[0]}**" in example
    assert all(needle.text in example for needle in case.needles if needle.role == "target")
    if kind == "scenes":
        for line in read_jsonl(folder / "answers.jsonl")[:12]:
            assert re.search(rf"\| `{line['task']}` .* {100 * line['chance']:.3g}% \|", card)


def test_a_frame_or_clip_is_shown_only_of_an_open_source(hub, sets, tmp_path):
    film = make_film(tmp_path / "film.mp4", 3)
    closed = build(write_recipe(tmp_path, film, [3], name="closed", modality="video")).path
    publish([sets("video"), sets("audio"), closed], "owner/suite")
    files = hub.repos["owner/suite"].files()
    assert fnmatch.filter(files, "*example*") == ["audio-1.0.0/example.flac", "video-1.0.0/example.jpeg"]

    def example(modality):
        card = files[f"{modality}-1.0.0/README.md"].decode()
        case = hayrick.open(sets(modality)).case(section(card, "Example").split("`")[1])
        return case, case.needles[0]

    case, needle = example("video")
    assert files["video-1.0.0/example.jpeg"] == list(case.frames())[needle.position][1]
    case, needle = example("audio")
    clip, rate = soundfile.read(io.BytesIO(files["audio-1.0.0/example.flac"]), dtype="int16")
    start, end = max(0, needle.position - 3 * rate), needle.position + needle.size + 3 * rate
    assert np.array_equal(clip, np.concatenate(list(case.samples()))[start:end])


def test_authors_homepage_and_year_are_cited_and_change_no_id(hub, cli, make_set, tmp_path):
    bare = make_set().rename(tmp_path / "bare")
    cli("publish", bare, "--repo", "owner/bare")
    card = hub.repos["owner/bare"].files()["README.md"].decode()
    assert "author = {{owner}}" in card and f"year = {{{datetime.now(UTC).year}}}" in card
    assert "Homepage" not in card and "pip install" in code(card, "Use it with Hayrick", "sh")

    stated = make_set(authors=["First Author", "R&D and Co"], homepage="https://example.org/a_b", year=2031)
    assert (stated / "answers.jsonl").read_bytes() == (bare / "answers.jsonl").read_bytes()
    card = (stated / "README.md").read_text()
    assert r"author = {First Author and {R\&D and Co}}" in card and "year = {2031}" in card
    assert "<https://example.org/a_b>" in section(card, "Use it with Hayrick")
    assert "a tag never moves" in cli("publish", stated, "--repo", "owner/bare").err
    for keys in ({"homepage": "javascript:alert(1)"}, {"authors": [1]}, {"year": 26}):
        with pytest.raises(hayrick.HayrickError, match=next(iter(keys))):
            make_set(**keys)


def test_each_film_of_a_catalogue_is_credited(sets):
    stored = StoredSet(sets("video"))
    stored.manifest["source"]["films"] = [
        {"title": "A *Film*", "date": None, "url": "https://example.org/a b"}
    ]
    text = set_card(CardSubject(stored.manifest, choose_examples(stored.cases())))
    assert r"1. A \*Film\* (undated), <https://example.org/a%20b>" in section(text, "Licences and credits")


def test_a_users_words_stay_text(hub, make_set):
    markdown = pytest.importorskip("markdown_it").MarkdownIt("commonmark").enable("table")
    words = "- ``` <script> | [a](b) ![c](d) }\n```\n# Title"
    grid = {"needle": f"{words} {{value}}", "question": f"{words}?", "prompt": "```\n{context}\n{question}"}
    keys = {"description": words, "credit": words, "authors": words, "homepage": 'https://a.b/"><script>'}
    publish([make_set(grid=grid, **keys)], "owner/suite", description=words)
    for name in ("README.md", "hay-1.0.0/README.md"):
        text = DatasetCard(hub.repos["owner/suite"].files()[name].decode()).text
        page = markdown.render(text)
        assert not re.search('<script|<img|href="b"', page) and page.count("<h1>") == 1
        assert f"<p>{html.escape(' '.join(words.split()))}</p>" in page
        assert text.partition("```bibtex")[2].count("{") == text.partition("```bibtex")[2].count("}")
