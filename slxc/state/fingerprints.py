"""Small files in a node that say which version it has of each thing that slxc put there.

Each part of the software has one, each set-up script that has run, and so do these.
"""

from slxc.archive import Entry
from slxc.layout import LAYOUT

IMAGE, IDENTITY, CONFIGURATION, RELEASE = "image", "identity", "configuration", "release"
RECONFIGURE = "reconfigure"
"""It is there while slurmctld has yet to read its new files."""
UNCONFIRMED = "unconfirmed"
"""It is there from a change of files until Slurm has accepted them."""
OF_THE_NODE = (IMAGE, IDENTITY, CONFIGURATION, RELEASE, RECONFIGURE, UNCONFIRMED)


def path_of(name: str) -> str:
    return f"{LAYOUT.fingerprints}/{name}"


def fingerprint(name: str, text: str) -> Entry:
    return Entry(path_of(name), f"{text}\n".encode())
