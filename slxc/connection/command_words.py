"""The words that an engine is given, so that a command starts in a node as it was asked for."""

import re
from collections.abc import Mapping, Sequence

from slxc.errors import SlxcError
from slxc.layout import script_path

_RUN_AS = script_path("run-as")
# Engines take JSON, which cannot hold bytes that are not UTF-8.
_UNESCAPE = 'for word; do printf -v word %b "$word"; words+=("$word"); done; exec "${words[@]}"'


def login_words(
    command: Sequence[str], *, user: str, workdir: str | None, env: Mapping[str, str], plain: bool
) -> list[str]:
    if not command:
        raise SlxcError("the command is empty")
    for name in env:
        if not re.fullmatch(r"[^-=][^=]*", name):
            raise SlxcError(f"{name!r} cannot name an environment variable")
    variables = [f"{name}={value}" for name, value in env.items()]
    variables += ["SLXC_OWN=1"] * plain  # which spares it the faults of commands
    run_as = ["env", "SLXC_PLAIN=1", _RUN_AS] if plain else [_RUN_AS]
    words = [*run_as, user, str(workdir or ""), *variables, "--", *command]
    if any("\0" in word for word in words):
        raise SlxcError("a command and its environment cannot hold a NUL character")
    try:
        "".join(words).encode()
    except UnicodeEncodeError:
        return ["bash", "--norc", "-c", _UNESCAPE, "bash", *map(_escaped, words)]
    return words


def _escaped(word: str) -> str:
    try:
        raw = word.replace("\\", "\\\\").encode(errors="surrogateescape")
    except UnicodeEncodeError:
        raise SlxcError(
            f"{word!r} holds a surrogate that stands for no byte",
            cure="Pass text, or bytes as `os.fsdecode` gives them.",
        ) from None
    return raw.decode(errors="backslashreplace")
