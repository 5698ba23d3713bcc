"""Keeps secrets off a page that is made to be passed on."""

import re
from collections.abc import Mapping
from typing import Any

import tomlkit

HIDDEN = "(hidden)"
_SECRET_WORD = r"(?:pass|secret|token|credential|(?:_|api|access|private)key)"
_SECRET_NAME = re.compile(_SECRET_WORD, re.IGNORECASE)
_SECRET_VALUE = re.compile(
    rf"""(?P<before>{_SECRET_WORD}\w{{0,40}}[ \t]*=[ \t]*|--password[ ]|\bBearer[ ])
            (?:"[^"\n]*"|'[^'\n]*'|\S+)
        | (?P<scheme>://)[^\s/:]*:[^\s/]*(?=@)
        | \beyJ[\w-]+\.[\w-]+\.[\w-]+""",
    re.IGNORECASE | re.VERBOSE,
)
# Anything shorter turns up in a log by chance.
_SHORTEST = 4


class Redactor:
    """Hides what looks like a secret in any text, and those of the settings wherever they recur."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._known: set[str] = set()
        toml = tomlkit.dumps(self._without_secrets(settings, ()))
        known = sorted((each for each in self._known if len(each) >= _SHORTEST), key=len)
        either = "|".join(map(re.escape, reversed(known))) or "(?!)"
        self._recurring = re.compile(rf"(?<![^\W_])(?:{either})(?![^\W_])")
        self.cluster_toml = self._recurring.sub(HIDDEN, toml)

    def __call__(self, text: str) -> str:
        return _hide_by_form(self._recurring.sub(HIDDEN, text))

    def _without_secrets(self, value: Any, key: tuple[str, ...]) -> Any:
        if isinstance(value, Mapping):
            return {name: self._without_secrets(value[name], (*key, name)) for name in value}
        if isinstance(value, list):
            return [self._without_secrets(each, key) for each in value]
        if isinstance(value, bool):
            return value
        if key[:2] == ("registry", "logins") or _SECRET_NAME.search(key[-1]):
            self._known.add(str(value))
            return HIDDEN
        # A variable's name need not tell what it holds.
        if key[0] == "env":
            return HIDDEN
        return _hide_by_form(value) if isinstance(value, str) else value


def _hide_by_form(text: str) -> str:
    return _SECRET_VALUE.sub(
        lambda found: (found["before"] or found["scheme"] or "") + HIDDEN, text
    )
