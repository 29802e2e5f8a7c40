"""Ways to answer a core question without doing its task."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from fairness.core_view import FORMS, Line, View, rank_in, steps_in
from fairness.measuring import Choices, Reply
from hayrick.tasks import scene
from hayrick.tasks.lookup import ENTRY
from hayrick.tasks.nth import SAYING
from hayrick.tasks.swap import HOLDING, SWAP
from hayrick.tasks.tally import VISIT
from hayrick.tasks.walk import EDGE

Shortcut = Callable[[View], Choices]

AIMS = [step / 20 for step in range(21)]
RETRIEVED_SENTENCES = 20


def plausible(view: View) -> list[Reply]:
    """The replies that could be right whatever the key, in the order of their first mention."""
    if view.task == "walk":
        return list(ends_by_start(view).values())
    if view.task == "tally":
        return [str(total) for total in range(1, len(view.naming_subject(VISIT)) + 1)]
    form = {"nth": SAYING, "swap": HOLDING}.get(view.task, ENTRY)
    return ["none"] * (view.task == "lookup") + _values(view.lines(form))


def _names(reply: Reply) -> frozenset[str]:
    return frozenset([reply]) if isinstance(reply, str) else reply


def _values(lines: Sequence[Line]) -> list[str]:
    return [line.value for line in lines]


def _nearest(lines: Sequence[Line], place: float) -> Line:
    return min(lines, key=lambda line: abs(line.place - place))


def _tenth(place: float) -> int:
    return int(10 * place)


# ---- Any task ----


def by_order(view: View) -> Choices:
    """The first, the last or any other in order. For `tally`, this is the best constant reply."""
    return Choices(plausible(view))


def by_frequency(view: View) -> Choices:
    """Ranked by how often its words occur, hay included."""

    def frequency(reply: Reply) -> int:
        text = reply if isinstance(reply, str) else " ".join(reply)
        return sum(view.reading.word_counts[word] for word in text.split())

    return Choices(sorted(plausible(view), key=frequency))


def by_question_alone(view: View) -> Choices:
    """Would tell the questions of `lookup` that have no answer, if their wording or keys differed."""
    return Choices(plausible(view), (view.question.replace(view.subject, ""), len(view.subject)))


def whole_list(view: View) -> Choices:
    return Choices([frozenset().union(*map(_names, plausible(view)))])


def retrieval_queries(view: View) -> dict[str, str]:
    """A question's instructions draw hay, so the key in its task's statements is tried too."""
    forms = scene.SCENE_TASKS["lookup" if view.task == "indirect" else view.task].forms
    return {
        "question": view.question,
        "key": " ".join(form.write(key=view.subject, value="") for form in forms),
    }


def after_retrieval(view: View, query: str, targets: Sequence[str]) -> Choices:
    """A perfect reasoner that is given only BM25's best sentences.

    It is told whether it has every target, and may guess among replies that it has not seen.
    """
    found = scene.statements_in("\n".join(view.reading.index.top(query, RETRIEVED_SENTENCES)))
    solved = frozenset(scene.solve(found, view.question))
    if set(targets) <= set(found):
        return Choices([solved], "has every target")
    replies = plausible(view)
    if view.task == "tally":
        return Choices(replies, solved)
    view.dice.shuffle(replies)
    pairs = [pair for form in FORMS for pair in form.pairs(found)]
    seen = {value for _, value in pairs}
    own = [value for key, value in pairs if key == view.subject]
    closest = max(replies, key=lambda reply: len(_names(reply) & solved))
    unseen = min(replies, key=lambda reply: len(_names(reply) & seen))
    return Choices([closest, unseen, replies[0], *own], (bool(solved), len(own)))


# ---- lookup and indirect ----


def none_by_key(view: View) -> Choices:
    return Choices(["none", view.lines(ENTRY)[0].value], view.subject.split()[0])


def none_if_unmentioned(view: View) -> Choices:
    return Choices(["none", view.lines(ENTRY)[0].value], view.subject in view.reading.mentions)


def first_mention(view: View) -> Choices:
    return Choices(_values(view.naming_subject(ENTRY)[:1]) or ["none"])


def top_sentence(view: View) -> Choices:
    """With the question or the description as the query. A guess, where the best sentence is no entry."""
    replies = []
    for query in (view.question, view.subject, ENTRY.write(key=view.subject, value="")):
        found = ENTRY.pairs(view.reading.index.top(query, 1))
        replies.append(found[0][1] if found else view.dice.choice(view.lines(ENTRY)).value)
    return Choices(replies)


def shared_letters(view: View) -> Choices:
    """Ranked by the runs of three letters that the key shares with the description."""

    def shared(line: Line) -> int:
        return sum(line.key[start : start + 3] in view.subject for start in range(len(line.key) - 2))

    return Choices(_values(sorted(view.lines(ENTRY), key=shared)))


def one_word_of_key(view: View) -> Choices:
    (answer,) = scene.solve(view.statements, view.question)
    word = next(line.key for line in view.lines(ENTRY) if line.value == answer).split()[0]
    return Choices([next(line.value for line in view.lines(ENTRY) if line.key.split()[0] == word)])


# ---- nth ----


def rank_of_any_speaker(view: View) -> Choices:
    return Choices(plausible(view), rank_in(view.question))


def fixed_saying(view: View) -> Choices:
    """The speaker's first, last or any other, whatever the rank asked for."""
    return Choices(_values(view.naming_subject(SAYING)))


