"""cli_filter plugins in Python. A plugin is a module with one subclass of Plugin."""

from slxc.guest.cli_filter.options import Options
from slxc.guest.cli_filter.plugin import Plugin
from slxc.guest.spank.native import Refusal

__all__ = ["Options", "Plugin", "Refusal"]
