"""What runs in nodes: Python 3.11 or later, and the standard library only.

This code starts afresh for every job step, and imports are most of what that costs. So the usual
paths do without typing, dataclasses, enum, re, pathlib, contextlib and subprocess.
"""
