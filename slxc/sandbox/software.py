"""All of one cluster's software: which parts it has, and the files of each."""

import os
from collections.abc import Mapping
from functools import cached_property

from slxc.archive import Entry
from slxc.backends import Backend
from slxc.connection import NodeConnection
from slxc.layout import LAYOUT
from slxc.nodes.code import Code, Tree
from slxc.nodes.installation import IN_NODES, Installation
from slxc.nodes.live_code import live_list
from slxc.progress import Progress
from slxc.sandbox.builder import Builder
from slxc.sandbox.parts import Part, Parts
from slxc.sandbox.slurm_source import SlurmSource
from slxc.sandbox.upstream import release_name
from slxc.state.fingerprints import IMAGE, fingerprint


class Software:
    """As it is built on one image. It reads each source once."""

    def __init__(
        self,
        code: Code,
        tree: Tree,
        image: str,
        backend: Backend,
        progress: Progress,
        installation: Installation = IN_NODES,
    ) -> None:
        self.code, self.image, self._backend, self._progress = code, image, backend, progress
        self._slurm = SlurmSource(tree, image) if tree.source else None
        is_the_clusters = not tree.source or tree == (code.slurm.source, code.slurm.configure)
        self._builder_key = [] if is_the_clusters else [str(tree.source), *tree.configure]
        built_against = self._slurm.interface if self._slurm else image
        self.parts = Parts(code, built_against, progress, installation)

    @cached_property
    def all_parts(self) -> list[Part | SlurmSource]:
        slurm = [self._slurm] if self._slurm else []
        return [*slurm, *self.parts.all(self._backend)]

    def builder(self, cluster: str, stand_in: NodeConnection | None = None) -> Builder:
        """A tree of Slurm needs a builder of its own, which stays with a cluster that exists."""
        is_kept = bool(self._slurm) and cluster in self._backend.clusters()
        return Builder(
            self._backend,
            cluster,
            self.image,
            self._progress,
            is_kept=is_kept,
            key=self._builder_key,
            stand_in=None if self._slurm else stand_in,
        )

    def outdated_in(self, fingerprints: Mapping[str, str]) -> list[Part | SlurmSource]:
        return [part for part in self.all_parts if fingerprints.get(part.name) != part.digest]

    def for_new_nodes(self, builder: Builder) -> list[Entry]:
        files = [each for part in self.all_parts for each in self.update(builder, part, "")]
        return [*files, live_list(self.code), fingerprint(IMAGE, self.image)]

    def cached_names(self) -> list[str]:
        """Of the files that the cache may have once all is built."""
        names = [each.cached_name for each in self.all_parts]
        if version := self.code.enroot.version:
            names.append(release_name(version, self._backend.host_facts().architecture))
        return names

    def update(self, builder: Builder, part: Part | SlurmSource, installed: str) -> list[Entry]:
        """What a node needs that has that build. The fingerprint is last, to vouch for the rest."""
        if isinstance(part, SlurmSource):
            files = part.files(builder, installed)
        else:
            files = self.build(builder, part)
            # By which a later build takes away what it no longer has.
            paths = os.fsencode("\0".join(each.path for each in files))
            files.append(Entry(f"{LAYOUT.part_lists}/{part.name}", paths))
        return [*files, fingerprint(part.name, part.digest)]

    def build(self, builder: Builder, part: Part) -> list[Entry]:
        if self._slurm:
            self._slurm.build(builder)
        return builder.build(part)
