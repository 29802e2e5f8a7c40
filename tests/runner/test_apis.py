"""`--api completions`, `--system`, and a model that refuses a medium."""

import hashlib
import json
import sys

import pytest
from helpers import read_jsonl
from loopback import JsonHandler, LoopbackServer

import hayrick
from hayrick.errors import MediumRefusedError
from hayrick.export.services import Generation
from hayrick.runner.agenda import Limits
from hayrick.runner.backends import Endpoint
from hayrick.runner.run import run_set
from hayrick.scores.refusals import refuses_medium
from hayrick.selection import Selection
from hayrick.store.reader import StoredSet

SYSTEM = 'Be brief.\nSay "<content>" to no one, café.'


class Recorder(JsonHandler):
    def do_POST(self):
        self.server.requests.append((self.path, json.loads(self.read_body())))
        status, body = self.server.reply
        self.send(status, json.dumps(body).encode())


@pytest.fixture
def recorder():
    with LoopbackServer(Recorder, "/v1") as server:
        server.requests, server.reply = [], (200, {"choices": [{"text": " 12", "finish_reason": "length"}]})
        yield server


@pytest.fixture
def ask(cli, ladder, recorder, out):
    flags = ["--model", "m", "--base-url", recorder.url, "--out", out, "--lengths", 200, "--depths", 0]
    return lambda *more: cli("run", ladder, *flags, *more)


@pytest.fixture
def prompt(ladder):
    return next(hayrick.open(ladder).cases(lengths=200, depths=0)).prompt()


@pytest.fixture
def system(tmp_path):
    (tmp_path / "system.txt").write_text(SYSTEM, encoding="utf-8")
    return tmp_path / "system.txt"


def test_a_base_model_gets_the_plain_prompt_and_its_file_is_kept_apart(ask, recorder, prompt, out):
    assert ask("--api", "completions").status == 0
    streamed = {"stream": True, "stream_options": {"include_usage": True}}
    assert recorder.requests == [
        ("/v1/completions", {"model": "m", "max_tokens": 256, "prompt": prompt} | streamed)
    ]
    (row,) = read_jsonl(out)
    assert (row["output"], row["status"], row["settings"]["api"]) == (" 12", "truncated", "completions")
    assert "was made with api 'completions', not 'chat'" in ask().err


def test_a_base_model_gets_the_system_prompt_first(ask, recorder, prompt, system):
    ask("--api", "completions", "--system", system)
    assert recorder.requests[0][1]["prompt"] == f"{SYSTEM}\n\n{prompt}"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_system_prompt_is_sent_and_recorded_however_it_was_saved(ask, recorder, system, out, encoding):
    system.write_text(SYSTEM + "\n", encoding=encoding, newline="\r\n")
    ask("--system", system)
    first, second = recorder.requests[0][1]["messages"]
    assert first == {"role": "system", "content": SYSTEM} and second["role"] == "user"
    assert read_jsonl(out)[0]["settings"]["system_sha256"] == hashlib.sha256(SYSTEM.encode()).hexdigest()
    assert "was made with system_sha256" in ask().err


@pytest.mark.parametrize(("data", "words"), [(None, "cannot read"), (b" \n", "empty"), (b"caf\xe9", "UTF-8")])
def test_a_bad_system_file_is_named(ask, recorder, tmp_path, data, words):
    if data:
        (tmp_path / "s.txt").write_bytes(data)
    result = ask("--system", tmp_path / "s.txt")
    assert result.status == 1 and words in result.err and "s.txt" in result.err and not recorder.requests


@pytest.mark.parametrize(("api", "module"), [("anthropic", "anthropic"), ("gemini", "google")])
def test_a_missing_client_is_named_with_its_extra(ask, monkeypatch, api, module):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, f"hayrick.runner.backends.{api}", raising=False)
    assert f'pip install ".[{api}]"' in ask("--api", api).err


@pytest.mark.parametrize(("api", "requests"), [("chat", 1), ("completions", 0)])
def test_a_refused_medium_stops_the_run_and_leaves_no_file(sets, recorder, out, api, requests):
    message = "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj"
    recorder.reply = 500, {"error": {"code": 500, "message": message, "type": "server_error"}}
    endpoint = Endpoint(Generation("m"), recorder.url, api=api)
    with pytest.raises(MediumRefusedError, match="takes no video"):
        run_set(StoredSet(sets("video")), Selection(), out, endpoint, Limits(), lambda *_: None)
    assert len(recorder.requests) == requests and not out.exists()


@pytest.mark.parametrize(
    ("message", "is_refusal"),
    [
        ("audio input is not supported - hint: if this is unexpected", True),
        ("this model does not support image input", True),
        ("Model does not support images. Please use a model that does.", True),
        ("org/name is not a multimodal model", True),
        ("At most 0 audio(s) may be provided in one prompt.", True),
        ("Invalid content type. image_url is only supported by certain models.", True),
        ("unknown variant `image_url`, expected `text`", True),
        ("No endpoints found that support image input", True),
        ("Audio input modality is not enabled for this model", True),
        ("At most 4 image(s) may be provided in one prompt.", False),
        ("This model does not support images larger than 5 MB", False),
        ("unsupported type: image/jpeg", False),
        ("Failed to load image or audio file", False),
        ("temperature is not supported with this model", False),
    ],
)
def test_a_refused_medium_is_told_from_a_limit_or_a_fault(message, is_refusal):
    assert refuses_medium(400, {"error": {"message": message}}) == is_refusal
