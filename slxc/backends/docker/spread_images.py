"""Node images on all the engines that a cluster is to run on."""

from collections.abc import Iterator, Sequence

from slxc.backends.docker.build_container import remove_abandoned_builds
from slxc.backends.docker.hosts import Hosts, about
from slxc.backends.docker.images import DockerImages
from slxc.layered import LayerFile
from slxc.parallel import in_parallel


class SpreadImages:
    def __init__(self, own: DockerImages, hosts: Hosts) -> None:
        self._own, self._hosts = own, hosts

    def names(self) -> set[str]:
        """Those that every engine has."""
        names = self._own.names()
        for host in self._hosts.wanted:
            with about(host):
                names &= self._store(host).names()
        return names

    def add(self, name: str, layers: Sequence[LayerFile]) -> None:
        def add_if_lacking(host: str | None) -> None:
            with about(host):
                if name not in self._store(host).names():
                    self._store(host).add(name, layers)

        in_parallel(add_if_lacking, [None, *self._hosts.wanted])

    def remove(self, name: str) -> bool:
        return self._own.remove(name)

    def remove_abandoned_builds(self) -> Iterator[str]:
        return remove_abandoned_builds()

    def _store(self, host: str | None) -> DockerImages:
        return self._hosts.engine(host).images if host else self._own
