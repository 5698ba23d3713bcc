"""A plugin on demand that spares srun the words that it would accept, and preloads a module."""

import os
import sys

from slxc.guest.spank import OnDemand, Plugin, SpankError, Unchecked


class Eager(Plugin):
    on_demand = OnDemand(
        preload=["colorsys"],
        unchecked=Unchecked(one_of=["eager=[a-z]+"], others=["eager-too="]),
    )

    def init(self, spank):
        spank.add_option("eager", "set EAGER", self.check, argument="WORD")
        spank.add_option("eager-too", "do nothing")

    def check(self, word):
        if word.isdecimal():
            raise SpankError("not a number")

    def init_post_opt(self, spank):
        if spank.context == "remote":
            ids = os.geteuid(), os.getegid()
            spank.setenv("EAGER", f"{spank.option('eager')} {ids} {'colorsys' in sys.modules}")
        else:
            spank.notice("checked")

    def user_init(self, spank):
        spank.setenv("EAGER", f"{spank.getenv('EAGER')} {os.geteuid() == spank.uid}")
