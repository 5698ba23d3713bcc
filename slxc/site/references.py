"""The files that a script names. It is not run, so this errs on the side of one file too many."""

import glob
import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

_ABSOLUTE_PATH = r"(?<![)}\w.])/[\w./-]+"
_WORD = r"[\w.+*/-]+"
# Any other word without a dot or a slash is more likely a command than a file.
_READ_BY = (
    r"(?:(?:^|[\s;&|(])(?:\.|source|exec|cat|run-parts|(?:ba|da|z)?sh|python[\d.]*|perl|lua|-f|<)"
    rf"[ \t]+|\b(?:open|dofile|loadfile)\W{{1,3}})[\"']?({_WORD})"
)


def without_comments(content: bytes) -> str:
    return re.sub(r"(?m)^[ \t]*(#|--).*", "", content.decode("utf-8", "replace"))


def absolute_paths(text: str) -> list[str]:
    return sorted(set(map(posixpath.normpath, re.findall(_ABSOLUTE_PATH, text))))


def relative_paths(text: str, folder: Path) -> list[str]:
    """Those that exist, from `folder`. They may lead above it."""
    # A path that starts at the root goes, and one that starts at "$(dirname "$0")" stays.
    text = re.sub(r"(?<![)}\"'\w.*])/[\w./*-]+", " ", text)
    words = {each.strip("/") for each in re.findall(_WORD, re.sub(r"\$\w+/", "/", text))}
    files = {each for each in words if re.search(r"[./]", each) and re.search(r"\w", each)}
    files |= set(re.findall(_READ_BY, text, re.MULTILINE))
    files |= set(re.findall(r"[)}\"\w]/([\w.-]+)", text))
    files |= set(_modules(text))
    # As after `cd lib`, or with lib on Python's or Lua's path.
    entries = _entries(folder)
    below = [each for each in words if each.split("/")[0] in entries and _is_folder(folder, each)]
    found = set()
    for start in (".", *below):
        starts = {".", "..", *_entries(folder / start)}
        for name in files:
            if name.split("/")[0] in starts or (name.startswith("*.") and start == "."):
                found.update(glob.glob(posixpath.join(start, name), root_dir=folder))
    return sorted(each for each in map(posixpath.normpath, found) if each.strip("./"))


def _modules(text: str) -> Iterator[str]:
    for name in re.findall(r"\brequire\W{1,4}([\w./-]+)", text):
        yield from (name.replace(".", "/") + end for end in (".lua", "/init.lua"))
    imports = (
        r"(?m)(?:^|[;\"'])[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^()]*\)|[\w., ]+)"
    )
    for origin, listed in re.findall(imports, text):
        module = origin.lstrip(".")
        above = "../" * (len(origin) - len(module) - 1)
        for name in [module] if module else re.findall(r"[\w.]+", listed):
            if first := name.partition(".")[0]:
                yield from (above + first, f"{above}{first}.py")


def _entries(folder: Path) -> set[str]:
    try:
        return set(os.listdir(folder))
    except OSError:
        return set()


def _is_folder(folder: Path, name: str) -> bool:
    path = folder / name
    return ".." not in name and os.path.isdir(path) and not os.path.islink(path)
