"""Submits jobs for `slxc replay`, without a request of the host's for each."""

import json
import sys

from slxc.guest.agent.layout import script
from slxc.guest.agent.system import attempt


def submit() -> None:
    """Each line has a user and sbatch's options. The answer is sbatch's error, or is empty."""
    for user, options in map(json.loads, sys.stdin.buffer):
        done = attempt(script("run-as"), user, "", "SLXC_OWN=1", "--", "sbatch", *options)
        print(json.dumps((done.stderr or "sbatch failed") * (done.returncode != 0)), flush=True)
    sys.exit()
