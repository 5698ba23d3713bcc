"""The keys of a spec from which software is built. A cluster remembers them for `reload`."""

from pathlib import Path
from typing import NamedTuple, Self

from pydantic import Field

from slxc.archive import entries_of
from slxc.spec import ClusterSpec, Plugin
from slxc.spec.slurm import Slurm
from slxc.spec.tables import Enroot, Pyxis, Table


class Tree(NamedTuple):
    """A source of Slurm, if there is one."""

    source: Path | None
    configure: tuple[str, ...]


def _tree_of(slurm: Slurm) -> Tree:
    return Tree(slurm.source, slurm.configure)


class Code(Table):
    slurm: Slurm = Field(default_factory=Slurm)
    pyxis: Pyxis = Field(default_factory=Pyxis)
    enroot: Enroot = Field(default_factory=Enroot)
    plugins: tuple[Plugin, ...] = ()
    pyxis_has_epilog: bool = False
    slurm_of_nodes: dict[str, Slurm] = Field(default_factory=dict)
    """Of those whose source of Slurm is another, or none."""

    @classmethod
    def of(cls, spec: ClusterSpec) -> Self:
        return cls(
            slurm=spec.slurm,
            pyxis=spec.pyxis,
            enroot=spec.enroot,
            plugins=spec.plugins,
            pyxis_has_epilog=_pyxis_needs_epilog(spec),
            slurm_of_nodes={
                node: Slurm(source=each.slurm.source, configure=each.slurm.configure)
                for node, each in spec.per_node().items()
                if _tree_of(each.slurm) != _tree_of(spec.slurm)
            },
        )

    def tree_on(self, node: str) -> Tree:
        return _tree_of(self.slurm_of_nodes.get(node, self.slurm))

    @property
    def sources(self) -> list[Path]:
        """The user's files and folders."""
        trees = dict.fromkeys(each.source for each in (self.slurm, *self.slurm_of_nodes.values()))
        ours = (*trees, self.pyxis.source, self.enroot.source)
        plugins = [plugin.source for plugin in self.plugins]
        return [each for each in ours if isinstance(each, Path)] + plugins


def _pyxis_needs_epilog(spec: ClusterSpec) -> bool:
    """An exported epilog costs every job a process, so leave it out where it has no work."""
    conf = spec.pyxis.conf
    site_may_have_own_plugstack = any(
        "plugstack" in entry.path
        for file in spec.files
        for entry in entries_of(file.source, file.destination)
    )
    return conf.container_scope == "job" or bool(conf.epilog) or site_may_have_own_plugstack
