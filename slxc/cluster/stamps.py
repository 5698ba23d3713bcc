"""What a node says of itself: the version of each thing that slxc put there, and its daemons."""

from dataclasses import dataclass, field

from slxc.archive import Entry
from slxc.cluster.node import Node

FOLDER = "/opt/slxc/parts"
"""A file for each part of the software with the digest of its build, and these."""
IMAGE, IDENTITY, CONFIGURATION, RELEASE = "image", "identity", "configuration", "release"
RECONFIGURE = "reconfigure"
"""It is there while slurmctld has yet to read its new files."""
LIVE_CODE = "/usr/libexec/slxc/live-code"

_INQUIRE = f"""
until [ -d /run/slxc/supervise.munged ]; do sleep 0.01; done  # the node may be starting
[ ! -e /run/slxc/update.lock ] || flock /run/slxc/update.lock true  # a killed slxc's goes on
for service in /run/slxc/service/*; do
    read -r state _ <"$service/supervise/stat" && [ "$state" = run ] &&
        [ ! -e "/run/slxc/failed/${{service##*/}}" ] || echo ":${{service##*/}}"
done 2>/dev/null
[ -e {LIVE_CODE} ] || exit 0  # a node of the first format has no stamps either
{LIVE_CODE}
cd {FOLDER} && exec grep -H . *
"""


@dataclass(frozen=True)
class Stamps:
    versions: dict[str, str]
    stopped_daemons: list[str] = field(default_factory=list)


def stamp(name: str, text: str) -> Entry:
    return Entry(f"{FOLDER}/{name}", f"{text}\n".encode())


def stamps_of(node: Node) -> Stamps:
    said = node._ask(["sh", "-c", _INQUIRE]).check().stdout
    pairs = [line.split(":", 1) for line in said.splitlines()]
    stopped = [daemon for name, daemon in pairs if not name]
    return Stamps({name: version for name, version in pairs if name}, stopped)


def stamps_of_stopped(node: Node) -> Stamps:
    """Only those that say whether it can stay."""
    names = (IDENTITY, CONFIGURATION, RELEASE, RECONFIGURE)
    versions = {name: node._read(f"{FOLDER}/{name}").decode().strip() for name in names}
    return Stamps({name: version for name, version in versions.items() if version})
