"""cluster.toml becomes a validated, frozen ClusterSpec. No other code reads the file."""

from slxc.spec.load import DEFAULT_FILE, checked, cluster_name, load_spec, parse_spec
from slxc.spec.model import CONTROLLER, REGISTRY, ClusterSpec
from slxc.spec.settings import Setting

__all__ = [
    "CONTROLLER",
    "DEFAULT_FILE",
    "REGISTRY",
    "ClusterSpec",
    "Setting",
    "checked",
    "cluster_name",
    "load_spec",
    "parse_spec",
]
