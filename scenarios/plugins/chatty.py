"""Prints in each callback, as a plugin does while it is being debugged."""

from slxc.guest.spank import Plugin


class Chatty(Plugin):
    pass


for name in vars(Plugin):
    if not name.startswith("_"):
        setattr(Chatty, name, lambda _, spank, name=name: print(name, spank.context))
