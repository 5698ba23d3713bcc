"""enroot's dialect of fstab."""

from slxc.guest.enroot import linux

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
        self.source, self.target, self.type, self.stage = source, target, type, stage
        self.options = options.split(",")
        self.data = ",".join(word for word in self.options if word not in _KNOWN)
        self.propagation = [_PROPAGATION[word] for word in self.options if word in _PROPAGATION]
        self.flags = 0
        for word in self.options:
            self.flags = (self.flags | _SETS.get(word, 0)) & ~_CLEARS.get(word, 0)


def parse(text: str) -> list[Mount]:
    lines = (line.replace("\t", " ").strip(" \r").split(" ") for line in text.split("\n"))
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
    text = ""
    while (start := field.find("\\")) >= 0:
        digits = field[start + 1 : start + 4]
        if len(digits) == 3 and set(digits) <= set("01234567") and digits < "200":
            character, length = chr(int(digits, 8)), 4
        else:
            character, length = "\\", 2 if digits.startswith("\\") else 1
        text, field = text + field[:start] + character, field[start + length :]
    return text + field


def _number(text: str) -> int:
    return int(text) if text.removeprefix("-").isdecimal() else 0
