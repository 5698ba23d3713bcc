"""enroot's dialect of fstab."""

import os

from slxc.guest.enroot import EnrootError, linux

BEFORE_HOOKS, AFTER_HOOKS = -1, 0

_PAIRS = {
    ("ro", "rw"): linux.MS_RDONLY,
    ("nosuid", "suid"): linux.MS_NOSUID,
    ("nodev", "dev"): linux.MS_NODEV,
    ("noexec", "exec"): linux.MS_NOEXEC,
    ("sync", "async"): 0x10,
    ("mand", "nomand"): 0x40,
    ("noatime", "atime"): linux.MS_NOATIME,
    ("nodiratime", "diratime"): linux.MS_NODIRATIME,
    ("relatime", "norelatime"): linux.MS_RELATIME,
    ("iversion", "noiversion"): 0x800000,
    ("strictatime", "nostrictatime"): linux.MS_STRICTATIME,
    ("lazytime", "nolazytime"): 0x2000000,
}
_SETS = {on: flag for (on, _), flag in _PAIRS.items()} | {
    "dirsync": 0x80,
    "remount": linux.MS_REMOUNT,
    "bind": linux.MS_BIND,
    "rbind": linux.MS_BIND | linux.MS_REC,
    "x-move": linux.MS_MOVE,
}
_CLEARS = {off: flag for (_, off), flag in _PAIRS.items()}
_PROPAGATION = {
    prefix + word: flag | recursion
    for word, flag in [
        ("private", linux.MS_PRIVATE),
        ("slave", linux.MS_SLAVE),
        ("shared", linux.MS_SHARED),
        ("unbindable", linux.MS_UNBINDABLE),
    ]
    for prefix, recursion in [("", 0), ("r", linux.MS_REC)]
}
_OTHERS = {"x-create=dir", "x-create=file", "x-create=auto", "x-detach", "nofail", "silent", "loud"}
_IGNORED = {"", "defaults"} | {
    prefix + word for word in ("auto", "user", "users", "owner", "group") for prefix in ("", "no")
}
_KNOWN = {*_SETS, *_CLEARS, *_PROPAGATION, *_OTHERS, *_IGNORED}
_ESCAPES = {"\\": r"\134", " ": r"\040", "\t": r"\011", "\n": r"\012"}


class Mount:
    def __init__(
        self, source: str, target: str, type: str, options: str, stage: int = AFTER_HOOKS
    ) -> None:
        for field in (source, target, type, options):
            if "\0" in field:  # mount(2) would see only what comes before it
                raise EnrootError(
                    f"enroot-mount: {field[:200]!a} holds a NUL byte. "
                    "Remove it, or save the fstab file as UTF-8"
                )
        self.source, self.target, self.type, self.stage = source, target, type, stage
        self.options = options.split(",")
        self.data = ",".join(word for word in self.options if word not in _KNOWN)
        self.propagation = [_PROPAGATION[word] for word in self.options if word in _PROPAGATION]
        self.flags = 0
        for word in self.options:
            self.flags = (self.flags | _SETS.get(word, 0)) & ~_CLEARS.get(word, 0)


def parse(text: str) -> list[Mount]:
    lines = (line.replace("\t", " ").strip(" \r\ufeff").split(" ") for line in text.split("\n"))
    return [
        from_fields([unescape(field) for field in fields if field])
        for fields in lines
        if fields[0] and not fields[0].startswith("#")
    ]


def from_fields(fields: list[str]) -> Mount:
    """SOURCE TARGET TYPE OPTIONS FREQ PASS, or one of the short forms."""
    source, *rest = fields
    type = "tmpfs" if source == "tmpfs" else "none"
    if len(rest) in (1, 2) and ("," in rest[-1] or rest[-1] in _KNOWN):
        return Mount(source, rest[0] if len(rest) == 2 else source, type, rest[-1])
    if len(rest) < 2:
        options = "" if type == "tmpfs" else "rbind,x-create=auto"
        return Mount(source, rest[0] if rest else source, type, options)
    target, type, options, frequency, stage = [*rest, "", "", ""][:5]
    return Mount(source, target, type, options, _number(stage) or _number(frequency))


def escape(field: str) -> str:
    return "".join(_ESCAPES.get(character, character) for character in field)


def unescape(field: str) -> str:
    parts, position = [], 0
    while (start := field.find("\\", position)) >= 0:
        digits = field[start + 1 : start + 4]
        if len(digits) == 3 and set(digits) <= set("01234567") and digits < "400":
            character, length = os.fsdecode(bytes([int(digits, 8)])), 4
        else:
            character, length = "\\", 2 if digits.startswith("\\") else 1
        parts += [field[position:start], character]
        position = start + length
    return "".join(parts) + field[position:]


def _number(text: str) -> int:
    """Only 0 and -1 have a meaning, so the first digits of a long one are enough."""
    digits = text.removeprefix("-")
    if not (digits.isascii() and digits.isdecimal()):
        return 0
    return int(digits.lstrip("0")[:9] or 0) * (1 if digits == text else -1)
