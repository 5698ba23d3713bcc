"""images/packages.toml: what stands for each of Debian's packages in another distribution."""

import tomllib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache

from slxc import paths


@dataclass(frozen=True)
class Package:
    name: str
    test: str = "false"
    rpm: Sequence[str] = ()
    brought: Sequence[str] = ()
    slurm: bool = False
    services: Sequence[str] | None = None
    what: str = ""

    def is_needed_by(self, services: Collection[str]) -> bool:
        return self.services is None or any(each in services for each in self.services)


@cache
def known_packages() -> dict[str, Package]:
    table = tomllib.loads((paths.IMAGES / "packages.toml").read_text(encoding="utf-8"))
    return {name: Package(name, **keys) for name, keys in table.items()}


def package_named(name: str) -> Package:
    """One that is not in the table is only to be had with apt."""
    return known_packages().get(name) or Package(name, what=f"{name}, which needs apt")
