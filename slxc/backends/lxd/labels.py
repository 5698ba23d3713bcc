"""How slxc names and recognises what it made. It touches nothing without these keys."""

import re
from hashlib import sha256
from typing import Any

from slxc.backends.protocol import FORMAT

HOME = "slxc"
"""The name of our project, of its profile and of its storage pool."""

CLUSTER = "user.slxc.cluster"
FORMAT_VERSION = "user.slxc.format"
MEMBER = "user.slxc.member"
NODE = "user.slxc.node"
ANNOTATIONS = "user.slxc.note."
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


def bridge_name(cluster: str, *, spans: bool = False) -> str:
    """As long as an interface's name may be. LXD adds to the name of a bridge with a tunnel."""
    return f"slxc{_hash(cluster)[: 7 if spans else 11]}"


def bridge_names(cluster: str) -> tuple[str, str]:
    return bridge_name(cluster), bridge_name(cluster, spans=True)


def is_ours(found: dict[str, Any]) -> bool:
    """`lxc copy` keeps the keys, so the name has to fit them too."""
    config = found["config"] or {}
    parts = [config[key] for key in (CLUSTER, NODE, PATH) if key in config]
    return CLUSTER in config and found["name"] in (object_name(*parts), *bridge_names(parts[0]))


def _hash(*parts: str) -> str:
    return sha256("\0".join(parts).encode()).hexdigest()
