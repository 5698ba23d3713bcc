"""A SPANK plugin: `srun --greet=NAME` puts a greeting in the job's environment."""

from slxc.guest.spank import Plugin, Spank, SpankError


class Greet(Plugin):
    name = ""

    def init(self, spank: Spank) -> None:
        spank.add_option("greet", "set GREETING for NAME", self.choose, argument="NAME")

    def choose(self, name: str) -> None:
        if not name.isalpha():
            raise SpankError(f"{name} is not a name")
        self.name = name

    def user_init(self, spank: Spank) -> None:
        if self.name == "Nobody":
            raise LookupError("a bug in the plugin")
        if self.name:
            spank.setenv("GREETING", f"{spank.args[0]} {self.name}, from job {spank.job_id}")
