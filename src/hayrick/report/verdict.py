"""Which model is better and how sure that is, in words. A model alone is measured against guessing."""

from collections.abc import Iterable, Iterator

from hayrick._util.strings import plural
from hayrick.report.ranking import Ranking, rank
from hayrick.report.runs import NEARLY_ALL, Report, SuiteReport
from hayrick.report.wording import (
    chance_rates,
    effective_text,
    in_sentence,
    interval_text,
    length_text,
    listed,
    percent,
    share_text,
)
from hayrick.scores.comparison import Finding
from hayrick.scores.matching import match
from hayrick.scores.paired import USUAL_LEVEL, confidence_text, direction
from hayrick.scores.parts import findings, parts_of
from hayrick.scores.tallies import mean_and_interval, observed

_MOST_EXCEPTIONS = 3
_CLEAR = 0.001


def verdict(suite: SuiteReport, ranking: Ranking) -> list[str]:
    """The claim, and then the paragraphs that give its reasons."""
    if not suite.with_questions:
        return ["These cases measure loss, and have no right answers, so no model is ranked."]
    if not any(run.count_scored(None) for report in suite.sets.values() for run in report.runs):
        return ["No case was scored, so there is no verdict."]
    if len(suite.models) == 1:
        claims = [_alone(label, report) for label, report in suite.with_questions.items()]
        return claims + _too_long(ranking) + _on_one_haystack(suite) + _scope(suite, ranking)
    unranked = [_about_unranked(ranking, model) for model in ranking.unranked]
    if len(ranking.ranked) < 2:
        return ["No two models ran the same case, so there is no verdict.", *unranked]
    reasons = [
        " ".join([_evidence(ranking), *_refusals(ranking), *_exceptions(suite, ranking)]),
        " ".join([*_coverage(ranking), *_fuller_runs(suite, ranking)]),
        *unranked,
        *_no_better_than_guessing(suite, ranking.ranked[0]),
        *_scope(suite, ranking),
    ]
    return [_claim(ranking), *filter(None, reasons)]


def _claim(ranking: Ranking) -> str:
    if all(ranking.cases[model] == ranking.shared for model in ranking.ranked):
        return _standing(ranking, starts_sentence=True)
    who = "all" if len(ranking.ranked) > 2 else "both"
    if ranking.unranked:
        who = listed([in_sentence(model) for model in ranking.ranked])
    return f"On {_shared_cases(ranking)} that {who} ran, {_standing(ranking)}"


def _shared_cases(ranking: Ranking) -> str:
    return f"the {plural(ranking.shared, 'case')}" + (f" up to {ranking.tier}" if ranking.tier else "")


def _standing(ranking: Ranking, *, starts_sentence: bool = False) -> str:
    first, second = map(in_sentence, ranking.ranked[:2])
    leads = ranking.leads
    if close := [in_sentence(model) for model, lead in leads.items() if direction(lead) <= 0]:
        if len(leads) == 1:
            text = f"neither {first} nor {second} is shown to be better."
        else:
            text = f"no model is shown to be the best: {listed([first, *close])} are too close to tell apart."
        return text[0].upper() + text[1:] if starts_sentence else text
    surely = sureness(lead["p_value"] for lead in leads.values())
    if len(leads) == 1:
        return f"{first} is {surely} better than {second}."
    return f"{first} is {surely} the best of the {len(ranking.ranked)} models."


def sureness(p_values: Iterable[float]) -> str:
    return "clearly" if max(p_values) <= _CLEAR else "probably"


