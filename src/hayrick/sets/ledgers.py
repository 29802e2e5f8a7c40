"""Building a recipe's ledgers only as far as a climb, or a file of predictions, has gone."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hayrick.errors import HayrickError
from hayrick.scores.formats import prediction_rows
from hayrick.selection import Selection
from hayrick.sets.members import Member
from hayrick_scoring.files import ID_NAMES, column_name

# Each build repeats the one before it. In steps of 16 times, a climb makes few, and all but its last are small.
_BUILT_LOADS = (256, 4096, 65_536)
_LOAD_IN_ID = re.compile(r"[a-z]+-(\d{1,9})-\d+-\w+", re.IGNORECASE)


def build_for_run(member: Member, selection: Selection, out: Path, load: int | None) -> Selection:
    """What to get in order to ask `load`, or else all of the selection, and to go on from the file `out`."""
    highest = selection.highest_load(member.loads)
    if load is not None:
        highest = min([highest, *(built for built in _BUILT_LOADS if built >= load)])
    touched = _loads_touched(member, [out] if out.is_file() else [], encoding=None)
    return Selection(max_load=max([highest, *touched]))


def build_for_scores(
    member: Member, selection: Selection, files: Iterable[Path], encoding: str | None
) -> Selection:
    """All the loads that the files touch, whatever is selected: a line with an unknown id is an error."""
    named = replace(selection, max_load=None).highest_load(member.loads) if selection.ids else member.loads[0]
    return Selection(max_load=max([named, *_loads_touched(member, files, encoding)]))


def _loads_touched(member: Member, files: Iterable[Path], encoding: str | None) -> set[int]:
    matches = (_LOAD_IN_ID.fullmatch(case_id) for path in files for case_id in _ids_in(path, encoding))
    return {int(match[1]) for match in matches if match} & set(member.loads)


def _ids_in(path: Path, encoding: str | None) -> Iterator[str]:
    with suppress(HayrickError, OSError):  # whatever reads the file in earnest says what is wrong with it
        for _, row in prediction_rows(path, encoding):
            yield from (str(value).strip() for name, value in row.items() if column_name(name) in ID_NAMES)
