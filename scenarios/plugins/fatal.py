"""A SPANK plugin that reads through NULL with `srun --fatal`, and has a breakpoint."""

import ctypes

from slxc.guest.spank import Plugin


class Fatal(Plugin):
    def init(self, spank):
        spank.add_option("fatal", "crash slurmstepd")
        spank.add_option("pause", "stop at a breakpoint")

    def user_init(self, spank):
        if spank.option("fatal") is not None:
            ctypes.string_at(0)

    def task_init(self, spank):
        word = "before"
        if spank.option("pause") is not None:
            breakpoint()
            spank.setenv("WORD", word)
