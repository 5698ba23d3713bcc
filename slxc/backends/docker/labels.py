"""How slxc names and recognises what it made. It touches nothing without these labels."""

from slxc.backends.protocol import FORMAT

CLUSTER = "slxc.cluster"
FORMAT_VERSION = "slxc.format"
NODE = "slxc.node"
MANAGER = "slxc.manager"
RECORD = "slxc.record"
ANNOTATION = "slxc.note"
ANNOTATION_TEXT = "slxc.note.text"
IMAGE = "slxc.image"
BUILD = "slxc.build"


def of_cluster(cluster: str, format: int = FORMAT) -> dict[str, str]:
    return {CLUSTER: cluster, FORMAT_VERSION: str(format)}


def matching(cluster: str | None = None, node: str | None = None) -> dict[str, list[str]]:
    wanted = [f"{CLUSTER}={cluster}" if cluster is not None else CLUSTER]
    return {"label": [*wanted, f"{NODE}={node}"] if node else wanted}


def object_name(*parts: str) -> str:
    """No cluster or node name holds a dot, so two clusters' objects never share a name."""
    return ".".join(["slxc", *parts])
