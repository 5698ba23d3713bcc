"""An optional plugin, which fails in each task of a job that sets FLAKY."""

from slxc.guest.spank import Plugin


class Flaky(Plugin):
    def user_init(self, spank):
        spank.setenv("ORDER", "flaky")
        if spank.getenv("FLAKY"):
            raise TimeoutError("the licence server is slow")
