"""cluster.toml becomes a validated, frozen ClusterSpec. No other code reads the file."""

from slxc.spec.load import DEFAULT_FILE, checked, cluster_name, is_offline, load_spec, parse_spec
from slxc.spec.model import CONTROLLER, REGISTRY, ClusterSpec
from slxc.spec.plugins import Plugin
from slxc.spec.settings import Setting
from slxc.spec.values import ANY_RELEASE

__all__ = [
    "ANY_RELEASE",
    "CONTROLLER",
    "DEFAULT_FILE",
    "REGISTRY",
    "ClusterSpec",
    "Plugin",
    "Setting",
    "checked",
    "cluster_name",
    "is_offline",
    "load_spec",
    "parse_spec",
]
