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
from slxc.cli.output import shown_progress
from slxc.errors import SlxcError, suggest
from slxc.render import example_plugin_files
from slxc.spec import ClusterSpec, Plugin, load_spec, parse_spec
from slxc.spec.plugins import NAME

app = Typer(help="Start a plugin, or package one.", no_args_is_help=True)

_FORMATS = ("deb", "rpm")
_MAX_NAME_LENGTH = 40
_TAKEN = {*sys.stdlib_module_names, "conftest", "pyxis"}


@app.command()
def new(name: Annotated[str, Argument(help="Of the plugin, its file and its option.")]) -> None:
    """Write a working SPANK plugin, NAME.py, and its test."""
    name = name.removesuffix(".py")
    if not re.fullmatch(NAME, name) or len(name) > _MAX_NAME_LENGTH:
        raise SlxcError(
            f"{name!r} cannot name a plugin",
            cure=f"Use up to {_MAX_NAME_LENGTH} letters, digits, - and _, starting with a letter.",
        )
    # pytest would import the plugin in place of a module of that name.
    if name in _TAKEN or name.startswith("test_") or find_spec(name):
        raise SlxcError(
            f"Python or slxc has another use for {name}.py", cure="Choose another name."
        )
    files = example_plugin_files(name)
    for path in filter(Path.exists, files):
        raise SlxcError(f"{path} exists", cure="Move it away, or choose another name.")
    for path, text in files.items():
        path.write_text(text, encoding="utf-8")
    plugin, test = files
    print(
        f"Wrote {plugin} and {test}. Run `pytest {test}`, or add this to cluster.toml:\n\n"
        f'[[plugins]]\nsource = "{plugin}"'
    )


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
