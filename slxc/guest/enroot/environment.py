"""The NAME=VALUE lines from which a container's environment is made."""

import os


def substitute(text: str, environ: dict[str, str]) -> str:
    """Replace each ${NAME}, and no other form."""
    result, *pieces = text.split("${")
    for piece in pieces:
        name, brace, rest = piece.partition("}")
        result += environ.get(name, "") + rest if brace and is_name(name) else "${" + piece
    return result


def parse(text: str) -> list[tuple[str, str]]:
    """The valid lines, duplicates included, with one layer of quotes removed."""
    pairs = []
    for line in text.split("\n"):
        entry = line.lstrip(" \t").removesuffix("\r").partition("\0")[0]  # as execve would cut it
        name, equals, value = entry.partition("=")
        if equals and is_name(name) and not name.startswith("ENROOT_"):
            is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
            pairs.append((name, value[1:-1] if is_quoted else value))
    return pairs


def lines(pairs: list[tuple[str, str]]) -> str:
    """The format has no multi-line values, and the rest of one must not become a variable."""
    return "".join(f"{name}={value}".partition("\n")[0] + "\n" for name, value in pairs)


def of_process(pid: int) -> dict[str, str]:
    with open(f"/proc/{pid}/environ", "rb") as file:
        entries = (os.fsdecode(entry).partition("=") for entry in file.read().split(b"\0"))
    return {name: value for name, equals, value in entries if name and equals}


def is_name(text: str) -> bool:
    return text.isidentifier() and text.isascii()
