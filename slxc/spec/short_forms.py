"""Tells the JSON schema what a validator takes besides its field's type."""

from typing import Any

from pydantic import GetJsonSchemaHandler, GetPydanticSchema
from pydantic_core import CoreSchema


def short_form(form: dict[str, Any], **keywords: Any) -> GetPydanticSchema:
    """An annotation that offers `form` before the type's own schema, with `keywords` for both."""

    def either(schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return {"anyOf": [form, handler(schema)], **keywords}

    return GetPydanticSchema(get_pydantic_json_schema=either)
