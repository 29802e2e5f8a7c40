"""Frames with their sound: video and audio together, measured in seconds. Frame n is on screen for second n."""
