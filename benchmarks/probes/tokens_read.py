"""Prints how many tokens of a set a caching server reads: each context once, and each case's own ending."""

import sys
from pathlib import Path

from hayrick.store.reader import StoredSet

shared, endings = {}, 0
for case in StoredSet(Path(sys.argv[1])).cases():
    last = case.in_scene.context.statements[-1]
    shared[case.context_id] = last.position + last.size
    endings += case.length - shared[case.context_id]
print(sum(shared.values()) + endings)