def _evidence(ranking: Ranking) -> str:
    first, second = ranking.ranked[:2]
    lead = ranking.leads[second]
    interval = f"{confidence_text(lead['confidence'])} interval {interval_text(lead['interval'])}"
    odds = odds_text(lead["p_value"], is_shown=bool(direction(lead)))
    if len(ranking.ranked) > 2:
        interval += f", widened for comparing {len(ranking.ranked)} models"
    return (
        f"On {_shared_cases(ranking)}, {in_sentence(first)} has a {ranking.measure} of "
        f"{percent(ranking.scores[first])} and {in_sentence(second)} has {percent(ranking.scores[second])}: "
        f"a difference of {100 * lead['difference']:z.1f} points ({interval})."
        + (f" Equal models would differ so much {odds}." if lead["difference"] else "")
        + (" With so few haystacks, this may not hold for others." if lead["few_haystacks"] else "")
    )


def odds_text(p_value: float, *, is_shown: bool) -> str:
    """Rounded away from once in 20, so that the words never sit on the wrong side of the verdict."""
    if p_value <= _CLEAR:
        return "less than once in 1,000 tries"
    if p_value > 0.5:
        return "more often than not"
    tries = max(21, round(1 / p_value)) if is_shown else min(19, round(1 / p_value))
    return f"about once in {tries:,} tries"


def _refusals(ranking: Ranking) -> Iterator[str]:
    if any(ranking.too_long.values()):
        yield f"Cases that were too long count as guesses: {_for_each(ranking.too_long)}."


def _for_each(counts: dict[str, int]) -> str:
    return listed([f"{count:,} for {in_sentence(model)}" for model, count in counts.items() if count])


def _too_long(ranking: Ranking) -> list[str]:
    """Of a model alone."""
    count = sum(ranking.too_long.values())
    effect = "A headline counts them as guesses, and the other scores leave them out."
    return [f"Cases that were too long: {count:,}. {effect}"] if count else []


def _coverage(ranking: Ranking) -> Iterator[str]:
    beyond = {model: ranking.cases[model] - ranking.shared for model in ranking.ranked}
    if any(beyond.values()):
        yield f"The verdict leaves out the cases that not every model ran: {_for_each(beyond)}."


def _fuller_runs(suite: SuiteReport, ranking: Ranking) -> Iterator[str]:
    """What the shortest runs kept out of the verdict."""
    shared, fullest_first = ranking.shared, sorted(ranking.ranked, key=lambda model: -ranking.cases[model])
    for count in range(len(fullest_first) - 1, 1, -1):
        fuller = rank(suite, fullest_first[:count])
        if shared < NEARLY_ALL * fuller.shared:
            shared, who = fuller.shared, listed([in_sentence(model) for model in fuller.ranked])
            yield f"On {_shared_cases(fuller)} that {who} ran, {_standing(fuller)}"


def _exceptions(suite: SuiteReport, ranking: Ranking) -> Iterator[str]:
    """The parts that go against the verdict, found as `hayrick compare` finds them."""
    first, found = ranking.ranked[0], []
    level = USUAL_LEVEL / len(ranking.leads) / len(ranking.sets)
    for other, lead in ranking.leads.items():
        for label in ranking.sets:
            report = suite.sets[label]
            baseline, candidate = report.run_of(other), report.run_of(first)
            assert baseline and candidate
            matched = match(baseline.scored, candidate.scored)
            if not (pairs := matched.pairs()):
                continue
            parts = parts_of(pairs, matched.answered_pairs(), level, has_scenes=report.has_scenes)
            sides = [(other, first, -1)] + ([] if direction(lead) else [(first, other, 1)])
            for better, worse, sign in sides:
                if where := findings(parts, sign):
                    found.append(_where(suite, label, better, worse, where[0]))
    if found:
        yield f"Yet {'; and '.join(found[:_MOST_EXCEPTIONS])}."


def _where(suite: SuiteReport, label: str, better: str, worse: str, finding: Finding) -> str:
    scale, start, end = suite.sets[label].scale, finding["from_length"], finding["to_length"]
    points = 100 * abs(finding["difference"])
    words = [f"{in_sentence(better)} gets {points:.1f} points more right than {in_sentence(worse)}"]
    words += [f"on {finding['task']}"] if finding["task"] else []
    words += [f"in {label}"] if len(suite.sets) > 1 else []
    words += ["at" if start == end else f"from {scale.label(start)} to", length_text(scale, end)]
    return " ".join(words)


