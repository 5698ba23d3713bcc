"""[slurm], and the table with which some nodes choose another Slurm."""

import re
from pathlib import Path
from types import MappingProxyType
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StrictBool, model_validator

from slxc.spec.releases import ANY_RELEASE, DEFAULT_RELEASE, PACKAGED_RELEASES
from slxc.spec.settings import SlurmConf
from slxc.spec.tables import Conflict, Table
from slxc.spec.values import LocalPath, SlurmRelease, Word


def _release_of(tree: Path) -> str:
    meta = (tree / "META").read_text("utf-8", "replace") if (tree / "META").is_file() else ""
    found = re.search(r"Major:\s*(\d+)\s+Minor:\s*(\d+)", meta)
    return f"{found[1]}.{found[2]:0>2}" if found else ""


def _unconfigured_tree(source: Path) -> Path:
    if not (_release_of(source) and (source / "configure").is_file()):
        raise ValueError(
            f"{source} is not a source tree of Slurm. Name the folder with META and configure"
        )
    if (source / "config.status").exists():
        raise ValueError(f"{source} has been built in place. Run `make distclean` there")
    return source


_SourceTree = Annotated[LocalPath, AfterValidator(_unconfigured_tree)]


class OwnSlurm(Table):
    version: SlurmRelease | None = Field(
        default=None, description="The release, written as under `[slurm]`"
    )
    source: _SourceTree | None = Field(
        default=None, description="A source tree of Slurm to build. Use this in place of `version`"
    )
    configure: tuple[Word, ...] = Field(
        default=(), description="Arguments to add to that tree's configure script"
    )

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if bool(self.version) == bool(self.source):
            raise ValueError('needs either version or source. Write one, as in version = "25.11"')
        if self.configure and not self.source:
            raise ValueError("has configure, which needs a source to configure. Add one")
        return self


class Slurm(Table):
    version: SlurmRelease = Field(
        default=DEFAULT_RELEASE,
        description='Any release from 22.05 on, such as `"25.11"` or `"25.05.3"`, or `"latest"`. '
        'With `base_image` the default is `"any"`, which takes the Slurm of that image',
    )
    source: _SourceTree | None = Field(
        default=None, description="A source tree of Slurm to build. Use this in place of `version`"
    )
    configure: tuple[Word, ...] = Field(
        default=(), description="Arguments to add to that tree's configure script"
    )
    configless: StrictBool = Field(
        default=False,
        description="Compute nodes and `login` have no slurm.conf, and fetch it from slurmctld",
    )
    auth: Literal["munge", "slurm"] = Field(
        default="munge",
        description='How daemons and commands trust each other. `"slurm"` is auth/slurm with sackd',
    )
    conf: SlurmConf = Field(
        default_factory=lambda: MappingProxyType({}),
        description="Settings to add to slurm.conf, or to replace there. A list repeats a key, "
        "and `false` removes it",
    )

    @property
    def release(self) -> str:
        """Without the number of a maintenance version."""
        return _release_of(self.source) if self.source else self.version[:5]

    def setting(self, key: str) -> str:
        """What `conf` says of a key, in any letter case. Empty if it says nothing."""
        given = [value for name, value in self.conf.items() if name.lower() == key.lower()]
        values = [each for one in given for each in (one if isinstance(one, tuple) else [one])]
        return ",".join(str(each) for each in values if each is not False)

    @property
    def packaged_release(self) -> str:
        """That of the node image. A source is built on the Debian of its own time."""
        if not self.source or self.version == ANY_RELEASE:
            return self.version
        earlier = (each for each in PACKAGED_RELEASES if each <= self.release)
        return max(earlier, default=PACKAGED_RELEASES[0])

    @model_validator(mode="after")
    def _source_decides(self) -> Self:
        if self.configure and not self.source:
            raise Conflict("needs a source to configure. Add one", "slurm", "configure")
        if "version" in self.model_fields_set and self.version[:5] not in (
            ANY_RELEASE,
            self.release,
        ):
            message = f"is not that of the source, which has {self.release}. Remove it"
            raise Conflict(message, "slurm", "version")
        return self
