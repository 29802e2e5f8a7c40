"""Choosing the cases that settle a model's effective length, a round at a time.

Each round follows from the verdicts so far and from nothing else, so a search that was stopped can go on.
docs/statistics.md has the method.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from hayrick.errors import HayrickError
from hayrick.scores import DEFAULT_THRESHOLD
from hayrick.scores.effective_length import Level, base_problem, length_and_interval, levels_of
from hayrick.scores.verdicts import Verdict
from hayrick.store.answers import AnswerLine
from hayrick_scoring.records import SCORED

SHARE_OF_GRID = 0.1
LEAST_ALLOWANCE_TOKENS = 5_000_000  # a tenth of a short grid is too little to tell anything

_FIRST_UNITS = 4
_FIRST_BASE_UNITS = 8
_MOST_KEPT = 0.4  # of the allowance
_DISCOUNT_PER_STEP = 8
_GROWTH = 0.5
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2

Unit = list[str]
"""The ids of cases that are asked together, and cost one reading: a context's, or a single case's."""
Verdicts = Mapping[str, Verdict]


class LengthSearch:
    """A set with tiers has one effective length. Any other has one for each task."""

    def __init__(self, lines: Sequence[AnswerLine], tokens_per_length: float) -> None:
        shortest = min(line["length"] for line in lines)
        base = lines[0].get("base_length", shortest) if "tiers" in lines[0] else None
        if base and base != shortest:
            raise HayrickError(f"--find-length measures a fall from the base: select the length {base:,} too")
        groups = defaultdict(list)
        for line in lines:
            groups[None if base else line["task"]].append(line)
        least_allowance = LEAST_ALLOWANCE_TOKENS / tokens_per_length
        self._searches = [_Search(group, base, least_allowance) for group in groups.values()]

    def next_round(self, verdicts: Verdicts) -> list[str]:
        """The ids to ask next, or none if the search is over. A case with a verdict, even a failure, is not chosen."""
        return [case_id for search in self._searches for case_id in search.next_round(verdicts)]

    def costliest(self, done: Collection[str]) -> list[str]:
        """Ids that cost at least as much as the rest of the search can."""
        return [case_id for search in self._searches for case_id in search.costliest(done)]


class _Estimate(NamedTuple):
    length: int
    low: int
    high: float

    def is_settled(self, lengths: list[int]) -> bool:
        """Whether the interval holds only lengths within a factor of 2."""
        possible = [length for length in lengths if self.low <= length < self.high]
        is_near = all(self.length <= 2 * length <= 4 * self.length for length in possible)
        return is_near and self.high < math.inf


class _Search:
    def __init__(self, lines: Sequence[AnswerLine], base: int | None, least_allowance: float) -> None:
        self._base = base
        self._units = _units_by_length(lines)
        grid = sum(length * len(units) for length, units in self._units.items())
        self._allowance = max(SHARE_OF_GRID * grid, least_allowance)
        self._levels: dict[tuple[int, int], list[Level]] = {}

    def next_round(self, verdicts: Verdicts) -> list[str]:
        judged = {
            length: [verdicts[case_id] for unit in units for case_id in unit if case_id in verdicts]
            for length, units in self._units.items()
        }
        begun = {
            length: [unit for unit in units if _is_begun(unit, verdicts)]
            for length, units in self._units.items()
        }
        lengths = _not_refused(judged)
        units = [unit for length in lengths for unit in begun[length]]
        if all(case_id in verdicts for unit in units for case_id in unit):
            counts = {length: len(units) for length, units in begun.items()}
            units = [
                unit
                for length, count in self._more_units(lengths, judged, counts).items()
                for unit in [unit for unit in self._units[length] if unit not in begun[length]][:count]
            ]
        return [case_id for unit in units for case_id in unit if case_id not in verdicts]

    def costliest(self, done: Collection[str]) -> list[str]:
        """The allowance spent on the shortest cases, which is where replies are most."""
        units = [(length, unit) for length, units in self._units.items() for unit in units]
        left = self._allowance - sum(length for length, unit in units if _is_begun(unit, done))
        chosen = []
        for length, unit in units:
            if _is_begun(unit, done):
                chosen += unit
            elif left > 0 or not self._base or length in list(self._units)[:2]:
                chosen += unit
                left -= length
        return [case_id for case_id in chosen if case_id not in done]

    def _more_units(
        self, lengths: list[int], judged: dict[int, list[Verdict]], counts: dict[int, int]
    ) -> dict[int, int]:
        """How many more units to ask at which lengths."""
        # Two lengths at first, since a server's counts at one cannot show whether it cuts prompts.
        if first := {n: lacking for n in lengths[:2] if (lacking := self._lacking(n, counts)) > 0}:
            return first
        levels = [level for length in lengths for level in self._level(length, judged[length])]
        if not levels:
            return {}
        base, threshold = self._base, DEFAULT_THRESHOLD
        if base and base_problem(judged[base], levels[0], threshold, base):
            return {base: counts[base]}  # more cases may yet show that it is above chance
        length, (low, high), _ = length_and_interval(levels, threshold, bool(base))
        estimate = _Estimate(length, low or 0, high or math.inf)
        return self._most_useful(estimate, lengths, counts)

    def _lacking(self, length: int, counts: dict[int, int]) -> int:
        """How many units short of a proper start the length is."""
        wanted = _FIRST_BASE_UNITS if length == self._base else _FIRST_UNITS
        return min(wanted, len(self._units[length])) - counts[length]

    def _most_useful(self, estimate: _Estimate, lengths: list[int], counts: dict[int, int]) -> dict[int, int]:
        left = self._allowance - sum(length * count for length, count in counts.items())
        first_failing = min((length for length in lengths if length > estimate.length), default=math.inf)
        unasked = min((length for length in lengths if not counts[length]), default=math.inf)
        # A length that rests on one lucky scene would mislead, so room is kept to start the next one properly.
        kept = _FIRST_UNITS * unasked if _FIRST_UNITS * unasked <= _MOST_KEPT * self._allowance else 0

        def affordable(length: int) -> int:
            room = len(self._units[length]) - counts[length]
            if not self._base and length <= first_failing:  # a length has too few cases to spare any
                return room
            return min(room, int((left - (kept if counts[length] else 0)) // length))

        for length in lengths:  # a stopped round may have left one thin
            lacking = min(self._lacking(length, counts), affordable(length))
            if counts[length] and lacking > 0 and length <= estimate.high:
                return {length: lacking}
        if estimate.is_settled(lengths):
            return {}
        doubted = [n for n in lengths if estimate.low < n < estimate.high or n == self._base]
        asked = [n for n in doubted if counts[n] and affordable(n) > 0]
        if unasked in doubted and affordable(int(unasked)) > 0 and (unasked <= first_failing or not asked):
            return {int(unasked): min(_FIRST_UNITS, affordable(int(unasked)))}
        if not asked:
            return {}
        length = min(asked, key=lambda n: _tokens_per_gain(n, counts[n], estimate.length, lengths))
        return {length: min(math.ceil(_GROWTH * counts[length]), affordable(length))}

    def _level(self, length: int, verdicts: list[Verdict]) -> list[Level]:
        """Empty if nothing was scored. Most rounds add to one length only, so the others are remembered."""
        key = length, len(verdicts)
        if key not in self._levels:
            self._levels[key] = levels_of(verdicts)
        return self._levels[key]


def _is_begun(unit: Unit, done: Collection[str]) -> bool:
    return any(case_id in done for case_id in unit)


def _tokens_per_gain(length: int, units: int, estimate: int, lengths: list[int]) -> int:
    """A share's variance goes as 1 / units. Beyond the first length that fails, it matters less with each step."""
    steps_beyond = max(0, lengths.index(length) - bisect_right(lengths, estimate))
    return int(units**2 * length * _DISCOUNT_PER_STEP**steps_beyond)


