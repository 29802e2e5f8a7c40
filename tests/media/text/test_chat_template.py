import json
import shutil

import pytest
from helpers import SMOL, build, prose, write_recipe
from huggingface_hub import hf_hub_download
from recount import count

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


def build_with(template, tmp_path):
    (tmp_path / "hay.txt").write_text(prose(100))
    folder = tokenizer_with(template, tmp_path / "tokenizer")
    return build(write_recipe(tmp_path, "hay.txt", [400], tokenizer=str(folder), chat_template=True))


@pytest.mark.parametrize("name", TEMPLATES)
def test_the_templated_prompt_has_the_length(tmp_path, name):
    template, (before, after) = TEMPLATES[name]
    assert {
        count(SMOL, before + case.prompt() + after) for case in build_with(template, tmp_path).cases()
    } == {400}


def test_the_known_commented_template(tmp_path, shared):
    built = build_with((shared / "cases" / "commented-template.jinja").read_text(), tmp_path)
    assert {count(SMOL, f"<user>{case.prompt()}<assistant>") for case in built.cases()} == {400}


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
