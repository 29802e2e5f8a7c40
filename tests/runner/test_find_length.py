"""`run --find-length`: on built sets, and then a quick version of the simulations."""

import json
import runpy

import pytest
from helpers import ROOT, build, prose, read_jsonl, write_recipe, write_scene_recipe

import hayrick

LENGTHS = [2000, 4000, 8000, 16000, 32000]


@pytest.fixture(scope="module")
def book(tmp_path_factory, _own_cache):
    path = tmp_path_factory.mktemp("search") / "book.txt"
    path.write_text(prose(4000))
    return path


@pytest.fixture(scope="module")
def core(book):
    return build(write_scene_recipe(book.parent, book, LENGTHS, {"scenes": 10}))


@pytest.fixture(scope="module")
def needles(book):
    return build(write_recipe(book.parent, book, LENGTHS, depths=11))


class Model:
    def __init__(self, reach, window=10**9, stop_after=None):
        self.reach, self.window, self.stop_after, self.asked = reach, window, stop_after, []

    def __call__(self, case):
        if len(self.asked) == self.stop_after:
            raise KeyboardInterrupt
        self.asked.append(case)
        if case.length > self.window:
            raise hayrick.TooLongError
        return "Answer: " + (", ".join(case.answers) if case.length <= self.reach else "zzz")


def search(haystack, model, out, **more):
    return haystack.run(model, out, model="m", find_length=True, **more)["effective_length"]


def test_the_length_found_is_the_one_scored_and_a_full_run_goes_on_from_it(core, cli, out):
    model = Model(reach=4000)
    found = search(core, model, out)
    assert (found["length"], found["at_least"], found["interval"][1]) == (4000, False, 8000)
    assert json.loads(cli("score", core.path, out, "--json").out)["effective_length"] == found
    assert max(case.length for case in model.asked) == 8000 and len(model.asked) < len(core) / 2
    searched = len(model.asked)
    assert core.run(model, out, model="m")["counts"]["scored"] == len(model.asked) == len(core)
    assert [row.get("find_length") for row in read_jsonl(out)] == [True] * searched + [None] * (
        len(core) - searched
    )


def test_a_stopped_search_goes_on_to_the_same_cases_and_a_finished_one_asks_nothing(core, out):
    whole, parted = Model(4000), Model(4000, stop_after=101)
    search(core, whole, out.with_name("whole.jsonl"))
    with pytest.raises(KeyboardInterrupt):
        search(core, parted, out)
    parted.stop_after = None
    search(core, parted, out)
    search(core, parted, out)
    assert sorted(case.id for case in parted.asked) == sorted(case.id for case in whole.asked)


def test_a_refused_length_ends_the_search_with_at_least_until_the_window_has_grown(core, out):
    model = Model(reach=10**9, window=4000)
    found = search(core, model, out)
    assert (found["length"], found["at_least"]) == (4000, True)
    assert max(case.length for case in model.asked) == 8000
    found = search(core, Model(reach=10**9), out)
    assert (found["length"], found["at_least"]) == (32000, True)


def test_a_silent_cut_is_not_taken_for_a_fall(core, out):
    def ask(case):
        return hayrick.Reply(Model(reach=4000)(case), prompt_tokens=min(round(0.85 * case.length), 4096))

    found = search(core, ask, out)
    assert (found["length"], found["at_least"]) == (4000, True)
    assert not any("warnings" in row for row in read_jsonl(out) if row["status"] == "ok")


def test_a_base_near_chance_costs_no_long_case(core, out):
    model = Model(reach=0)
    assert "near chance" in search(core, model, out)["reason"]
    assert max(case.length for case in model.asked) == 4000


def test_a_selection_without_the_base_is_refused_before_anything_is_asked(core, out):
    with pytest.raises(hayrick.HayrickError, match="select the length 2,000"):
        search(core, Model(4000, stop_after=0), out, lengths=[4000, 8000])
    assert not out.exists()


def test_without_scenes_a_length_starts_with_cases_spread_over_its_depths(needles, out):
    model = Model(reach=4000)
    found = search(needles, model, out)
    assert (found["length"], found["at_least"]) == (4000, False)
    depths = sorted(case.depth for case in model.asked if case.length == 8000)
    assert len(depths) == 4 and depths[0] <= 20 and depths[-1] >= 70
    assert max(case.length for case in model.asked) == 8000


def test_the_command_asks_failed_cases_again_only_in_a_rerun(cli, serve, needles, out):
    server = serve(needles.path)
    flags = ["run", needles.path, "--model", "m", "--base-url", server.url, "--out", out, "--find-length"]
    assert "at most" in cli(*flags, "--dry-run").out

    def respond(case):
        return server.right(case) if case.length <= 4000 else server.reply("no idea")

    server.respond = lambda case: (400, "odd") if len(server.asked) == 1 else respond(case)
    assert cli(*flags, "--concurrency", 1).status == 1
    assert len({case.id for case in server.asked}) == len(server.asked)
    result = cli(*flags)
    assert result.status == 0 and "effective length: 4,000 tokens" in result.out
    assert [row["id"] for row in read_jsonl(out)].count(server.asked[0].id) == 2


@pytest.fixture
def simulated(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return runpy.run_path(str(ROOT / "benchmarks" / "search_simulations.py"))


@pytest.mark.parametrize(("shape", "runs"), [("steep", 8), ("slow", 20), ("step", 4)])
def test_128k_is_found_within_a_factor_of_2_for_a_tenth_of_the_tokens(simulated, shape, runs):
    found = simulated["searches_near"](simulated["SETS"]["core-text"](), shape, 128_000, runs)
    assert simulated["share_within_2x"]([run.found["length"] or 0 for run in found], 128_000) >= 0.9
    assert max(max(run.sent, run.read) for run in found) <= 0.1