def _not_refused(judged: dict[int, list[Verdict]]) -> list[int]:
    """The lengths up to the longest that was read, and on to the first refusal."""
    statuses = {length: {verdict["status"] for verdict in verdicts} for length, verdicts in judged.items()}
    read = max((length for length, seen in statuses.items() if seen.intersection(SCORED)), default=0)
    refused = (length for length, seen in statuses.items() if length > read and "too_long" in seen)
    limit = min(refused, default=math.inf)
    return [length for length in judged if length <= read or length < limit]


def _units_by_length(lines: Sequence[AnswerLine]) -> dict[int, list[Unit]]:
    """Shortest first, and each length's units in the order in which to ask them."""
    by_length: dict[int, dict[str, Unit]] = defaultdict(lambda: defaultdict(list))
    depths = sorted({line["depth"] or 0 for line in lines})
    # Steps of the golden ratio, so that the first few cases of a length are spread over all depths.
    turns = sorted(range(len(depths)), key=lambda turn: (0.5 + turn * _GOLDEN_RATIO) % 1)
    turn_of = dict(zip(depths, turns, strict=True))

    def order(line: AnswerLine) -> tuple[int, int, int]:
        turn = (turn_of[line["depth"] or 0] + _FIRST_UNITS * line["trial"]) % len(depths)
        return line["length"], turn, line.get("scene", line["trial"])

    for line in sorted(lines, key=order):
        by_length[line["length"]][line.get("context", line["id"])].append(line["id"])
    return {length: list(units.values()) for length, units in by_length.items()}
