"""Turns pydantic's findings into messages that name the line, the cause and the cure."""

import json
import tomllib
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from slxc.errors import suggest
from slxc.spec.basics import shortened
from slxc.spec.model import ClusterSpec
from slxc.spec.tables import Conflict
from slxc.spec.toml_text import statement_ends

Key = tuple[str | int, ...]

_MOST_FINDINGS = 10
_EXPECTED = {
    "int_type": "a whole number without quotes",
    "bool_type": "true or false, without quotes",
    "bool_parsing": "true or false",
    "string_type": "text in quotes",
    "model_type": "a table",
    "dict_type": "a table",
    "tuple_type": "a list",
}


def explain(error: ValidationError, text: str) -> Iterator[str]:
    """One line for each finding. `text` is the file, or empty when there was none."""
    for finding in error.errors()[:_MOST_FINDINGS]:
        cause = finding.get("ctx", {}).get("error")
        key = cause.key if isinstance(cause, Conflict) else finding["loc"]
        key = tuple(part for part in key if part != "[key]")
        line = _line_of(key, text) or _line_of(key[:-1], text)  # a missing key's table
        dotted = ".".join(part for part in key if isinstance(part, str))
        yield shortened(f"{f'line {line}: ' if line else ''}{dotted}: {_problem(finding, key)}")
    if (more := error.error_count() - _MOST_FINDINGS) > 0:
        yield f"and {more} more"


def _problem(finding: ErrorDetails, key: Key) -> str:
    kind, context = finding["type"], finding.get("ctx", {})
    given = json.dumps(finding["input"], default=str, ensure_ascii=False)
    if kind == "extra_forbidden":
        return f"unknown key. {_cure_for_unknown(key)}"
    if kind == "missing":
        return "is missing. Add it to this table."
    if kind == "value_error":
        return f"{context['error']}."
    if kind == "string_pattern_mismatch":
        example = ', such as "4.1.2"' if key[-1] == "version" else ""
        return f"{given} is not a valid value{example}."
    if kind == "literal_error":
        return f"must be {context['expected']}, not {given}.".replace("'", '"')
    if kind == "tuple_type" and len(key) == 1:
        return f"must be a list of tables. Head each with [[{key[0]}]], in double brackets."
    if kind in _EXPECTED:
        return f"must be {_EXPECTED[kind]}, not {given}."
    return f"{finding['msg'].replace('Input should', 'must')}, not {given}."


def _cure_for_unknown(key: Key) -> str:
    table: type[BaseModel] = ClusterSpec
    for part in key[:-1]:
        if isinstance(part, str):
            annotation: Any = table.model_fields[part].annotation
            table = get_args(annotation)[0] if get_args(annotation) else annotation
    if len(key) > 1 and key[-1] in {"format", "backend", "internet", "host", "env", "setup"}:
        return "Move it above the first [table]."
    if key[0] == "plugins" and key[-1] == "optional":
        return "Write required = false."
    return suggest(str(key[-1]), table.model_fields)


def _line_of(key: Key, text: str) -> int | None:
    """tomllib keeps no positions, so find the shortest start of the file that holds the key."""
    lines, ends = text.split("\n"), [0, *statement_ends(text)]

    def holds_key(count: int) -> bool:
        value: Any = tomllib.loads("\n".join(lines[:count]) + "\n")
        try:
            for part in key:
                value = value[part]
        except (LookupError, TypeError):
            return False
        return True

    index = bisect_left(ends, True, key=holds_key)
    if not 0 < index < len(ends):
        return None
    statement = range(ends[index - 1] + 1, ends[index] + 1)
    return next((each for each in statement if str(key[-1]) in lines[each - 1]), statement[0])
