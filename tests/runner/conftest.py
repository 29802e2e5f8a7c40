"""A stand-in for an OpenAI-compatible server, on loopback."""

import json
from contextlib import ExitStack
from functools import cache

import pytest
from helpers import build, prose, write_ledger_recipe, write_recipe, write_scene_recipe
from loopback import JsonHandler, LoopbackServer

import hayrick


@cache
def cases_by_messages(folder):
    """A request that differs from a published case by one byte is not found here."""
    return {json.dumps(case.messages(plain=False)): case for case in hayrick.open(folder).cases()}


class ModelServer(LoopbackServer):
    """`respond(case)` gives a body, or a status, a body and perhaps headers. None hangs up.

    It may also give a function, which is called with the handler.
    """

    def __init__(self, folder):
        super().__init__(Handler, "/v1")
        self.cases = cases_by_messages(folder)
        self.asked, self.bodies, self.keys = [], [], []
        self.respond = self.right

    @staticmethod
    def reply(text, finish="stop", tokens=None):
        choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish}
        return {"choices": [choice], "usage": {"prompt_tokens": tokens}}

    def right(self, case, **more):
        return self.reply(f"It is {case.answers[0]}.", **more)


class Handler(JsonHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.read_body())
        case = server.cases[json.dumps(body["messages"])]
        server.asked.append(case)
        server.bodies.append(body)
        server.keys.append(self.headers["Authorization"])
        reply = server.respond(case) if self.path == "/v1/chat/completions" else (404, "Not Found")
        if reply is None:
            return
        if callable(reply):
            reply(self)
            return
        status, content, headers = (*reply, {})[:3] if isinstance(reply, tuple) else (200, reply, {})
        data = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send(status, data, headers)


@pytest.fixture(autouse=True)
def _no_account(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr("hayrick.runner.backends.retries.FIRST_WAIT_SECONDS", 0)


@pytest.fixture(scope="session")
def ladder(tmp_path_factory, _own_cache):
    """Nine text cases: 200, 400 and 800 tokens, at three depths."""
    folder = tmp_path_factory.mktemp("ladder")
    (folder / "book.txt").write_text(prose(200))
    return build(write_recipe(folder, folder / "book.txt", [800, 200, 400], depths=[100, 0, 50])).path


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield lambda folder: servers.enter_context(ModelServer(folder))


@pytest.fixture
def server(serve, ladder):
    return serve(ladder)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "predictions.jsonl"


@pytest.fixture
def run(cli, ladder, server, out):
    """`hayrick run` on the ladder, one case at a time. A later flag overrides these."""
    flags = ["--model", "m", "--base-url", server.url, "--out", out, "--concurrency", 1]
    return lambda *more: cli("run", ladder, *flags, *more)


@pytest.fixture(scope="session")
def gate(tmp_path_factory, _own_cache):
    """Two contexts of 1K, whose cases have a `reply_start`."""
    folder = tmp_path_factory.mktemp("gate")
    (folder / "book.txt").write_text(prose(400))
    return build(write_scene_recipe(folder, "book.txt", ["1K"], {"tasks": ["recall"]})).path


@pytest.fixture(scope="session")
def ledgers_in(tmp_path_factory, _own_cache):
    folder = tmp_path_factory.mktemp("films")

    @cache
    def built(medium):
        grid = {"tasks": ["find"], "scenes": 1}
        return build(write_ledger_recipe(folder, [16, 32], grid, name=medium, modality=medium)).path

    return built
