"""Nodes as containers of LXD or Incus."""

from slxc.backends.lxd.backend import LxdBackend

__all__ = ["LxdBackend"]