def by_depth(view: View) -> Choices:
    """The speaker's saying that is nearest to a depth, tuned for each rank."""
    own = view.naming_subject(SAYING)
    return Choices([_nearest(own, aim).value for aim in AIMS], rank_in(view.question))


def between_mentions(view: View) -> Choices:
    """As `by_depth`, on the stretch from the speaker's first mention to its last."""
    own = view.naming_subject(SAYING)
    first, last = own[0].place, own[-1].place
    return Choices(
        [_nearest(own, first + aim * (last - first)).value for aim in AIMS], rank_in(view.question)
    )


def next_to_an_end(view: View) -> Choices:
    """As `by_depth`, less the first and the last. For the second and the last but one, that is counting."""
    inner = view.naming_subject(SAYING)[1:-1]
    return Choices([_nearest(inner, aim).value for aim in AIMS], rank_in(view.question))


# ---- swap ----


def _first_items(view: View) -> dict[str, str]:
    return {line.key: line.value for line in view.lines(HOLDING)}


def _partners(view: View) -> list[str]:
    return [line.value if line.key == view.subject else line.key for line in view.naming_subject(SWAP)]


def holder_lines(view: View) -> Choices:
    """What the holder, a partner or a stranger held first. The clue is which partners are the same."""
    items, named = _first_items(view), [view.subject, *_partners(view)]
    strangers = [holder for holder in items if holder not in named]
    replies = [items[holder] for holder in (*named, view.dice.choice(strangers or named))]
    return Choices(replies, tuple(map(named.index, named)))


def first_swaps(view: View) -> Choices:
    """Guesses among the items that the holder's lines and everyone's first swap do not rule out."""
    first_partners: dict[str, str] = {}
    for line in view.lines(SWAP):
        first_partners.setdefault(line.key, line.value)
        first_partners.setdefault(line.value, line.key)
    items, (*_, last_but_one, last) = _first_items(view), _partners(view)
    ruled_out = {last, *(first_partners[holder] for holder in (view.subject, last_but_one, last))}
    left = [holder for holder in items if holder not in ruled_out]
    return Choices([items[view.dice.choice(left)], items[view.subject]], (len(left), view.subject in left))


