"""How slxc names and recognises what it made. It touches nothing without these keys."""

import re
from hashlib import sha256
from typing import Any

from slxc.backends.protocol import FORMAT

HOME = "slxc"
"""The name of our project, of its profile and of its storage pool."""

CLUSTER = "user.slxc.cluster"
FORMAT_VERSION = "user.slxc.format"
NODE = "user.slxc.node"
NOTES = "user.slxc.note."
PATH = "user.slxc.path"
RECORD = "user.slxc.record"
SUBNET = "user.slxc.subnet"
IMAGE = "slxc.image"


def of_cluster(cluster: str) -> dict[str, str]:
    return {CLUSTER: cluster, FORMAT_VERSION: str(FORMAT)}


def object_name(*parts: str) -> str:
    """LXD takes only short host names, so the hash keeps apart what would read the same."""
    readable = "-".join(re.findall("[A-Za-z0-9]+", " ".join(parts)))[:48].rstrip("-")
    return f"slxc-{readable}-{_hash(*parts)[:8]}"


def bridge_name(cluster: str) -> str:
    """As long as an interface's name may be."""
    return f"slxc{_hash(cluster)[:11]}"


def is_ours(found: dict[str, Any]) -> bool:
    """`lxc copy` keeps the keys, so the name has to fit them too."""
    config = found["config"] or {}
    parts = [config[key] for key in (CLUSTER, NODE, PATH) if key in config]
    return CLUSTER in config and found["name"] in (object_name(*parts), bridge_name(parts[0]))


def _hash(*parts: str) -> str:
    return sha256("\0".join(parts).encode()).hexdigest()
