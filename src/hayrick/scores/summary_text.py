"""The scores as text."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, cast

from hayrick._util.strings import plural
from hayrick.scores.effective_length import EffectiveLength
from hayrick.scores.makers import ScoreWarning, Tokens
from hayrick.scores.nll_scores import FEWEST_DOCUMENTS, ContextWorth
from hayrick.scores.summary import Headline, QuestionTally, Scores, TaskScores, TierCounts
from hayrick.scores.tallies import Tally
from hayrick.scores.verdicts import flat_settings
from hayrick.store.answers import AnswerLine
from hayrick_scoring.capacity import budget_text, capacity_lines
from hayrick_scoring.records import Prediction, Record

OUTPUT_CHARACTERS_SHOWN = 300
WARNING_CHARACTERS_SHOWN = 300
WARNINGS_SHOWN = 10
SETTING_CHARACTERS_SHOWN = 80
SETTINGS_SHOWN = 30
QUESTIONS_SHOWN = 20
FINISHED = "the climb is finished: no case that was left out could change the capacity"
NO_CAPACITY = "no capacity yet: it needs every case of the lowest load, which a run without --limit asks"
UNFINISHED = "PARTIAL: some task lacks cases of a load that its climb needs"


def as_text(result: Scores) -> str:
    lines = []
    if by_load := result["by_load"]:
        lines += grid_lines(result, "load")
        if any(scores["capacity"] for scores in result["by_task"].values()):
            lines += [*capacity_lines(cast(Record, result), by_load[0]["load"]), ""]
        else:
            lines += [NO_CAPACITY, budget_text(cast(Record, result["budget"])), ""]
    elif "unreadable" in result["counts"] and result["by_length"]:
        lines += grid_lines(result, "length")
    else:
        for task, scores in result["by_task"].items():
            lines += task_lines(task, scores, result["unit"])
    if result["by_question"]:
        lines += question_lines(result["by_question"])
    if result["cumulative_nll"]:
        lines += nll_lines(result)
    counts = [f"{count} {name}" for name, count in result["counts"].items() if count or name == "scored"]
    lines.append(", ".join(counts))
    if result["samples"] > 1:
        lines.append(
            f"a case's score is the mean of its samples, of which it has up to {result['samples']:,}"
        )
    coverage = result["coverage"]
    if result["by_load"]:
        lines.append(UNFINISHED if coverage["partial"] else FINISHED)
    elif coverage["partial"]:
        lines.append(
            f"PARTIAL: these scores cover {coverage['scored']} of the set's {coverage['set_cases']} cases"
        )
    if coverage["tier"] and coverage["scored"] < coverage["set_cases"]:
        lines.append(f"the tier up to {coverage['tier']} is whole")
    if result["disagreements"]:
        lines.append(
            f"strict scoring differs on {len(result['disagreements'])} cases: --disagreements lists them"
        )
    lines += tier_lines(result)
    lines += warning_lines(result["warnings"])
    if result["model"] or result["settings"]:
        lines.append(f"model: {model_text(result['model'], result['settings'])}")
    if result["tokens"]:
        lines.append(f"prompt tokens: {tokens_text(result['tokens'])}")
    lines.append(result["signature"])
    return "\n".join(lines)


def model_text(model: str | None, settings: Record) -> str:
    name, shown = printable(model or "not named"), settings_text(settings)
    return f"{name} ({shown})" if shown else name


def settings_text(settings: Record) -> str:
    shown = [
        f"{printable(key, SETTING_CHARACTERS_SHOWN)}={setting_text(value)}"
        for key, value in flat_settings(settings).items()
    ]
    if len(shown) > SETTINGS_SHOWN:
        shown[SETTINGS_SHOWN:] = ["and more: --json lists them"]
    return ", ".join(shown)


def setting_text(value: Any) -> str:
    return printable(json.dumps(value), SETTING_CHARACTERS_SHOWN)


def tokens_text(tokens: Tokens) -> str:
    cached = "" if tokens["cached_share"] is None else f", {tokens['cached_share']:.1%} of them cached"
    return f"{tokens['sent']:,} sent for {plural(tokens['cases'], 'case')}{cached}"


def aligned(rows: Sequence[Sequence[str]], justify: Callable[[str, int], str]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(justify, row, widths)).rstrip() for row in rows]


def short_length(length: int) -> str:
    for size, suffix in ((1_000_000, "M"), (1000, "K")):
        if length % size == 0:
            return f"{length // size}{suffix}"
    return str(length)


def grid_line(label: str, cells: Iterable[str]) -> str:
    return f"{label:<10}" + "".join(f" {cell:>6}" for cell in cells)


def grid_cell(row: Tally | None) -> str:
    if row is None or row["score"] is None:
        return "-"
    return f"{row['score']:.0%}" if row["scored"] == row["cases"] else f"*{row['score']:.0%}"


def grid_lines(result: Scores, axis: Literal["length", "load"]) -> list[str]:
    """The share right, for each task at each length or load. Loads above the highest scored are left out."""
    tasks: Mapping[str, Mapping[str, Any]] = {**result["by_task"], "all": result}
    rows = {task: {row[axis]: row for row in scores[f"by_{axis}"]} for task, scores in tasks.items()}
    levels = list(rows["all"])
    if axis == "load":
        del rows["all"]  # a mean over the tasks that are left would rise as the hard ones are dropped
        highest = max((row["load"] for row in result["by_load"] or [] if row["scored"]), default=levels[0])
        levels = [load for load in levels if load <= highest]
        lines = [grid_line("load", map(str, levels))]
    else:
        lines = [grid_line(result["unit"], map(short_length, levels))]
    for task, cells in rows.items():
        lines.append(grid_line(task, [grid_cell(cells.get(level)) for level in levels]))
    if any("*" in line for line in lines):
        lines.append("* some of these cases were not scored")
    return [*lines, ""]


def question_lines(rows: list[QuestionTally]) -> list[str]:
    lengths = sorted({cell["length"] for row in rows for cell in row["by_length"]})
    lines = ["strict score by question, worst first:", grid_line("all", map(short_length, lengths))]
    for row in rows[:QUESTIONS_SHOWN]:
        scores = {cell["length"]: cell["strict_score"] for cell in row["by_length"]}
        shares = [row["strict_score"], *map(scores.get, lengths)]
        overall, *cells = ["-" if share is None else f"{share:.0%}" for share in shares]
        words = "".join(filter(str.isprintable, f"{row['question']} ({row['answer']})"))
        lines.append(f"{grid_line(overall, cells)}  {'!' if row['fails_at_shortest'] else ' '} {words}")
    if len(rows) > QUESTIONS_SHOWN:
        lines.append(f"and {len(rows) - QUESTIONS_SHOWN:,} more: --json lists them")
    if failing := sum(row["fails_at_shortest"] for row in rows):
        lines.append(f"! fails even at the shortest length ({failing} in all): check its wording and aliases")
    return [*lines, ""]


def headline_text(figure: Headline, tier: TierCounts) -> str:
    if figure["score"] is None:
        lacking = tier["cases"] - tier["scored"] - tier["too_long"]
        return f"none: {lacking:,} of its {tier['cases']:,} cases were not run, or ended in an error"
    text = score_text(figure["score"], figure["interval"]).strip()
    return f"{text}, with {tier['too_long']:,} cases too long, which add 0" if tier["too_long"] else text


def tier_lines(result: Scores) -> list[str]:
    figures, tiers, effective = result["headline"], result["tiers"], result["effective_length"]
    if not (effective and "unreadable" in result["counts"]):
        return []
    lines = [f"effective length: {effective_text(effective, result['unit'])}"]
    if not (figures and tiers):
        return lines
    lines.append("headline [95% interval], where 100% is perfect and 0% is guessing:")
    lines += [f"  up to {name:<6} {headline_text(figures[name], tier)}" for name, tier in tiers.items()]
    return lines


def warning_lines(warnings: list[ScoreWarning]) -> list[str]:
    shown = warnings[:WARNINGS_SHOWN]
    lines = [f"warning, {plural(each['cases'], 'case')}: {printable(each['message'])}" for each in shown]
    if len(warnings) > WARNINGS_SHOWN:
        lines.append(f"and {len(warnings) - WARNINGS_SHOWN:,} more warnings: --json lists them")
    return lines


def printable(message: str, most: int = WARNING_CHARACTERS_SHOWN) -> str:
    """One short line. The text comes from a file, so it must not steer the terminal."""
    start = message[:most]
    shown = "".join(character if character.isprintable() else " " for character in start)
    shown = shown.encode("ascii", "backslashreplace").decode()  # not every terminal has every character
    return shown if start == message else shown + "..."


def task_lines(task: str, scores: TaskScores, unit: str) -> list[str]:
    metric = "recall" if task == "needle" else "score"
    lines = [table_line(f"task {task}", f"{metric} [95%]", f"strict_{metric} [95%]", "scored")]
    rows: list[tuple[str, Tally]] = [("all", scores)]
    rows += [(f"  {row['length']:,} {unit}", row) for row in scores["by_length"]]
    rows += [(f"  depth {row['depth']:.3g}%", row) for row in scores["by_depth"]]
    for label, row in rows:
        star = " *" if row["one_haystack"] and not scores["one_haystack"] else ""
        lines.append(tally_line(label, row) + star)
    lines += haystack_lines(scores)
    if effective := scores["effective_length"]:
        lines.append(f"effective length: {effective_text(effective, unit)}")
    lines.append("")
    return lines


def haystack_lines(scores: TaskScores) -> list[str]:
    if scores["one_haystack"]:
        return ["all cases lie on one haystack, so the intervals hold for that haystack only"]
    rows: list[Tally] = [*scores["by_length"], *scores["by_depth"]]
    if any(row["one_haystack"] for row in rows):
        return ["* these cases lie on one haystack, so the interval holds for that haystack only"]
    return []


def table_line(label: str, score: str, strict_score: str, scored: str) -> str:
    return f"{label:<22}{score:<26}{strict_score:<26}{scored}"


def tally_line(label: str, row: Tally) -> str:
    score = score_text(row["score"], row["interval"])
    strict_score = score_text(row["strict_score"], row["strict_interval"])
    return table_line(label, score, strict_score, f"{row['scored']}/{row['cases']}")


def score_text(score: float | None, interval: list[float] | None) -> str:
    if not interval:
        return "-"
    low, high = interval
    return f"{score:6.1%} [{low:.1%}, {high:.1%}]"


def bracket_text(interval: list[int | None]) -> str:
    low, high = interval
    if high is None:
        return f"{low:,} or more" if low else "any length"
    return f"{low:,} to {high:,}" if low else f"under {high:,}"


def effective_text(effective: EffectiveLength, unit: str) -> str:
    if effective["length"] is None or effective["interval"] is None:
        return f"none ({effective['reason']})"
    length = f"{effective['length']:,} {unit}"
    if effective["at_least"]:
        length = f"at least {length}"
    basis = f"strict score of {effective['threshold'] * 100:g}%"
    if effective["base"] is not None:
        basis = f"{effective['threshold'] * 100:g}% of the base's {effective['base']:.1%}"
    basis += f", over {effective['cases']:,} cases"
    if effective["lengths_not_run"]:
        basis += f"; {len(effective['lengths_not_run'])} shorter lengths not run"
    return f"{length} [95%: {bracket_text(effective['interval'])}] ({basis})"


def nll_lines(result: Scores) -> list[str]:
    header = f"{'position':>12}{'mean':>10}{'sum':>16}{'documents':>11}  95% interval of the mean"
    lines = ["cumulative_nll, in nats", header]
    for point in result["cumulative_nll"]:
        line = "{position:12,}{mean:10.4f}{sum:16,.2f}{documents:11}".format_map(point)
        lines.append(f"{line}  {nats_text(None, point['interval'])}".rstrip())
    bits = round(result["bits_per_byte"] or 0, 4)
    lines.append(f"bits per byte: {bits or 'unknown without `bytes` in each line'}")
    if result["context_worth"]:
        lines += worth_lines(result["context_worth"])
    if any(point["interval"] for point in result["cumulative_nll"]):
        lines.append("intervals are over documents: on stretches of one text, they hold for that text only")
    else:
        lines.append(f"no intervals: they need {FEWEST_DOCUMENTS} documents of one length")
    return lines


def nats_text(nats: float | None, interval: list[float] | None) -> str:
    figure = "" if nats is None else f"{nats:.4f}"
    return f"{figure} [{interval[0]:.4f}, {interval[1]:.4f}]".strip() if interval else figure


def worth_lines(worth: ContextWorth) -> list[str]:
    row = "{:>12}  {:<25}{:<28}{}".format
    lines = [
        f"context_worth, in nats a token, on the last {worth['tokens']:,} tokens ({worth['documents']} documents)",
        row("context", "loss", "gain over the row above", "gain from the rest"),
    ]
    for point in worth["points"]:
        is_whole = point is worth["points"][-1]
        context = f"{point['context']:,}{'+' if is_whole else ''}"
        loss = nats_text(point["mean"], point["interval"])
        gain = nats_text(point["gain"], point["gain_interval"])
        beyond = "" if is_whole else nats_text(point["gain_beyond"], point["gain_beyond_interval"])
        lines.append(row(context, loss, gain, beyond).rstrip())
    return lines


def disagreement_lines(result: Scores, cases: list[AnswerLine], found: dict[str, Prediction]) -> list[str]:
    answers = {case["id"]: case["answers"] for case in cases}
    lines = ["id, answers and the end of the output:"]
    for case_id in result["disagreements"]:
        ending = found[case_id].output[-OUTPUT_CHARACTERS_SHOWN:]
        lines.append(f"{case_id}  {answers[case_id]}  {ending!a}")
    return lines
