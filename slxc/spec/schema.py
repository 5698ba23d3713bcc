"""The JSON schema of cluster.toml: the model's own, as TOML and its editors need it."""

from collections.abc import Iterator
from typing import Any

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core.core_schema import NullableSchema, WithDefaultSchema

from slxc.spec.model import ClusterSpec

Schema = dict[str, Any]


class _ForToml(GenerateJsonSchema):
    """TOML has no null, and a key needs no title besides its name."""

    def nullable_schema(self, schema: NullableSchema) -> Schema:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: WithDefaultSchema) -> Schema:
        if schema.get("default") is None:
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def json_schema() -> Schema:
    """It checks keys and types. Only slxc checks names, paths and keys that conflict."""
    schema = ClusterSpec.model_json_schema(schema_generator=_ForToml)
    tables = schema.pop("$defs")
    return {"$schema": "http://json-schema.org/draft-07/schema#", **_inlined(schema, tables)} | {
        "title": "cluster.toml",
        "description": "A Slurm cluster for slxc.",
    }


def _inlined(value: Any, tables: Schema) -> Any:
    """Draft 7, which editors read, ignores a key's description if it stands beside a $ref."""
    if isinstance(value, list):
        return [_inlined(each, tables) for each in value]
    if not isinstance(value, dict):
        return value
    if "$ref" in value:
        table = tables[value["$ref"].rpartition("/")[2]]
        value = {
            word: table[word] for word in table if word not in ("title", "description")
        } | value
    return {word: _inlined(each, tables) for word, each in value.items() if word != "$ref"}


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
