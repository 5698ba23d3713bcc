"""usage: python scripts/list-public-names.py [COMMIT]

Prints each name that users may rely on, in this checkout or in a commit. After a release:

    python scripts/list-public-names.py COMMIT >tests/host/released-names.txt
"""

import io
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import griffe
import pytest
import typer

_MODULES = ("slxc", "slxc.testing", "slxc.guest.spank")
# Only slxc makes these, so their constructors are not public.
_HANDLES = ("Allocation", "BatchJob", "Cluster", "Fault", "Faults", "Node", "Spank")
_KINDS = griffe.ParameterKind


def python_names(tree: Path) -> Iterator[str]:
    """By the path under which users reach each, so that a class may move between modules."""
    package = griffe.load("slxc", search_paths=[tree], allow_inspection=False)
    for module in _MODULES:
        found = package.modules_collection[module]
        for name in found.exports:
            yield from _names_in(f"{module}.{name}", found[name])
    faults = next(each for each in _classes(package) if each.name == "Faults")
    yield from _names_in("slxc.Cluster.faults", faults)


def _classes(module: Any) -> Iterator[Any]:
    for each in module.members.values():
        if not each.is_alias:
            yield from _classes(each) if each.is_module else [each] * each.is_class


def _names_in(path: str, found: Any) -> Iterator[str]:
    yield path
    if found.is_function:
        yield from _arguments(path, found)
    elif found.is_class and found.name != "ClusterSpec":  # of which only the keys are public
        for name, member in found.all_members.items():
            if name == "__init__" and found.name not in _HANDLES:
                yield from _arguments(path, member)
            elif name == "__enter__" or not name.startswith("_"):
                yield from _names_in(f"{path}.{name}", member)


def _arguments(path: str, function: Any) -> Iterator[str]:
    """One line for each way to pass an argument, and one if it may be left out."""
    parameters = [each for each in function.parameters if each.name not in ("self", "cls")]
    for place, each in enumerate(parameters, 1):
        if each.kind in (_KINDS.var_positional, _KINDS.var_keyword):
            yield f"{path}({'*' if each.kind is _KINDS.var_positional else '**'})"
        elif not each.name.startswith("_"):
            if each.kind is not _KINDS.positional_only:
                yield f"{path}({each.name}=)"
            if each.kind is not _KINDS.keyword_only:
                yield f"{path}({each.name}) in place {place}"
            if not each.required:
                yield f"{path}({each.name}) is optional"


def commands_and_flags(path: str, command: Any) -> Iterator[str]:
    yield path
    yield from (f"{path} {word}" for word in command.context_settings.get("help_option_names", ()))
    for parameter in command.params:
        words = [*parameter.opts, *parameter.secondary_opts]
        yield from (f"{path} {word}" for word in words if word.startswith("-"))
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands_and_flags(f"{path} {name}", inner)


def pytest_names() -> Iterator[str]:
    """What pytest lists with the plugin and not without it."""
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    for kind, option, pattern in [
        ("option", "--help", r"(?m)^  (--[\w-]+)"),
        ("fixture", "--fixtures", r"(?m)^(\w+).* -- "),
        ("marker", "--markers", r"@pytest\.mark\.(\w+)"),
    ]:
        ours = set(re.findall(pattern, _pytest_says(option, "-p", "slxc.testing.plugin")))
        yield from (
            f"{kind} {each}" for each in ours - {*re.findall(pattern, _pytest_says(option))}
        )


def _pytest_says(*arguments: str) -> str:
    with redirect_stdout(io.StringIO()) as said:
        pytest.main([*arguments, "--color=no", "--assert=plain"])
    return said.getvalue()


def keys(schema: Any, models: Any, table: str = "") -> Iterator[str]:
    if "$ref" in schema:
        yield from keys(models[schema["$ref"].rpartition("/")[2]], models, table)
    forms = [each for word in ("anyOf", "oneOf", "allOf") for each in schema.get(word, ())]
    for form in filter(None, [*forms, schema.get("items")]):
        yield from keys(form, models, table)
    for name, value in schema.get("properties", {}).items():
        yield table + name
        yield from keys(value, models, f"{table}{name}.")


def names(tree: Path) -> Iterator[str]:
    sys.path.insert(0, str(tree))
    from slxc import ClusterSpec
    from slxc.cli.app import build_app

    schema, command = ClusterSpec.model_json_schema(), typer.main.get_command(build_app(""))
    yield from (f"python: {each}" for each in python_names(tree))
    yield from (f"command: {each}" for each in commands_and_flags("slxc", command))
    yield from (f"pytest: {each}" for each in pytest_names())
    yield from (f"cluster.toml: {each}" for each in keys(schema, schema["$defs"]))


def main() -> None:
    tree = Path(__file__).resolve().parents[1]
    with TemporaryDirectory() as folder:
        if commit := sys.argv[1:]:
            git = ["git", "-C", str(tree), "archive", *commit, "slxc", "templates", "images"]
            subprocess.run(["tar", "-xC", folder], input=subprocess.check_output(git), check=True)
            tree = Path(folder)
        os.chdir(folder)  # where pytest finds no tests and no settings
        print(*sorted(set(names(tree))), sep="\n")


if __name__ == "__main__":
    main()
