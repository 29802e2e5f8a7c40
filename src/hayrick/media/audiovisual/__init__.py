"""Frames with their sound: video and audio together, measured in seconds. Frame n is on screen for second n."""

USUALLY_GIVEN = "both"
"""How a statement is given in a film, unless the recipe says: it is both shown and spoken."""
