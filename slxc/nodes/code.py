"""The keys of a spec from which software is built. A cluster remembers them for `reload`."""

from pathlib import Path
from typing import Self

from pydantic import Field

from slxc.archive import entries_of
from slxc.spec import ClusterSpec, Plugin
from slxc.spec.tables import Enroot, Pyxis, Slurm, Table


class Code(Table):
    slurm: Slurm = Field(default_factory=Slurm)
    pyxis: Pyxis = Field(default_factory=Pyxis)
    enroot: Enroot = Field(default_factory=Enroot)
    plugins: tuple[Plugin, ...] = ()
    pyxis_has_epilog: bool = False

    @classmethod
    def of(cls, spec: ClusterSpec) -> Self:
        return cls(
            slurm=spec.slurm,
            pyxis=spec.pyxis,
            enroot=spec.enroot,
            plugins=spec.plugins,
            pyxis_has_epilog=_pyxis_needs_epilog(spec),
        )

    @property
    def sources(self) -> list[Path]:
        """The user's files and folders."""
        ours = (self.slurm.source, self.pyxis.source, self.enroot.source)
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
