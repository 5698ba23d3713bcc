"""[[plugins]]: the user's own, in Python, C or Lua."""

import re
import sys
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import Field, StrictBool, ValidationInfo, field_validator

from slxc.spec.tables import Table
from slxc.spec.values import LocalPath, PlugstackWord, Word

SLURM_KEYS = {"job_submit": "JobSubmitPlugins", "cli_filter": "CliFilterPlugins"}
NAME = r"[A-Za-z][A-Za-z0-9_-]*"
_LANGUAGES = {".py": "Python", ".c": "C", ".lua": "Lua"}
_NO_OUTPUT = 'is missing. Name the library that the build leaves: "hello.so"'


class Plugin(Table):
    """Each key is checked against those above it, so that an error names its own line."""

    source: LocalPath = Field(
        description="A `.py`, `.c` or `.lua` file. Or a folder with a Python package, with "
        "a Lua script and its modules, or with C to build"
    )
    type: Literal["spank", "job_submit", "cli_filter"] = Field(
        default="spank",
        validate_default=True,
        description="The kind of plugin. A SPANK plugin cannot be written in Lua",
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
        "folder of C, or if you give `build`",
    )
    sanitize: tuple[Literal["address", "undefined"], ...] = Field(
        default=(), description="The sanitizers with which a plugin in C is built"
    )
    coverage: StrictBool = Field(
        default=False,
        description="Builds a plugin in C for gcov. `pytest --slxc-gcov` sets it for you",
    )

    @property
    def language(self) -> str:
        return _language_of(self.source, self.type, self.output)

    @property
    def python_source(self) -> Path:
        """Its file, or the folder of its package. A link is followed, since nodes see it live."""
        return (_package_in(self.source) or self.source).resolve()

    @property
    def name(self) -> str:
        """In Slurm, which looks for job_submit/limits in job_submit_limits.so."""
        if (language := self.language) == "Python" and self.source.is_dir():
            return self.python_source.name
        if language != "C":
            return "lua" if language == "Lua" else self.source.stem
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
        if _language_of_file(info.data.get("source")) == "Lua" and kind == "spank":
            raise ValueError('must be "job_submit" or "cli_filter" for a plugin in Lua')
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
        if value is not None and (language := _language_of_file(info.data.get("source"))) != "C":
            raise ValueError(f"has no use for a plugin in {language}. Remove it")
        return value

    @field_validator("sanitize", "coverage")
    @classmethod
    def _is_for_a_build(cls, value: object, info: ValidationInfo) -> object:
        language = _language_of(*map(info.data.get, ("source", "type", "output")))
        if value and language != "C" and "output" in info.data:
            raise ValueError(f"has no use for a plugin in {language}. Remove it")
        return value

    @field_validator("output")
    @classmethod
    def _names_the_library(cls, output: str | None, info: ValidationInfo) -> str | None:
        source = info.data.get("source")
        if output is None:
            if source and info.data.get("build"):
                raise ValueError(_NO_OUTPUT)
            if source and source.is_dir() and "type" in info.data:
                _check_folder_without_output(source, info.data["type"])
            return None
        path = PurePosixPath(output)
        if path.is_absolute() or ".." in path.parts or not re.fullmatch(rf"{NAME}\.so", path.name):
            raise ValueError(
                f'{output!r} is not a library in the source\'s folder. Write one like "out/x.so"'
            )
        return str(path)


def _language_of(source: Path | None, kind: str | None, output: str | None) -> str:
    if source and source.is_dir() and not output:
        if (source / f"{kind}.lua").is_file():
            return "Lua"
        if _package_in(source):
            return "Python"
    return _language_of_file(source)


def _language_of_file(source: Path | None) -> str:
    return "C" if source is None or source.is_dir() else _LANGUAGES.get(source.suffix, "C")


def _package_in(folder: Path) -> Path | None:
    """The folder itself, or the one package of the project that it holds."""
    if (folder / "__init__.py").is_file():
        return folder
    starts = [*folder.glob("*/__init__.py"), *folder.glob("src/*/__init__.py")]
    packages = [each.parent for each in starts if not each.parent.name.startswith(("test", "."))]
    return packages[0] if len(packages) == 1 else None


def _check_folder_without_output(folder: Path, kind: str) -> None:
    if (language := _language_of(folder, kind, None)) == "C":
        if scripts := [each for each in SLURM_KEYS if (folder / f"{each}.lua").is_file()]:
            raise ValueError(f'is missing. For its {scripts[0]}.lua, write type = "{scripts[0]}"')
        raise ValueError(
            f"{_NO_OUTPUT}. A folder of Lua needs a job_submit.lua or cli_filter.lua, and one of "
            "Python a single package with an __init__.py"
        )
    if language == "Python":
        name = (_package_in(folder) or folder).resolve().name
        if not re.fullmatch(NAME, name) or name in {*sys.stdlib_module_names, "slxc"}:
            raise ValueError(
                f"is missing, and {name!r} cannot name a plugin's package in Python. Use "
                "letters, digits and _, and no name of Python's own modules"
            )
