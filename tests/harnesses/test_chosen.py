import pytest

from hayrick.errors import HayrickError
from hayrick.harnesses.cases import choose


@pytest.mark.parametrize(
    ("options", "cells"),
    [
        ({"depths": 0}, [(300, 0), (6000, 0)]),
        ({"depths": "0, 100", "lengths": 300}, [(300, 0), (300, 100)]),
        ({"depths": ["50"], "lengths": ["300", "6k"]}, [(300, 50), (6000, 50)]),
        ({"max_length": "1k"}, [(300, 0), (300, 50), (300, 100)]),
    ],
)
def test_a_selection_is_read_however_the_harness_parsed_it(sets, options, cells):
    chosen = choose(str(sets("text")), **options)
    assert [(case["length"], case["depth"]) for case in chosen.answers.values()] == cells


def test_a_depth_that_is_no_number_is_named(sets):
    with pytest.raises(HayrickError, match="'middle' is not a percent"):
        choose(str(sets("text")), depths="middle")


def test_a_misspelt_option_is_refused(sets):
    with pytest.raises(HayrickError, match="did you mean 'max_length'"):
        choose(str(sets("text")), max_lenght=300)


def test_nll_cases_are_left_out(mixed_set):
    chosen = choose(str(mixed_set.path))
    assert set(chosen.answers) == {case.id for case in mixed_set.cases() if case.task != "nll"}
    with pytest.raises(HayrickError, match="hayrick nll"):
        choose(str(mixed_set.path), task="nll")


def test_a_set_on_the_hub_is_fetched_at_its_revision(sets, hub, cli):
    assert cli("publish", sets("text"), "--repo", "me/hay").status == 0
    chosen = choose("me/hay", revision="v1.0.0", max_length=300)
    assert chosen.identity["revision"] == "v1.0.0"
    assert [case["length"] for case in chosen.answers.values()] == [300] * 3
