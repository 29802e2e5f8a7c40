"""Reasons to doubt the scores, and the reasons that servers gave for cases with none."""

import re
from collections import Counter
from collections.abc import Iterator

from hayrick._util.strings import plural
from hayrick.report.details import text_judged
from hayrick.report.runs import Report, Run, SuiteReport
from hayrick.report.wording import STATUS_NAMES, expects_no_answer, in_sentence, length_text, shortened
from hayrick.scores.verdicts import reason_of
from hayrick_scoring.absence import CANNOT_READ, WILL_NOT, says_absent

_MOST_OF_A_RUN = 5
_MESSAGE_CHARACTERS = 300
_DECLINING_SHARE, _FEWEST_TO_TELL = 0.8, 3
_REFUSAL = re.compile(
    r"\b(?:cannot|can't|won't|unable to|not able to) (?:help|assist|answer|comply)|\bi (?:don't|do not) know"
)


def warnings_of(suite: SuiteReport) -> list[str]:
    found: list[str] = []
    for label, report in suite.sets.items():
        found += _about_set(label, report)
        for run in report.runs:
            who = in_sentence(run.name) + (f" on {label}" if len(suite.sets) > 1 else "")
            found += _about_declining(who, run)
            own = run.summary["warnings"]
            for warning in own[:_MOST_OF_A_RUN]:
                message = shortened(warning["message"], _MESSAGE_CHARACTERS)
                found.append(f"{who}, {plural(warning['cases'], 'case')}: {message}")
            if more := len(own[_MOST_OF_A_RUN:]):
                found.append(f"{who} has {plural(more, 'more warning')}: hayrick score --json lists them.")
    return found


def reasons_of(run: Run) -> list[str]:
    """The commonest first. Each case's own is in its dialog."""
    counts = Counter(
        (STATUS_NAMES[prediction.status], reason)
        for case in run.scored.cases
        if (prediction := run.scored.predictions.get(case["id"]))
        and prediction.status in STATUS_NAMES
        and (reason := reason_of(prediction))
    )
    lines = [
        f"{count:,} {status}: {shortened(reason, _MESSAGE_CHARACTERS)}"
        for (status, reason), count in counts.most_common(_MOST_OF_A_RUN)
    ]
    more = len(counts) - len(lines)
    return [*lines, f"and {plural(more, 'other reason')}"] if more else lines


def _about_set(label: str, report: Report) -> Iterator[str]:
    if report.manifest["source"]["substituted"]:
        yield f"{label} was built from files other than its named source, so its scores compare with no others."
    if report.axis == "load":
        return  # a ledger has no haystack
    source = report.manifest["haystack"]["source_length"]
    lengths = {v["length"] for run in report.runs for v in run.verdicts(None) if "score" in v}
    if looped := sorted(length for length in lengths if length > source):
        yield (
            f"The haystack of {label} loops from {length_text(report.scale, looped[0])} up: the longest case "
            f"scored is {looped[-1] / source:,.1f} times as long as the source. A needle stands out as what does "
            "not repeat, so scores there may be too high."
        )


def _about_declining(who: str, run: Run) -> Iterator[str]:
    answerable = [pair for pair in run.judged(None) if "strict" in pair[1] and not expects_no_answer(pair[0])]
    missed = [case for case, verdict in answerable if not verdict["strict"]]
    least = max(_FEWEST_TO_TELL, _DECLINING_SHARE * len(answerable))
    if len(missed) < least:
        return
    declined = sum(_declines(text_judged(case, run.scored.predictions[case["id"]])) for case in missed)
    if declined >= least:
        earns = any(expects_no_answer(case) and verdict.get("strict") for case, verdict in run.judged(None))
        effect = ", so it earns its marks for absent needles without looking" if earns else ""
        yield (
            f"{who} declined {declined:,} of the {len(answerable):,} questions that have an answer{effect}. "
            "Check that the input reaches it, and read its replies."
        )


def _declines(reply: str) -> bool:
    patterns = (_REFUSAL, CANNOT_READ, WILL_NOT)
    return says_absent(reply) or any(pattern.search(reply) for pattern in patterns)
