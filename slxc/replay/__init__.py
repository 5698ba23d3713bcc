"""Submits a site's past jobs to a cluster again."""

from slxc.replay.reading import read_trace
from slxc.replay.submitting import replay

__all__ = ["read_trace", "replay"]
