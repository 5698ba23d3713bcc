"""SPANK plugins in Python. A plugin is a module with one subclass of Plugin."""

from slxc.guest.spank.handle import Spank
from slxc.guest.spank.native import SpankError
from slxc.guest.spank.plugin import OnDemand, Plugin, Unchecked

__all__ = ["OnDemand", "Plugin", "Spank", "SpankError", "Unchecked"]
