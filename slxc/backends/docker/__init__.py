"""Nodes as Docker containers."""

from slxc.backends.docker.backend import DockerBackend

__all__ = ["DockerBackend"]
