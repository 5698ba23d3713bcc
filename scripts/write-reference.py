"""usage: python scripts/write-reference.py [FOLDER]

Writes cluster.schema.json and reference.md from the model, by default into docs/.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from slxc.spec.schema import Schema, json_schema, keys_of

_INTRODUCTION = """\
<!-- Written by scripts/write-reference.py. Each meaning is a field's description in slxc/spec. -->

# cluster.toml reference

Every key of [cluster.toml](cluster-toml.md). A path on the local machine is relative to the file.

[cluster.schema.json](cluster.schema.json) has the same for editors. Those that use Taplo complete
and check keys once the file starts with `#:schema PATH/cluster.schema.json`. Only slxc checks
names, paths and keys that conflict.
"""
_PAGES = {
    "slurm": "cluster-toml.md#slurmconf",
    "nodes": "gpus.md",
    "pyxis": "pyxis.md#plugstack-arguments",
    "enroot": "enroot.md#settings",
    "registry": "images.md#the-clusters-registry",
    "services": "services.md",
    "plugins": "plugins.md",
    "files": "cluster-toml.md#a-sites-own-files",
    "host": "launchers.md#what-host-does",
    **dict.fromkeys(["controller", "partitions", "users", "mounts", "setup"], "own-cluster.md"),
}
_HEADING = "| Key | Type | Default | Meaning |\n|---|---|---|---|"
_WORDS = {"string": "text", "object": "table", "array": "list"}


def types_of(schema: Schema) -> list[str]:
    if "anyOf" in schema:
        return [word for each in schema["anyOf"] for word in types_of(each)]
    if "enum" in schema or "const" in schema:
        return [f"`{json.dumps(each)}`" for each in schema.get("enum") or [schema["const"]]]
    if schema["type"] == "array":
        items = [each if each == "text" else f"{each}s" for each in types_of(schema["items"])]
        return [f"list of {' or '.join(items)}"]
    kinds: list[str] = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    return [_WORDS.get(each, each) for each in kinds]


def type_of(schema: Schema) -> str:
    *others, last = types_of(schema)
    return f"{', '.join(others)} or {last}" if others else last


def row(key: str, schema: Schema, is_required: bool) -> str:
    default = f"`{json.dumps(schema['default'])}`" if "default" in schema else ""
    cells = [f"`{key}`", type_of(schema), "required" if is_required else default]
    return f"| {' | '.join(cells)} | {schema['description']} |"


def lines(schema: Schema) -> Iterator[str]:
    tables = {name: table for name, table in schema["properties"].items() if any(keys_of(table))}
    yield from (_INTRODUCTION, _HEADING)
    yield from (row(*each) for each in keys_of(schema) if each[0].split(".")[0] not in tables)
    for name, table in tables.items():
        is_list = "list of" in type_of(table)
        yield f"\n## `[[{name}]]`\n" if is_list else f"\n## `[{name}]`\n"
        page = (
            f" See also [{_PAGES[name].partition('#')[0]}]({_PAGES[name]})."
            if name in _PAGES
            else ""
        )
        yield from (f"{table['description']}.{page}\n", _HEADING)
        yield from (row(*each) for each in keys_of(table))


def main() -> None:
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "docs"
    schema = json_schema()
    (folder / "cluster.schema.json").write_text(json.dumps(schema, indent=2) + "\n", "utf-8")
    (folder / "reference.md").write_text("\n".join(lines(schema)) + "\n", "utf-8")


if __name__ == "__main__":
    main()
