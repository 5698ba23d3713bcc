"""Nodes as Docker containers."""

from slxc.backends.docker.swarm import SwarmBackend

__all__ = ["SwarmBackend"]
