"""[[plugins]]: the user's own, in Python, C or Lua."""

import re
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import Field, StrictBool, ValidationInfo, field_validator

from slxc.spec.tables import Table
from slxc.spec.values import LocalPath, PlugstackWord, Word

SLURM_KEYS = {"job_submit": "JobSubmitPlugins", "cli_filter": "CliFilterPlugins"}
NAME = r"[A-Za-z][A-Za-z0-9_-]*"
_LANGUAGES = {".py": "Python", ".c": "C", ".lua": "Lua"}


class Plugin(Table):
    """Each key is checked against those above it, so that an error names its own line."""

    source: LocalPath = Field(description="A `.py`, `.c` or `.lua` file, or a folder to build")
    type: Literal["spank", "job_submit", "cli_filter"] = Field(
        default="spank",
        validate_default=True,
        description="The kind of plugin. You write job_submit and cli_filter plugins in C or Lua",
    )
    args: tuple[PlugstackWord, ...] = Field(
        default=(), description="A SPANK plugin's arguments in plugstack.conf"
    )
    required: StrictBool = Field(
        default=True,
        description="`false` makes a SPANK plugin `optional`. Its failures are then shown, and "
        "the step goes on",
    )
    build: Word | None = Field(
        default=None,
        description="The shell command that builds the plugin. It runs in a copy of the source's "
        "folder. The default is `make`, or `cc` for a C file",
    )
    output: str | None = Field(
        default=None,
        validate_default=True,
        description="The library that the build produces. You must give it if `source` is a "
        "folder, or if you give `build`",
    )

    @property
    def language(self) -> str:
        return _language_of(self.source)

    @property
    def name(self) -> str:
        """In Slurm, which looks for job_submit/limits in job_submit_limits.so."""
        if self.language != "C":
            return "lua" if self.language == "Lua" else self.source.stem
        return Path(self.output or self.source).stem.removeprefix(f"{self.type}_")

    @field_validator("source")
    @classmethod
    def _is_known_source(cls, source: Path) -> Path:
        if not source.is_dir() and not (
            source.is_file() and source.suffix in _LANGUAGES and re.fullmatch(NAME, source.stem)
        ):
            raise ValueError(
                f"{source.name!r} is not a Python plugin, a C or Lua file, or a folder. "
                "Give a file whose name is letters, digits, - and _, such as hello.py"
            )
        return source

    @field_validator("type")
    @classmethod
    def _fits_the_language(cls, kind: str, info: ValidationInfo) -> str:
        language = _language_of(info.data.get("source"))
        if language == "Lua" and kind == "spank":
            raise ValueError('must be "job_submit" or "cli_filter" for a plugin in Lua')
        if language == "Python" and kind != "spank":
            raise ValueError(f"Python plugins are SPANK plugins. Write a {kind} one in Lua or C")
        return kind

    @field_validator("args", "required")
    @classmethod
    def _is_for_spank(cls, value: object, info: ValidationInfo) -> object:
        if info.data.get("type") in SLURM_KEYS and value not in ((), True):
            raise ValueError("belongs in plugstack.conf, which only has SPANK plugins. Remove it")
        return value

    @field_validator("build", "output")
    @classmethod
    def _is_for_c(cls, value: str | None, info: ValidationInfo) -> str | None:
        if value is not None and (language := _language_of(info.data.get("source"))) != "C":
            raise ValueError(f"has no use for a plugin in {language}. Remove it")
        return value

    @field_validator("output")
    @classmethod
    def _names_the_library(cls, output: str | None, info: ValidationInfo) -> str | None:
        source = info.data.get("source")
        if output is None:
            if source and (source.is_dir() or info.data.get("build")):
                raise ValueError('is missing. Name the library that the build leaves: "hello.so"')
            return None
        path = PurePosixPath(output)
        if path.is_absolute() or ".." in path.parts or not re.fullmatch(rf"{NAME}\.so", path.name):
            raise ValueError(
                f'{output!r} is not a library in the source\'s folder. Write one like "out/x.so"'
            )
        return str(path)


def _language_of(source: Path | None) -> str:
    return "C" if source is None or source.is_dir() else _LANGUAGES.get(source.suffix, "C")
