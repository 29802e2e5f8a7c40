"""Hayrick's scoring rules. They need Python 3.9 or later, and nothing else.

A set's score.py is made of the definitions here that the set needs, so no two modules may define one name.
Replies can be huge, so no pattern may scan one stretch of text from many starting points.
"""
