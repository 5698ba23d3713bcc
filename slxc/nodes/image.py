"""What goes into a node's image."""

from dataclasses import dataclass, field, replace

from slxc.nodes.members import node_with, services_of, services_on
from slxc.services import Role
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
    slurm: str
    """The version that it has. A source tree is installed over that."""
    is_packaged: bool
    """Whether that is to come from the distribution, if it has it."""
    debian: str | None
    base: str | None
    layers: tuple[tuple[str, tuple[str, ...]], ...]
    """Beyond the default ones, from the lowest. Each has a name and its packages."""
    services: frozenset[str] = field(default=frozenset(), compare=False)
    """Those of its nodes, and their AuthType. They say what a base image may lack."""

    @property
    def packages(self) -> set[str]:
        """Those that count for a node's identity."""
        return {each for name, packages in self.layers if name != _ENROOT for each in packages}


def images_of(spec: ClusterSpec) -> dict[str, NodeImage]:
    """By node."""
    specs, services = spec.per_node(), dict[NodeImage, set[str]]()
    by_spec = {
        key: _image(each) for key, each in {id(each): each for each in specs.values()}.items()
    }
    images = {node: by_spec[id(each)] for node, each in specs.items()}
    for node, own in services_on(spec).items():
        services.setdefault(images[node], set()).update(each.name for each in own)
    auth = spec.slurm.setting("AuthType") or f"auth/{spec.slurm.auth}"
    whole = {
        image: replace(image, services=frozenset({*names, auth}))
        for image, names in services.items()
    }
    return {node: whole[image] for node, image in images.items()}


def image_of(spec: ClusterSpec) -> NodeImage:
    """The controller's."""
    return images_of(spec)[node_with(Role.CONTROLLER, spec)]


def _image(spec: ClusterSpec) -> NodeImage:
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
    version, is_packaged = spec.slurm.packaged_release, spec.wants_packaged_slurm
    return NodeImage(version, is_packaged, spec.debian, spec.base_image, named)
