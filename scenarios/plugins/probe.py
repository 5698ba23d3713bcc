"""`srun --probe=CALLBACK:EXPRESSION` evaluates Python in that callback, and records the outcome."""

import os

from slxc.guest.spank import Plugin, Spank, SpankError


class Probe(Plugin):
    def init(self, spank):
        spank.add_option("probe", "what to evaluate where", argument="CALLBACK:EXPRESSION")
        spank.add_option("probe-flag", "a flag")
        if spank.context == "slurmd" and os.path.exists("/local/probe-slurmd"):
            spank.job_id  # noqa: B018
        if spank.context != "slurmd":
            evaluate(spank, "init", spank.getenv("PROBE"))


def evaluate(spank: Spank, callback, request):
    wanted, _, expression = (request or "").partition(":")
    if wanted in (callback, f"{spank.context}.{callback}"):
        value = eval(expression, {"spank": spank, "os": os, "refuse": refuse})
        with open(f"/shared/probe.{os.uname().nodename}.{os.getpid()}", "a") as file:
            print(repr(value), file=file)


def refuse(message):
    raise SpankError(message)


def forward(callback):
    setattr(Probe, callback, lambda _, spank: evaluate(spank, callback, spank.option("probe")))


for name in vars(Plugin):
    if not name.startswith("_") and name != "init":
        forward(name)
