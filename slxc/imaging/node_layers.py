"""The layers of a node's image: where its Slurm comes from, and how it gets each package."""

from collections.abc import Sequence
from dataclasses import replace

from slxc.errors import SlxcError
from slxc.imaging.layers import BaseImage, Layer, PackageLayer, Root, layer_on, packages_of
from slxc.imaging.packages import Package, package_named
from slxc.nodes import NodeImage
from slxc.spec.basics import COMMANDS, SERVED_FILES
from slxc.spec.releases import ANY_RELEASE, DEFAULT_RELEASE

_USERS_OWN = "packages"
_SLURMS_FILES = (
    *(path.rpartition("/")[2] for path in SERVED_FILES),
    *("slurmdbd.conf", "job_submit.lua", "cli_filter.lua", "slurm.key", "topology.yaml"),
    *("burst_buffer.conf", "burst_buffer.lua", "namespace.yaml", "scrun.lua"),
)


class UnfitImage(SlxcError):
    def __init__(self, image: BaseImage, lacking: Sequence[str]) -> None:
        cure = "Add those to the image, or name another base_image."
        if not image.has_installer:
            cure += " It has neither apt nor dnf, so slxc can install nothing."
        details = "\n".join(dict.fromkeys(lacking))
        brief = f"{image.reference} cannot be a node image, since it lacks:"
        super().__init__(brief, details=details, cure=cure)


def node_layers(
    image: NodeImage, root: Root, first: Sequence[str], toolbox: PackageLayer, *, is_packaged: bool
) -> Layer:
    """`first` are those that every node has. `is_packaged` says whether apt gives Slurm."""
    own = root.slurm if isinstance(root, BaseImage) else None
    is_built = not (is_packaged or own)
    names = [*["brought"] * (root.installer != "apt"), *first]
    names += [*["slurm"] * is_built, *["own-slurm"] * bool(own)]
    wanted = {name: packages_of(name) for name in names}
    wanted |= {name: (*packages_of(name), *packages) for name, packages in image.layers}

    supply = _Supply(image, root, is_packaged=is_packaged)
    installed = {name: supply.to_install(name, packages) for name, packages in wanted.items()}
    if isinstance(root, BaseImage) and (lacking := [*_other_slurm(image, root), *supply.lacking]):
        raise UnfitImage(root, lacking)

    common = {"PACKAGED_SLURM": image.slurm} if is_packaged else {}
    variables = {
        "brought": {"PROGRAMS": " ".join(supply.brought)},
        "own-slurm": {
            "SLURM_PREFIX": own.prefix if own else "",
            "SLURM_COMMANDS": " ".join(COMMANDS),
            "SLURM_FILES": " ".join(_SLURMS_FILES),
        },
    }
    version = DEFAULT_RELEASE if image.slurm == ANY_RELEASE else image.slurm
    top: Layer = root
    for name, packages in installed.items():
        top = replace(
            layer_on(top, name, packages, common | variables.get(name, {})),
            slurm_source=version if name == "slurm" else None,
            toolbox=toolbox if name == "brought" else None,
        )
    return top


def _other_slurm(image: NodeImage, root: BaseImage) -> list[str]:
    if not root.slurm or image.slurm in (ANY_RELEASE, root.slurm.version, root.slurm.version[:5]):
        return []
    found = root.slurm.version
    return [f'Slurm {image.slurm}. It has {found}, for which you write version = "{found[:5]}"']


class _Supply:
    def __init__(self, image: NodeImage, root: Root, *, is_packaged: bool) -> None:
        self._image, self._root, self._is_packaged = image, root, is_packaged
        self._present = root.present if isinstance(root, BaseImage) else frozenset()
        self._has_own_slurm = isinstance(root, BaseImage) and bool(root.slurm)
        self.brought: list[str] = []
        self.lacking: list[str] = []

    def to_install(self, layer: str, packages: Sequence[str]) -> list[str]:
        if layer == _USERS_OWN:
            self.lacking += ["apt or dnf, for `packages`"] * (self._root.installer == "none")
            return list(packages)
        known = len(self.lacking)
        names = [name for each in packages for name in self._names_for(package_named(each))]
        if layer == "slurm" and (to_build := ", ".join(self.lacking[known:])):
            self.lacking[known:] = [f"a Slurm, or what Debian calls {to_build} to build one"]
        return names

    def _names_for(self, package: Package) -> Sequence[str]:
        installer = self._root.installer
        if installer == "apt" and (self._is_packaged or not package.slurm):
            return [package.name]
        if package.name in self._present or (package.slurm and not self._has_own_slurm):
            return []
        if installer == "dnf" and package.rpm:
            return package.rpm
        self.brought += package.brought
        if not package.brought and package.is_needed_by(self._image.services):
            self.lacking.append(package.what or package.name)
        return []
