"""What goes into a node's image."""

from dataclasses import dataclass

from slxc.nodes.members import services_of
from slxc.spec import ClusterSpec

# In nodes too, which then have the libraries that the build found, and a debugger.
_TO_BUILD_SLURM = (
    *("pkgconf", "file", "libmunge-dev", "libdbus-1-dev", "libnuma-dev", "liblua5.1-0-dev"),
    *("libhwloc-dev", "libjson-c-dev", "libyaml-dev", "gdb"),
)
_FOR_NVIDIAS_ENROOT = ("parallel",)
_ENROOT = "enroot"


@dataclass(frozen=True)
class NodeImage:
    release: str
    """That of the Slurm in its packages."""
    base: str | None
    layers: tuple[tuple[str, tuple[str, ...]], ...]
    """Beyond the default ones, from the lowest. Each has a name and its packages."""

    @property
    def packages(self) -> set[str]:
        """Those that count for a node's identity."""
        return {each for name, packages in self.layers if name != _ENROOT for each in packages}


def image_of(spec: ClusterSpec) -> NodeImage:
    """What changes most often comes last, since a layer is built again when one below it is."""
    wanted = {
        **{each.name: each.packages(spec) for each in services_of(spec)},
        "slurm-source": set(_TO_BUILD_SLURM if spec.slurm.source else ()),
        _ENROOT: set(() if spec.enroot.is_builtin else _FOR_NVIDIAS_ENROOT),
        "packages": set(spec.packages),
    }
    layers: dict[tuple[str, ...], str] = {}
    for name, packages in wanted.items():
        if packages:
            layers.setdefault(tuple(sorted(packages)), name)
    named = tuple((name, packages) for packages, name in layers.items())
    return NodeImage(spec.slurm.packaged_release, spec.base_image, named)
