"""Answering about an audiovisual ledger from its pictures alone, or from its sound alone.

Each half is read without a mistake, from the stored layout. A solver sorts the names into kinds by what its half shows
of them, learns on one seed how often each kind is the answer, and gives the likeliest on another.
"""

import io
import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from itertools import accumulate, groupby
from statistics import fmean, median
from typing import NamedTuple

import soundfile

from fairness.capacity_shortcuts import HEAVY
from fairness.measuring import Choices, Trial, crossed_score, trial
from fairness.sets import answer_lines
from hayrick import HaystackSet
from hayrick.media.audio import SAMPLE_RATE
from hayrick.media.audio.ledger_sound import VOICE, WORD_GAP
from hayrick.media.audiovisual.place import _MARGIN
from hayrick.media.ledger import ABSENT, named_bank, stored_bank
from hayrick.store.reader import StoredSet

HALVES = ("picture", "sound")
PULL_TO_OVERALL = 20
"""A kind's own counts are topped up with this many names at the overall rate, since it may be rare."""


class Mention(NamedTuple):
    """What one half has of a statement."""

    name: str
    pays: bool | None
    """The sound does not tell."""
    seconds: int | None
    """How long a picture stays, which hints at the length of the name that is spoken meanwhile."""


class Half:
    def __init__(self, mentions: Sequence[Mention], stays: dict[str, int]) -> None:
        """`stays` has, for each name, the seconds for which a picture stays while that name is spoken."""
        self.mentions, self.stays = mentions, stays
        counts = Counter((each.name, each.pays) for each in mentions)
        self.roles = {
            name: tuple(min(counts[name, pays], HEAVY) for pays in (True, False, None)) for name, _ in counts
        }

    def kinds(self, task: str, question: str) -> dict[str, Hashable]:
        """Of each name that could be the answer."""
        if task in ("mutual", "balance"):
            return dict(self.roles)
        payer = _payer(question)
        if task == "rank":
            odds = self._odds_at_rank(payer, int(re.findall(r"\d+", question)[0]))
            return {name: math.floor(math.log2(own + 1e-4)) for name, own in odds.items()}
        return self._kinds_of_payees(payer)

    def estimated_total(self, payer: str) -> int:
        """A name is paid as often as it pays, so a half mentions it about once for each of its payments."""
        return sum(each.name == payer for each in self.mentions)

    def _kinds_of_payees(self, payer: str) -> dict[str, Hashable]:
        """For a payer that pays once. A picture's stay must fit the name that is spoken meanwhile."""
        if own := next((each for each in self.mentions if each.name == payer and each.pays), None):
            fitting = {name: roles for name, roles in self.roles.items() if self.stays[name] == own.seconds}
            return fitting or dict(self.roles)
        shown = Counter(
            each.name for each in self.mentions if each.pays is False and each.seconds == self.stays[payer]
        )
        return {
            name: (min(shown[name], HEAVY), max(roles)) for name, roles in self.roles.items() if name != payer
        }

    def _odds_at_rank(self, payer: str, rank: int) -> Counter[str]:
        """A payee shows only where the payer is in the other half. The payer's own mentions suggest where."""
        is_own = [each.name == payer and each.pays is not False for each in self.mentions]
        has_roles = self.mentions[0].pays is not None
        # Mentions that are only heard include what the payer receives, which is spread evenly.
        received = 0 if has_roles else sum(is_own) / 2 / len(is_own)
        odds: Counter[str] = Counter()
        for own, stretch in groupby(enumerate(accumulate(is_own)), key=lambda pair: pair[1]):
            places = [place for place, _ in stretch if not is_own[place] and not self.mentions[place].pays]
            for place in places:
                made, spread = (
                    2 * (own - received * place) + 1,
                    math.sqrt((2 if has_roles else 4) * (own + 1)),
                )
                weight = math.exp(-(((made - rank) / spread) ** 2) / 2) / spread
                if max(self.roles[name := self.mentions[place].name]) < HEAVY:
                    odds[name] += weight / len(places)
        return odds or Counter([self.mentions[0].name])


class Choice(NamedTuple):
    """One question, reduced to the kinds of its names."""

    names_by_kind: Counter[Hashable]
    answers_by_kind: Counter[Hashable]
    wanted: int


