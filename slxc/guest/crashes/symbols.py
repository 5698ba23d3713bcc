"""Turns a process's addresses into functions, files and lines."""

import os
import re
import subprocess
from collections import defaultdict

_OF_THE_REPORT = re.compile(r"/crashes\.so$|/lib[a-z]+san\.so")
_FIXED_ADDRESSES = 2  # ELF's ET_EXEC


def backtrace(addresses: list[int], maps: str) -> list[str]:
    """A line for each frame, from the innermost."""
    mapped, starts = [], dict[str, int]()
    for start, end, path in re.findall(r"(?m)^(\w+)-(\w+) (?:\S+ +){4}(/.*)$", maps):
        mapped.append((int(start, 16), int(end, 16), path))
        starts.setdefault(path, int(start, 16))

    def file_at(address: int) -> str:
        return next((path for start, end, path in mapped if start <= address < end), "")

    by_file = defaultdict(list)
    frames = [each for each in addresses if not _OF_THE_REPORT.search(file_at(each))]
    for address in frames:
        by_file[file_at(address)].append(address)
    lines: dict[int, list[str]] = {}
    for path, own in by_file.items():
        lines |= _described(path, own, starts.get(path, 0))
    found = (line for address in frames for line in lines[address])
    return [f"#{number:<2} {line}" for number, line in enumerate(found)]


def _described(path: str, addresses: list[int], start: int) -> dict[int, list[str]]:
    """An address has several lines where functions were inlined."""
    if not os.path.isfile(path):  # it is in no file, or that has been replaced
        return {each: [f"{each - start:#x} in {path or 'no file'}"] for each in addresses}
    with open(path, "rb") as file:
        start = 0 if file.read(17)[16] == _FIXED_ADDRESSES else start
    said = _output("addr2line", "-afiCe", path, *(hex(each - start) for each in addresses))
    exported = re.findall(r"(?m)^(\w+) (\w+) [TWi] ([^@\n]+)", _output("nm", "-DS", path))
    found = {}
    for address, block in zip(addresses, re.split(r"(?m)^0x\w+\n", said)[1:], strict=False):
        places = re.findall(r"(?m)^(.*)\n(.*:[1-9]\d*)", block)
        offset = address - start
        names = (name for at, size, name in exported if 0 <= offset - int(at, 16) < int(size, 16))
        found[address] = [f"{name} at {os.path.normpath(place)}" for name, place in places] or [
            f"{next(names, hex(offset))} in {os.path.basename(path)}"
        ]
    return {each: found.get(each, [f"{each - start:#x} in {path}"]) for each in addresses}


def _output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
