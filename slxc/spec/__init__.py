"""cluster.toml becomes a validated, frozen ClusterSpec. No other code reads the file."""

from typing import TYPE_CHECKING

from slxc.lazy import from_modules
from slxc.spec.basics import CONTROLLER, DEFAULT_FILE, REGISTRY, cluster_name, is_offline

if TYPE_CHECKING:
    from slxc.spec.load import checked, load_spec, parse_spec
    from slxc.spec.model import ClusterSpec
    from slxc.spec.plugins import Plugin
    from slxc.spec.releases import ANY_RELEASE
    from slxc.spec.settings import Setting
else:
    __getattr__ = from_modules(__name__, ["releases", "settings", "plugins", "model", "load"])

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
