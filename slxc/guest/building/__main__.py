"""Builds the part that the arguments name, and writes its files to stdout as a tar archive."""

import argparse
import os
import sys
import tarfile
import tempfile
from importlib import import_module
from pathlib import Path

from slxc.guest.building.stage import Stage
from slxc.guest.spank.failures import describe

# Each with its module and function. Only one is imported, since a build runs at each save.
_PARTS = {
    "guest": ("guest", "build"),
    "pyxis": ("python", "build_pyxis"),
    "Python": ("python", "build"),
    "C": ("native", "build"),
    "Lua": ("lua", "build"),
}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("part", choices=_PARTS)
    parser.add_argument("--libraries", type=Path, required=True, help="for SPANK plugins")
    parser.add_argument("--for-package", action="store_true", help="leave out what needs slxc")
    parser.add_argument("--upstream", type=Path, metavar="FOLDER", help="with NVIDIA's build")
    parser.add_argument("--sanitize", action="append", default=[])
    for flag in ("--enroot", "--with-epilog", "--optional", "--coverage"):
        parser.add_argument(flag, action="store_true")
    for option in ("--name", "--type", "--source", "--build", "--output"):
        parser.add_argument(option)
    return parser.parse_args()


def main() -> None:
    choices = parse()
    module, function = _PARTS[choices.part]
    build = getattr(import_module(f"slxc.guest.building.{module}"), function)
    # A plugin may print as it is imported, and a build surely does.
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    with tempfile.TemporaryDirectory() as folder:
        try:
            build(Stage(Path(folder)), choices)
        except (Exception, SystemExit) as error:  # a plugin may exit as it is imported
            sys.exit(describe(error))
        with output, tarfile.open(fileobj=output, mode="w|") as archive:
            for path in sorted(Path(folder).rglob("*")):
                if not path.is_dir() or path.is_symlink():
                    archive.add(path, str(path.relative_to(folder)))


if __name__ == "__main__":
    main()
