"""What tomllib does not tell about a text: where statements end, and whether it can be read."""

import re
from collections.abc import Iterator

MAX_DEPTH = 16
MAX_DIGITS = 100
# An open string runs to the end, so that no text is scanned twice.
_TOKEN = "|".join(
    [
        r'"""(?:\\[\s\S]|"{0,2}[^"\\]|"{1,2}(?=\\))*+"{0,5}',
        r"'''(?:'{0,2}[^'])*+'{0,5}",
        r'"(?:\\.|[^"\\\n])*+"?',
        r"'[^'\n]*'?",
        r"#.*",
        r"[\w-]+",
        r"[][{}.,=\n]",
    ]
)


def statement_ends(text: str) -> list[int]:
    """The numbers of the lines after which a valid text can be cut."""
    return [line for line, depth, token in _tokens(f"{text}\n") if token == "\n" and not depth]


def first_excess(text: str) -> tuple[int, str, str] | None:
    """The line, cause and cure of what would overflow the stack, or take Python minutes."""
    dots = 0
    for line, depth, token in _tokens(text):
        dots = 0 if token in ",=\n" else dots + (token == ".")
        if max(depth, dots) > MAX_DEPTH:
            cause = f"lists or tables are nested too deeply, and the limit is {MAX_DEPTH} levels"
            return line, cause, "Close or remove the extra ones."
        if len(token) > MAX_DIGITS and token.lstrip("-")[:1].isdigit():
            cause = f"a number is too large, and the limit is {MAX_DIGITS} digits"
            return line, cause, "Write a smaller one, or put it in quotes if it is text."
    return None


def _tokens(text: str) -> Iterator[tuple[int, int, str]]:
    """Each with its line, and the number of brackets that are then open."""
    line, depth = 1, 0
    for token in re.findall(_TOKEN, text):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        yield line, depth, token
        line += token.count("\n")
