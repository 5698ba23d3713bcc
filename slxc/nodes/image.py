"""What goes into a node's image."""

from dataclasses import dataclass

from slxc.nodes.members import services_of
from slxc.spec import ClusterSpec

# In nodes too, which then have the libraries that the build found, and a debugger.
_TO_BUILD_SLURM = (
    *("pkgconf", "file", "libmunge-dev", "libdbus-1-dev", "libnuma-dev", "liblua5.1-0-dev"),
    *("libhwloc-dev", "libjson-c-dev", "libyaml-dev", "gdb"),
)


@dataclass(frozen=True)
class NodeImage:
    release: str
    """That of the Slurm in its packages."""
    base: str | None
    packages: tuple[str, ...]
    """Beyond those of images/node."""
    samples: tuple[str, ...]
    """Likewise, the recipes of the images in it."""


def image_of(spec: ClusterSpec) -> NodeImage:
    services = services_of(spec)
    packages = {*spec.packages, *(_TO_BUILD_SLURM if spec.slurm.source else ())}
    packages = packages.union(*(each.packages(spec) for each in services))
    samples = tuple(name for each in services for name in each.images)
    return NodeImage(spec.slurm.packaged_release, spec.base_image, tuple(sorted(packages)), samples)
