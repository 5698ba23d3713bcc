"""The `slxc` command. It parses, calls the API and prints."""

from slxc.cli.app import main

__all__ = ["main"]
