"""Requests to the node that runs slurmctld."""

from slxc.guest.agent.layout import LAYOUT, script
from slxc.guest.agent.system import remove, run


def queue(fields: list[str]) -> list[list[str]]:
    """Those of squeue's fields for each job."""
    run(script("node-states"))  # which fails at once where squeue would keep trying
    layout = ",".join(f"{each}:|" for each in fields)
    lines = run("squeue", "--all", "--noheader", f"--Format={layout}").splitlines()
    return [[word.strip() for word in line.split("|")[: len(fields)]] for line in lines]


def reconfigure(fingerprint: str) -> None:
    """The fingerprint is there while slurmctld has yet to read its new files."""
    run("scontrol", "reconfigure")
    remove(f"{LAYOUT['fingerprints']}/{fingerprint}")
