"""The tables of cluster.toml, each checked on its own."""

from pathlib import Path
from types import MappingProxyType
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StrictBool,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from slxc.spec.settings import EnrootConf, Logins, Options
from slxc.spec.values import (
    TEXT,
    BuiltinOrPath,
    DnsName,
    PlugstackWord,
    Word,
    choice_or_path,
)

# pydantic's lax bool, which takes "yes" and 0 as plugstack.conf does.
_Switch = Annotated[
    bool, WithJsonSchema({"type": ["boolean", "integer", "string"], "minimum": 0, "maximum": 1})
]


class Conflict(ValueError):
    """Values that are each valid do not fit together. `key` is the one to change."""

    def __init__(self, message: str, *key: str | int) -> None:
        super().__init__(message)
        self.key = key


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Cgroup(Table):
    limit_memory: StrictBool = Field(
        default=True, description="Whether a job is killed when it uses more memory than it has"
    )
    conf: Options = Field(
        default_factory=lambda: MappingProxyType({}),
        description="Settings to add to cgroup.conf, or to replace there",
    )


class PyxisConf(Table):
    """pyxis's arguments in plugstack.conf. One that is left out keeps pyxis's default."""

    runtime_path: PlugstackWord | None = Field(
        default=None,
        description="A folder for scratch files, to which only root can write. The default is "
        "`/run/pyxis`",
    )
    execute_entrypoint: _Switch | None = Field(
        default=None,
        description="The default for `--container-entrypoint`. Without this key, that option is "
        "off",
    )
    container_scope: Literal["job", "global"] | None = Field(
        default=None,
        description='With `"job"`, a named container ends with its job. By default it stays',
    )
    sbatch_support: _Switch | None = Field(
        default=None,
        description="Whether sbatch and salloc offer the options too. By default they do",
    )
    remap_root: _Switch | None = Field(
        default=None, description="An old key, which sets the default for `--container-remap-root`"
    )
    epilog: _Switch | None = Field(
        default=None, description='An old key. `true` means `container_scope = "job"`'
    )
    use_enroot_load: _Switch | None = Field(
        default=None, description="Imports an image without an intermediate squashfs file"
    )
    use_squashfuse: _Switch | None = Field(
        default=None,
        description="Runs a container straight from its squashfs file, without unpacking it. This "
        "applies only if the container is neither named nor saved",
    )
    importer: PlugstackWord | None = Field(
        default=None, description="The path in nodes of a program that fetches images"
    )


class Pyxis(Table):
    source: Annotated[str | Path, choice_or_path("builtin", "none"), TEXT] = Field(
        default="builtin",
        description='Which pyxis to load. Write `"builtin"`, `"none"` or a path. The path may be '
        "a copy of the built-in one's folder, or NVIDIA's spank_pyxis.so or .deb",
    )
    conf: PyxisConf = Field(
        default_factory=PyxisConf,
        description="pyxis's arguments in plugstack.conf. In place of a boolean, you may write "
        '`0`, `1`, `"yes"` or `"no"`',
    )

    @property
    def python_copy(self) -> Path | None:
        return self.source if isinstance(self.source, Path) and self.source.is_dir() else None

    @field_validator("source")
    @classmethod
    def _is_build_or_copy(cls, source: str | Path) -> str | Path:
        if isinstance(source, Path) and not (
            (source.is_file() and source.suffix in (".so", ".deb"))
            or all((source / name).is_file() for name in ("__init__.py", "plugin.py"))
        ):
            raise ValueError(
                f"{source} is not a build of pyxis. "
                "Name spank_pyxis.so, a .deb, or a copy of the folder slxc/guest/pyxis"
            )
        return source


class Enroot(Table):
    source: BuiltinOrPath = Field(
        default="builtin",
        description='Which enroot to install. Write `"builtin"`, or the path of NVIDIA\'s build. '
        "That may be a .deb, a folder of them, or an installed tree",
    )
    version: str | None = Field(
        default=None,
        pattern=r"^[0-9]+\.[0-9]+\.[0-9]+$",
        description="A release of NVIDIA's enroot to download. Use this in place of `source`",
    )
    conf: EnrootConf = Field(
        default_factory=lambda: MappingProxyType({}),
        description="Settings to add to enroot.conf, or to replace there. `true` is written as "
        "`y`. `false` turns off a key that is a switch, and removes a key that is not",
    )

    @property
    def is_builtin(self) -> bool:
        return self.source == "builtin" and self.version is None

    @field_validator("source")
    @classmethod
    def _is_packages_or_tree(cls, source: str | Path) -> str | Path:
        if isinstance(source, Path) and not (
            source.suffix == ".deb"
            or any(source.glob("enroot*.deb"))
            or (source / "usr/bin/enroot").exists()
        ):
            raise ValueError(
                f"{source} is not a build of enroot. "
                "Name a .deb, a folder of them, or a tree that has usr/bin/enroot"
            )
        return source

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if self.version and isinstance(self.source, Path):
            raise Conflict("cannot stand beside source. Remove one of them", "enroot", "version")
        return self


class Registry(Table):
    aliases: tuple[DnsName, ...] | None = Field(
        default=None,
        description="The names of other registries that should lead to this one. By default an "
        "offline cluster has Docker Hub's name, and any other cluster has none",
    )
    logins: Logins = Field(
        default_factory=lambda: MappingProxyType({}),
        description="Login names, each with its password. If you give any, every pull needs a "
        "login",
    )


class Ready(Table):
    enabled: StrictBool = Field(default=True, description="Whether `up` runs the first job")
    options: tuple[Word, ...] = Field(
        default=(), description='Options for that job\'s srun, such as `"--partition=debug"`'
    )
