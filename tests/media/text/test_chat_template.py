import json
import shutil
from functools import cache
from pathlib import Path

import pytest
import tokenizers
from helpers import SMOL, build, prose, write_recipe
from huggingface_hub import hf_hub_download

USER = "{{ '<' + m.role + '>' + m.content }}"
# Each template, and what it puts before and after one user message.
TEMPLATES = {
    "a comment that names the generation tag": (
        "{#- a {% generation %} block marks the reply -#}{% for m in messages %}"
        + USER
        + "{% endfor %}<bot>",
        ("<user>", "<bot>"),
    ),
    "white space trimmed by the generation tag": (
        "{% for m in messages %}"
        + USER
        + "{% endfor %}\n\n  {%- generation -%}\n\n <bot> \n\n{%- endgeneration -%}\n\n!",
        ("<user>", "<bot>!"),
    ),
    "the tag inside a string": (
        "{{ 'Say {% generation %} now.' }}{{ messages[0].content }}",
        ("Say {% generation %} now.", ""),
    ),
    "tools and documents that are none": (
        "{% if tools is not none or documents is not none %}You have tools.{% endif %}{{ messages[0].content }}",
        ("", ""),
    ),
    "JSON": ("{{ {'b': '<é>', 'a': 1} | tojson }}{{ messages[0].content }}", ('{"b": "<é>", "a": 1}', "")),
}


def tokenizer_with(template, folder):
    folder.mkdir()
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copyfile(hf_hub_download(SMOL, name), folder / name)
    (folder / "chat_template.jinja").write_text(template, encoding="utf-8")
    return folder


def tokens_sent(template, before, after, tmp_path):
    """Of each case at length 400, with the template's text round it."""
    (tmp_path / "hay.txt").write_text(prose(100))
    folder = tokenizer_with(template, tmp_path / "tokenizer")
    (folder / "tokenizer.json").write_text(small_tokenizer())
    built = build(write_recipe(tmp_path, "hay.txt", [400], tokenizer=str(folder), chat_template=True))
    theirs = tokenizers.Tokenizer.from_str(small_tokenizer())
    theirs = theirs.compile() if hasattr(theirs, "compile") else theirs
    prompts = (before + case.prompt() + after for case in built.cases())
    return {len(theirs.encode(prompt, add_special_tokens=False)) for prompt in prompts}


@cache
def small_tokenizer():
    """SmolLM's first merges, which are quick to load."""
    spec = json.loads(Path(hf_hub_download(SMOL, "tokenizer.json")).read_bytes())
    model = spec["model"]
    model["vocab"] = {token: number for token, number in model["vocab"].items() if number < 2000}
    model["merges"] = [pair for pair in model["merges"][:2000] if pair.replace(" ", "") in model["vocab"]]
    return json.dumps(spec)


@pytest.mark.parametrize("name", TEMPLATES)
def test_the_templated_prompt_has_the_length(tmp_path, name):
    template, (before, after) = TEMPLATES[name]
    assert tokens_sent(template, before, after, tmp_path) == {400}


def test_the_known_commented_template(tmp_path, shared):
    template = (shared / "cases" / "commented-template.jinja").read_text()
    assert tokens_sent(template, "<user>", "<assistant>", tmp_path) == {400}


@pytest.mark.heavy
@pytest.mark.parametrize("name", [*TEMPLATES, "special tokens in an older layout"])
def test_the_count_is_that_of_apply_chat_template(tmp_path, name):
    from transformers import AutoTokenizer

    (tmp_path / "hay.txt").write_text(prose(100))
    template = (
        TEMPLATES[name][0] if name in TEMPLATES else "{{ sep_token }}{{ messages[0]['content'] | trim }}"
    )
    folder = tokenizer_with(template, tmp_path / "tokenizer")
    if name not in TEMPLATES:
        (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "PreTrainedTokenizerFast"}')
        (folder / "special_tokens_map.json").write_text(
            json.dumps({"sep_token": {"content": "<|im_start|>"}})
        )
    built = build(write_recipe(tmp_path, "hay.txt", [400], tokenizer=str(folder), chat_template=True))
    theirs = AutoTokenizer.from_pretrained(folder)
    for case in built.cases():
        sent = theirs.apply_chat_template(case.messages(), add_generation_prompt=True)
        assert len(sent["input_ids"]) == 400
