"""Reads the frames and the sound of a set's longest case to their end, and prints its length: SET."""

import sys
from pathlib import Path

import hayrick
from hayrick.media import medium_of
from hayrick.store.reader import StoredSet


def main(folder: str) -> None:
    stored = StoredSet(Path(folder))
    medium, longest = medium_of(stored.manifest), max(stored.answers, key=lambda line: line["length"])
    case = hayrick.open(folder).case(longest["id"])
    if medium.has_frames:
        assert sum(1 for _ in case.frames()) == case.length
    if medium.has_sound:
        assert sum(map(len, case.samples())) == case.length * 16_000
    print(f"{case.length:,} {stored.manifest['unit']}")


if __name__ == "__main__":
    main(*sys.argv[1:])
