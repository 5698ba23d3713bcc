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

# Keys of cluster.toml

This page lists every key of [cluster.toml](cluster-toml.md). Paths on the local machine are
relative to that file.

[cluster.schema.json](cluster.schema.json) describes the same keys for editors. An editor that uses
Taplo completes and checks them if your file starts with `#:schema PATH/cluster.schema.json`. The
schema does not check names, paths or keys that conflict. slxc checks those when it reads the file.

## Top-level keys

Write these above the first table.
"""
_PAGES = {
    "slurm": "[cluster.toml](cluster-toml.md#slurmconf)",
    "nodes": "[Give nodes GPUs](gpus.md)",
    "pyxis": "[pyxis](pyxis.md#plugstack-arguments)",
    "enroot": "[The built-in enroot](enroot.md#settings)",
    "registry": "[Images](images.md)",
    "services": "[Turn on services](services.md)",
    "plugins": "[Load your plugins](plugins.md)",
    "files": "[cluster.toml](cluster-toml.md#a-sites-own-files)",
    "host": "[Test a launcher](launchers.md#what-host-does)",
    **dict.fromkeys(
        ["controller", "partitions", "users", "mounts", "setup"],
        "[Describe your own cluster](own-cluster.md)",
    ),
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
    return f"| {' | '.join(cells)} | {schema['description']}. |"


def lines(schema: Schema) -> Iterator[str]:
    tables = {name: table for name, table in schema["properties"].items() if any(keys_of(table))}
    yield from (_INTRODUCTION, _HEADING)
    yield from (row(*each) for each in keys_of(schema) if each[0].split(".")[0] not in tables)
    for name, table in tables.items():
        is_list = "list of" in type_of(table)
        yield f"\n## `[[{name}]]`\n" if is_list else f"\n## `[{name}]`\n"
        page = f" See also {_PAGES[name]}." if name in _PAGES else ""
        yield from (f"{table['description']}.{page}\n", _HEADING)
        yield from (row(*each) for each in keys_of(table))


def main() -> None:
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "docs"
    schema = json_schema()
    (folder / "cluster.schema.json").write_text(json.dumps(schema, indent=2) + "\n", "utf-8")
    (folder / "reference.md").write_text("\n".join(lines(schema)) + "\n", "utf-8")


if __name__ == "__main__":
    main()