def some_swaps(view: View) -> Choices:
    """Follows only the holder's swaps, or only the first or the last few of all."""
    swaps = view.lines(SWAP)
    parts = [view.naming_subject(SWAP)]
    for count in (1, 2, len(swaps) // 4):
        parts += [swaps[:count], swaps[-count:]]
    items, replies = _first_items(view), []
    for part in parts:
        owner = view.subject
        for line in reversed(part):
            owner = {line.key: line.value, line.value: line.key}.get(owner, owner)
        replies.append(items[owner])
    return Choices(replies)


def by_holder_place(view: View) -> Choices:
    """Items ranked by how early their holders first swap. The clue is how early this holder last does."""
    swaps, items, partners = view.lines(SWAP), _first_items(view), _partners(view)
    holders = dict.fromkeys(name for line in swaps for name in (line.key, line.value))
    replies = [items[holder] for holder in holders if holder not in (partners[0], partners[-1])]
    return Choices(replies, 4 * swaps.index(view.naming_subject(SWAP)[-1]) // len(swaps))


def item_near_mention(view: View) -> Choices:
    return Choices([_nearest(view.lines(HOLDING), line.place).value for line in view.naming_subject(SWAP)])


# ---- walk ----


def _layers(view: View, starts: Sequence[str]) -> list[list[frozenset[str]]]:
    """For each start, what is 1, 2 and more steps from it."""
    following = defaultdict(list)
    for line in view.lines(EDGE):
        following[line.key].append(line.value)
    steps, walks = steps_in(view.question), []
    for start in starts:
        layers = [frozenset([start])]
        for _ in range(steps):
            layers.append(frozenset(end for node in layers[-1] for end in following[node]))
        walks.append(layers[1:])
    return walks


def ends_by_start(view: View) -> dict[str, frozenset[str]]:
    reached = set(_values(view.lines(EDGE)))
    starts = list(dict.fromkeys(line.key for line in view.lines(EDGE) if line.key not in reached))
    return {start: layers[-1] for start, layers in zip(starts, _layers(view, starts), strict=True)}


def all_that_is_near(view: View) -> Choices:
    """Everything within so many steps, or a layer short of the last."""
    (layers,) = _layers(view, [view.subject])
    within = [frozenset().union(*layers[:steps]) for steps in range(1, len(layers) + 1)]
    return Choices([*within, *layers[:-1]])


def ends_near_mention(view: View) -> Choices:
    """Sets of ends, ranked by how near they are mentioned to the start's first mention."""
    place = view.naming_subject(EDGE)[0].place
    distances = {line.value: abs(line.place - place) for line in view.lines(EDGE)}
    return Choices(sorted(plausible(view), key=lambda ends: sum(distances[end] for end in sorted(ends))))


def one_path(view: View) -> Choices:
    """Follows one branch to its end, and guesses among the sets that have that end."""
    following, node = {line.key: line.value for line in view.lines(EDGE)}, view.subject
    while node in following:
        node = following[node]
    return Choices([view.dice.choice([ends for ends in plausible(view) if node in ends])])


# ---- tally ----


def _totals(view: View) -> dict[str, int]:
    return Counter(place for _, place in dict.fromkeys((line.key, line.value) for line in view.lines(VISIT)))


def most_common_total(view: View) -> Choices:
    return Choices([str(total) for total, _ in Counter(_totals(view).values()).most_common()])


def by_line_count(view: View) -> Choices:
    visitors = {line.key for line in view.lines(VISIT)}
    return Choices(plausible(view), (view.reading.mentions[view.subject], len(visitors)))


def by_first_place(view: View) -> Choices:
    return Choices(plausible(view), _tenth(view.naming_subject(VISIT)[0].place))


def by_spread(view: View) -> Choices:
    own = view.naming_subject(VISIT)
    return Choices(plausible(view), _tenth(own[-1].place - own[0].place))


def first_and_last_visitor(view: View) -> Choices:
    own = view.naming_subject(VISIT)
    return Choices(plausible(view), own[0].key == own[-1].key)


def visitor_frequency(view: View) -> Choices:
    """The clue is how often the first and the last visitor are mentioned, at any place."""
    own = view.naming_subject(VISIT)
    return Choices(plausible(view), view.reading.mentions[own[0].key] + view.reading.mentions[own[-1].key])


def second_visitor_frequency(view: View) -> Choices:
    return Choices(plausible(view), view.reading.mentions[view.naming_subject(VISIT)[1].key])


def half_the_visits(view: View) -> Choices:
    own = view.naming_subject(VISIT)
    return Choices(plausible(view), len({line.key for line in own[len(own) // 2 :]}))


def by_elimination(view: View) -> Choices:
    """Counts the visitors of every other place."""
    others = [total for place, total in _totals(view).items() if place != view.subject]
    return Choices(plausible(view), sum(others))


_FOR_ANY = {
    "a fixed place in the order": by_order,
    "word frequency": by_frequency,
    "the question alone": by_question_alone,
    "listing everything": whole_list,
}

SHORTCUTS: dict[str, dict[str, Shortcut]] = {
    "lookup": _FOR_ANY | {"*none* for certain keys": none_by_key},
    "indirect": _FOR_ANY | {"BM25's top sentence": top_sentence, "shared letters": shared_letters},
    "nth": _FOR_ANY
    | {
        "the rank, for any speaker": rank_of_any_speaker,
        "a fixed one of the speaker's": fixed_saying,
        "by depth": by_depth,
        "by depth between first and last mention": between_mentions,
    },
    "swap": _FOR_ANY
    | {
        "only the holder's lines": holder_lines,
        "the holder's lines and each first swap": first_swaps,
        "only a few swaps": some_swaps,
        "the places of first and last swaps": by_holder_place,
        "the item nearest a mention": item_near_mention,
    },
    "walk": _FOR_ANY
    | {"all that is near": all_that_is_near, "the ends nearest the start": ends_near_mention},
    "tally": _FOR_ANY
    | {
        "the most common total": most_common_total,
        "the number of lines": by_line_count,
        "the first visit's place": by_first_place,
        "the visits' spread": by_spread,
        "first and last visitor alike": first_and_last_visitor,
        "first and last visitor's frequency": visitor_frequency,
        "the second visitor's frequency": second_visitor_frequency,
    },
}
"""These are held to the chance rate."""

PARTS_OF_THE_TASK: dict[str, dict[str, Shortcut]] = {
    "lookup": {"the key's first mention": first_mention, "*none* if the key is missing": none_if_unmentioned},
    "indirect": {"only the key's first word": one_word_of_key},
    "nth": {"by depth, less the first and last": next_to_an_end},
    "swap": {},
    "walk": {"one branch to its end": one_path},
    "tally": {"half of the visits": half_the_visits, "counting every other place": by_elimination},
}
"""These do the task's own work, or some of it, so they are reported and have no bound."""
