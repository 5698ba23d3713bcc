"""All of one cluster's software: which parts it has, and the files of each."""

from collections.abc import Mapping

from slxc.archive import Entry
from slxc.backends import Backend
from slxc.cluster.software.builder import Builder
from slxc.cluster.software.code import Code
from slxc.cluster.software.live import live_list
from slxc.cluster.software.parts import IN_NODES, Layout, Part, Parts
from slxc.cluster.software.slurm_source import SlurmSource
from slxc.cluster.stamps import IMAGE, stamp


class Software:
    def __init__(self, code: Code, builder: Builder, layout: Layout = IN_NODES) -> None:
        self._code, self._builder = code, builder
        self._slurm = SlurmSource(code.slurm, builder.image) if code.slurm.source else None
        self.parts = Parts(code, self._slurm.interface if self._slurm else builder.image, layout)

    def everything(self, backend: Backend) -> list[Part | SlurmSource]:
        slurm = [self._slurm] if self._slurm else []
        return [*slurm, *self.parts.all(backend, self._builder.progress)]

    def for_new_nodes(self, backend: Backend) -> list[Entry]:
        files = [each for part in self.everything(backend) for each in self.update(part, {})]
        return [*files, live_list(self._code), stamp(IMAGE, self._builder.image)]

    def update(self, part: Part | SlurmSource, stamps: Mapping[str, str]) -> list[Entry]:
        """What a node with those stamps needs. The new stamp is last, to vouch for the rest."""
        if isinstance(part, SlurmSource):
            files = part.files(self._builder, stamps.get(part.name, ""))
        else:
            files = self.build(part)
        return [*files, stamp(part.name, part.digest)]

    def build(self, part: Part) -> list[Entry]:
        if self._slurm:
            self._slurm.build(self._builder)
        return self._builder.build(part)
