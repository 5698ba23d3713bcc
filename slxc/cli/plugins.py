"""Commands that start and finish a plugin."""

import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from slxc.backends import connect
from slxc.cli.options import BackendName, File
from slxc.cli.output import print_warnings, shown_progress
from slxc.errors import SlxcError, suggest
from slxc.render import example_plugin
from slxc.spec import ClusterSpec, Plugin, load_spec, parse_spec
from slxc.spec.plugins import NAME, SLURM_KEYS

app = Typer(help="Start a plugin, or package one.", no_args_is_help=True)

_FORMATS = ("deb", "rpm")
_MAX_NAME_LENGTH = 40
_TAKEN = {*sys.stdlib_module_names, "conftest"}
_SUFFIXES = {"c": ".c", "lua": ".lua", "python": ".py"}
_CLUSTER_FILE, _COMPILE_COMMANDS = Path("cluster.toml"), Path("compile_commands.json")


@app.command()
def new(
    name: Annotated[str, Argument(help="Of the plugin, its file and its option.")],
    language: Annotated[
        str | None,
        Option(metavar="c|lua|python", help="Default: python, or as NAME's suffix says."),
    ] = None,
    type: Annotated[str, Option(metavar="spank|job_submit|cli_filter")] = "spank",
) -> None:
    """Write a working plugin, its test, its cluster.toml and a workflow."""
    suffix = _suffix_for(name, language, type)
    _check_name(name := name.removesuffix(suffix), suffix)
    example = example_plugin(name, type, suffix)
    for path in filter(Path.exists, example.own):
        raise SlxcError(f"{path} exists", cure="Move it away, or choose another name.")
    further = {path: text for path, text in example.of_the_project.items() if not path.exists()}
    for path, text in (example.own | further).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    plugin, test = example.own
    print(f"Wrote {plugin} and {test}.", *(f"Wrote {each}." for each in further), sep="\n")
    if _CLUSTER_FILE in further:
        print(f"Run `pytest {test}`, or `slxc up`.")
    else:
        print(f"Run `pytest {test}`, or add this to cluster.toml:\n\n{example.table}", end="")
    if suffix == ".c" and not _COMPILE_COMMANDS.exists():
        try:
            new_plugin = Plugin.model_validate({"source": plugin.resolve(), "type": type})
            _write_compile_commands(load_spec().model_copy(update={"plugins": (new_plugin,)}))
        except SlxcError as error:
            cure = "Run `slxc plugin compile-commands` once that is mended."
            print_warnings([f"There is no {_COMPILE_COMMANDS} yet: {error.brief}. {cure}"])


@app.command()
def compile_commands(file: File = None, backend: BackendName = None) -> None:
    """Write compile_commands.json for the plugins in C, with the headers that nodes have."""
    spec = load_spec(file, backend=backend)
    if not any(each.language == "C" for each in spec.plugins):
        raise SlxcError("the cluster has no plugin in C", cure="List one under [[plugins]].")
    _write_compile_commands(spec)


@app.command()
def package(
    plugin: Annotated[
        str, Argument(help="pyxis, a plugin of cluster.toml, or a Python or C file.")
    ] = "pyxis",
    file: File = None,
    backend: BackendName = None,
    output: Annotated[Path, Option("--output", "-o", help="The folder to write to.")] = Path(
        "dist"
    ),
    version: Annotated[str | None, Option(help="The package's. Default: slxc's own.")] = None,
    format: Annotated[str, Option(metavar="deb|rpm", help="The kind of package.")] = "deb",
) -> None:
    """Write a package and a tarball, for a cluster with cluster.toml's Slurm and no slxc."""
    from slxc.sandbox import packaging

    if version is not None and not re.fullmatch(r"[0-9][A-Za-z0-9.+~]{0,39}", version):
        raise SlxcError(f"{version!r} is not a version", cure="Write one such as 1.2.0.")
    if format not in _FORMATS:
        raise SlxcError(f"there is no format {format!r}", cure=suggest(format, _FORMATS))
    spec = load_spec(file, backend=backend)
    chosen = _plugin_named(plugin, spec)
    with shown_progress() as progress:
        made = packaging.package(
            connect(spec.backend), spec, chosen, output, version, format, progress
        )
    print(*made, sep="\n")


def _plugin_named(text: str, spec: ClusterSpec) -> Plugin | None:
    path = Path(text).resolve()
    found = [each for each in spec.plugins if text == each.name or path == each.source.resolve()]
    if len(found) > 1:
        sources = " or ".join(os.path.relpath(each.source) for each in found)
        raise SlxcError(f"several plugins are named {text}", cure=f"Give a source: {sources}")
    if found:
        return found[0]
    if text == "pyxis":
        return None
    if not Path(text).exists():
        choices = ["pyxis", *dict.fromkeys(plugin.name for plugin in spec.plugins)]
        raise SlxcError(f"there is no plugin or file {text!r}", cure=suggest(text, choices))
    table = {"plugins": [{"source": text}], "pyxis": {"source": "none"}}
    return parse_spec(table, Path.cwd(), origin=f"{text} without an entry in [[plugins]]").plugins[
        0
    ]


def _suffix_for(name: str, language: str | None, kind: str) -> str:
    implied = next((each for each, suffix in _SUFFIXES.items() if name.endswith(suffix)), "python")
    if (language := (language or implied).lower()) not in _SUFFIXES:
        raise SlxcError(f"there is no language {language!r}", cure=suggest(language, _SUFFIXES))
    if kind not in (kinds := ("spank", *SLURM_KEYS)):
        raise SlxcError(f"there is no type {kind!r}", cure=suggest(kind, kinds))
    if (language, kind) == ("lua", "spank"):
        raise SlxcError(
            "Slurm takes no SPANK plugin in Lua",
            cure="Add --type job_submit or --type cli_filter, or choose c or python.",
        )
    return _SUFFIXES[language]


def _check_name(name: str, suffix: str) -> None:
    if not re.fullmatch(NAME, name) or len(name) > _MAX_NAME_LENGTH:
        raise SlxcError(
            f"{name!r} cannot name a plugin",
            cure=f"Use up to {_MAX_NAME_LENGTH} letters, digits, - and _, starting with a letter.",
        )
    # pytest would import the plugin in place of a module of that name.
    is_a_module = name in _TAKEN or name.startswith("test_") or find_spec(name)
    if name == "pyxis" or (suffix == ".py" and is_a_module):
        raise SlxcError(
            f"Python or slxc has another use for {name}{suffix}", cure="Choose another name."
        )


def _write_compile_commands(spec: ClusterSpec) -> None:
    from slxc.sandbox import compile_commands

    with shown_progress() as progress:
        text = compile_commands.compile_commands(connect(spec.backend), spec, progress)
    _COMPILE_COMMANDS.write_text(text, encoding="utf-8")
    print(f"Wrote {_COMPILE_COMMANDS}.")