def _about_unranked(ranking: Ranking, model: str) -> str:
    if not ranking.cases[model]:
        return f"{in_sentence(model)} is not ranked: each of its cases is in error or was not run."
    return f"{in_sentence(model)} is not ranked: it ran none of the cases that the fuller runs share."


def _scope(suite: SuiteReport, ranking: Ranking) -> list[str]:
    """How much of the sets was run, unless that is all of each, or exactly one of its tiers."""
    fullest = max(ranking.cases, key=lambda model: ranking.cases[model])
    ran, total = ranking.cases[fullest], 0
    for report in suite.with_questions.values():
        if (run := report.run_of(fullest)) and (tier := run.whole_tier):
            total += tier[1]
        else:
            total += report.runs[0].summary["coverage"]["set_cases"] - len(report.cases("nll"))
    which = "The fullest run" if len(suite.models) > 1 else "The run"
    return [f"{which} has only {ran:,} of the {total:,} cases."] if ran < total else []


def _no_better_than_guessing(suite: SuiteReport, model: str) -> list[str]:
    """The leader may still be at chance. Only on scenes is there one chance rate for a whole set."""
    sets = []
    for label, report in suite.sets.items():
        if report.has_scenes and (run := report.run_of(model)) and (rates := chance_rates(report, None)):
            _, interval = mean_and_interval(observed(run.verdicts(None), "strict"))
            if interval and interval[0] <= rates[-1]:
                sets.append(label)
    return [f"Even {in_sentence(model)} is not shown to beat guessing on {listed(sets)}."] if sets else []


def _on_one_haystack(suite: SuiteReport) -> list[str]:
    sets = [
        label
        for label, report in suite.sets.items()
        if any(tally["one_haystack"] for tally in report.runs[0].summary["by_task"].values())
    ]
    caution = "a task lies on one haystack, and its interval holds for that only"
    return [f"On {listed(sets)}, {caution}."] if sets else []


def _alone(label: str, report: Report) -> str:
    (run,) = report.runs
    name, summary = in_sentence(run.name), run.summary
    if not run.count_scored(None):
        return f"On {label}, {name} has no scored case."
    effective = summary["effective_length"]
    reach = ""
    if effective and effective["length"] and (summary["headline"] or len(report.tasks) == 1):
        reach = f" Its effective length is {effective_text(effective, report.scale)[0]}."
    if run.headlines:
        tier, (headline, ends) = list(run.headlines.items())[-1]
        standing, figure = _against_guessing(ends[0], 0), share_text(headline, ends, "95% interval ")
        return f"On {label} up to {tier}, {name} {standing}, with a headline of {figure}.{reach}"
    if report.has_scenes or len(report.tasks) == 1:
        share, interval = mean_and_interval(observed(run.verdicts(None), "strict"))
        assert share is not None and interval
        rates = chance_rates(report, None if report.has_scenes else report.tasks[0])
        standing = f"{_against_guessing(interval[0], rates[-1])}, with" if rates and rates[-1] < 1 else "has"
        cases, figure = plural(run.count_scored(None), "case"), share_text(share, interval, "95% interval ")
        return f"On {cases} of {label}, {name} {standing} a strict score of {figure}.{reach}"
    rates_by_task = {task: max(chance_rates(report, task), default=0) for task in report.tasks}
    lows = {
        task: row["strict_interval"][0] for task, row in summary["by_task"].items() if row["strict_interval"]
    }
    testable = [task for task in lows if rates_by_task[task] < 1]
    beaten = sum(lows[task] > rates_by_task[task] for task in testable)
    return f"On {label}, {name} is shown to beat guessing on {beaten} of {plural(len(testable), 'task')}."


def _against_guessing(low: float, chance: float) -> str:
    return "beats guessing" if low > chance else "is not shown to beat guessing"
