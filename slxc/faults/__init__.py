"""Breaking a cluster on purpose, and mending it."""

from slxc.faults.injection import inject, lift, undo

__all__ = ["inject", "lift", "undo"]
