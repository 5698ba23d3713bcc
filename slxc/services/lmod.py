"""Lmod's `module` in every bash, and a folder for modulefiles that all nodes see."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.services.context import Context, Member, Role
from slxc.services.service import Service

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec

# images/layers/lmod has both paths too.
_MODULEFILES = "/shared/modulefiles"
_FIRST_SHELL = "/etc/lmod/first-shell.sh"


class Lmod(Service):
    name = "lmod"
    roles = frozenset({Role.STORAGE})

    def packages(self, spec: "ClusterSpec") -> set[str]:
        return {"lmod"}

    def variables(self, spec: "ClusterSpec") -> Mapping[str, str]:
        return {"BASH_ENV": _FIRST_SHELL}

    def files(self, cluster: Context, node: Member) -> list[Entry]:
        folder = PurePosixPath(_MODULEFILES)
        is_mounted = any(folder.is_relative_to(each.destination) for each in cluster.spec.mounts)
        return [] if is_mounted else [Entry(_MODULEFILES, mode=0o1777)]


SERVICE = Lmod()
