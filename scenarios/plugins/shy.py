"""A plugin that starts only on demand: with --shy, or with a variable SHY_*."""

from slxc.guest.spank import OnDemand, Plugin, SpankError


class Shy(Plugin):
    on_demand = OnDemand(variables=["SHY_*"])

    def init(self, spank):
        spank.add_option("shy", "set SHY", self.check, argument="WORD", optional_argument=True)

    def check(self, word):
        if word == "no":
            raise SpankError("not that")

    def task_init(self, spank):
        spank.setenv("SHY", repr(spank.option("shy")))