class Measured:
    """One seed's questions at one load."""

    def __init__(self) -> None:
        self.chances: dict[str, list[float]] = defaultdict(list)
        self.choices: dict[tuple[str, str], list[Choice]] = defaultdict(list)
        self.totals: dict[str, list[Trial]] = defaultdict(list)
        self.total_errors: dict[str, list[float]] = defaultdict(list)

    def add(self, halves: dict[str, Half], task: str, question: str, answers: Sequence[str]) -> None:
        for way, half in halves.items():
            if task == "total":
                estimate, total = half.estimated_total(_payer(question)), int(answers[0])
                near = [str(estimate + step) for step in (0, -1, 1, -2, 2, -3, 3)]
                self.totals[way].append(trial(Choices(near, clue=estimate), answers))
                self.total_errors[way].append(abs(estimate - total) / total)
            else:
                kinds = half.kinds(task, question)
                right = Counter(kinds[name] for name in answers if name in kinds)
                self.choices[task, way].append(Choice(Counter(kinds.values()), right, len(answers)))


class Figures(NamedTuple):
    """Of one task at one load."""

    questions: int
    chance: float
    scores: dict[str, float]
    """By half."""
    errors: dict[str, float]
    """For `total`: the median error of each half's estimate, as a share of the answer."""


def figures(one: HaystackSet, other: HaystackSet) -> dict[str, Figures]:
    """By task, for two sets of one load. Each is measured with what was learnt on the other."""
    first, second = _measure(one), _measure(other)
    by_task = {}
    for task in first.chances:
        chances, scores, errors = first.chances[task] + second.chances[task], {}, {}
        for way in HALVES:
            if task == "total":
                scores[way] = crossed_score(first.totals[way], second.totals[way])
                errors[way] = median(first.total_errors[way] + second.total_errors[way])
            else:
                pair = first.choices[task, way], second.choices[task, way]
                scores[way] = fmean([*_expected_scores(*pair), *_expected_scores(*reversed(pair))])
        by_task[task] = Figures(len(chances), fmean(chances), scores, errors)
    return by_task


def _expected_scores(tuning: Sequence[Choice], measured: Sequence[Choice]) -> Iterator[float]:
    """Names of one kind look alike, so each question earns the odds of a draw among the best."""
    names, answers = Counter(), Counter()
    for each in tuning:
        names.update(each.names_by_kind)
        answers.update(each.answers_by_kind)
    prior = PULL_TO_OVERALL * answers.total() / names.total()
    for each in measured:
        ranked = sorted(
            each.names_by_kind, key=lambda kind: -(answers[kind] + prior) / (names[kind] + PULL_TO_OVERALL)
        )
        # Of two names that pay each other, at most one is heavy.
        heavy = [kind for kind in ranked if each.wanted == 2 and max(kind) >= HEAVY]
        draws = [
            kind for kind in ranked if kind not in heavy[1:] for _ in range(_most_drawn(each, kind, heavy))
        ]
        odds = 1.0
        for kind, drawn in Counter(draws[: each.wanted]).items():
            odds *= math.comb(each.answers_by_kind[kind], drawn) / math.comb(each.names_by_kind[kind], drawn)
        yield odds


def _most_drawn(choice: Choice, kind: Hashable, heavy: Sequence[Hashable]) -> int:
    return 1 if kind in heavy else min(choice.wanted, choice.names_by_kind[kind])


def _measure(built: HaystackSet) -> Measured:
    stored, lines, measured = StoredSet(built.path), answer_lines(built), Measured()

    @cache
    def clip_lengths(voice: str) -> dict[str, int]:
        return {
            word: soundfile.info(io.BytesIO(clip)).frames for word, clip in stored_bank(stored, voice).items()
        }

    for _, group in groupby(stored.cases(), key=lambda case: case.context_id):
        cases = list(group)
        ledger, clips = cases[0].ledger.read(), clip_lengths(named_bank(cases[0], VOICE))
        stays = {name: _stay([clips[word] for word in name.split()]) for name in ledger.names}
        mentions: dict[str, list[Mention]] = {way: [] for way in HALVES}
        columns = ledger.payers, ledger.payees, ledger.columns["payer_lefts"], ledger.columns["frame_counts"]
        for payer, payee, left, seconds in zip(*(column.tolist() for column in columns), strict=True):
            shown, spoken = (payee, payer) if left == ABSENT else (payer, payee)
            mentions["picture"].append(Mention(ledger.names[shown], left != ABSENT, seconds))
            mentions["sound"].append(Mention(ledger.names[spoken], None, None))
        halves = {way: Half(own, stays) for way, own in mentions.items()}
        for case in cases:
            measured.chances[case.task].append(lines[case.id]["chance"])
            measured.add(halves, case.task, case.question, case.answers)
    return measured


def _stay(clip_lengths: Sequence[int]) -> int:
    spoken = sum(clip_lengths) + WORD_GAP * (len(clip_lengths) - 1)
    return math.ceil((spoken + 2 * _MARGIN) / SAMPLE_RATE)


def _payer(question: str) -> str:
    return re.findall(r"(?:does|that) the ([a-z ]+?) (?:pay|makes?)\b", question)[0]
