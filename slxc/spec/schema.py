"""The JSON schema of cluster.toml: the model's own, with the forms that only a file has."""

from collections.abc import Iterator
from typing import Any

from slxc.spec.meanings import MEANINGS
from slxc.spec.model import ClusterSpec
from slxc.spec.nodes import MAX_GPUS

Schema = dict[str, Any]

_TEXT = {"type": "string"}
_SWITCHED_TABLES = ("host", "services.accounting", "services.htcondor")
# What a validator turns into the model's form.
_SHORT_FORMS: dict[str, Schema] = {
    **{key: {"type": "boolean"} for key in _SWITCHED_TABLES},
    "nodes.gpus": {"type": "integer", "minimum": 0, "maximum": MAX_GPUS},
    "nodes.hosts": _TEXT,
}
# pydantic cannot see what a plain validator takes.
_OPAQUE: dict[str, Schema] = {
    "pyxis.source": _TEXT,
    "enroot.source": _TEXT,
    "services.htcondor.wrapper.source": _TEXT,
    "nodes.host_gpus": {
        "type": "array",
        "items": {"type": ["integer", "string"], "minimum": 0, "pattern": "^GPU-"},
    },
}
# As a file would write them, where the model has another form.
_DEFAULTS = {
    **dict.fromkeys(_SWITCHED_TABLES, False),
    "nodes.gpus": 0,
    "nodes.memory": "2G",
    "nodes.gpus.memory": "40G",
    "nodes.hosts": "local",
}
# pydantic's lax bool, which takes "yes" and 0 as plugstack.conf does.
_SWITCH = {"type": ["boolean", "integer", "string"], "minimum": 0, "maximum": 1}


def json_schema() -> Schema:
    """It checks keys and types. Only slxc checks names, paths and keys that conflict."""
    models = ClusterSpec.model_json_schema()
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "cluster.toml",
        "description": "A Slurm cluster for slxc.",
        **_in_toml(models, "", models["$defs"]),
    }


def keys_of(schema: Schema, table: str = "") -> Iterator[tuple[str, Schema, bool]]:
    """Each dotted key, with its schema and whether its table requires it."""
    form: Schema = next(
        (each for each in _forms(schema) if "properties" in each), {"properties": {}}
    )
    for name, value in form["properties"].items():
        yield table + name, value, name in form.get("required", ())
        yield from keys_of(value, f"{table}{name}.")


def _forms(schema: Schema) -> Iterator[Schema]:
    yield schema
    for inner in [*schema.get("anyOf", ()), *filter(None, [schema.get("items")])]:
        yield from _forms(inner)


def _in_toml(schema: Schema, key: str, models: Schema) -> Schema:
    """With no references, since a meaning belongs to a key, and no null, which TOML lacks."""
    if "$ref" in schema:
        return _in_toml(models[schema["$ref"].rpartition("/")[2]], key, models)
    if forms := schema.get("anyOf") or schema.get("allOf"):
        kept = [_in_toml(each, key, models) for each in forms if each != {"type": "null"}]
        return kept[0] if len(kept) == 1 else {"anyOf": kept}
    dropped = ("$defs", "title", "description", "default", "format")
    found = {word: value for word, value in schema.items() if word not in dropped}
    if "items" in found:
        found["items"] = _in_toml(found["items"], key, models)
    if "properties" in found:
        found["properties"] = {
            name: _key(value, f"{key}.{name}".lstrip("."), models)
            for name, value in found["properties"].items()
        }
    return found


def _key(schema: Schema, key: str, models: Schema) -> Schema:
    found = _OPAQUE.get(key) or _in_toml(schema, key, models)
    if key in _SHORT_FORMS:
        found = {"anyOf": [_SHORT_FORMS[key], found]}
    elif key == "setup":
        one = [_TEXT, found["items"]]
        found = {"anyOf": [*one, {"type": "array", "items": {"anyOf": one}}]}
    elif key.startswith("pyxis.conf.") and found["type"] == "boolean":
        found = _SWITCH
    default = _DEFAULTS.get(key, schema.get("default"))
    stated = {} if default is None else {"default": default}
    return {"description": MEANINGS.get(key, ""), **found, **stated}
