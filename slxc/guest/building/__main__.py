"""Builds the part that the arguments name, and writes its files to stdout as a tar archive."""

import argparse
import os
import sys
import tarfile
import tempfile
from pathlib import Path

from slxc.guest.building import native, parts
from slxc.guest.building.stage import Stage
from slxc.guest.spank.failures import describe


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("part", choices=["guest", "pyxis", "Python", "C", "Lua"])
    parser.add_argument("--libraries", type=Path, required=True, help="for SPANK plugins")
    parser.add_argument("--for-package", action="store_true", help="leave out what needs slxc")
    parser.add_argument("--upstream", type=Path, metavar="FOLDER", help="with NVIDIA's build")
    for flag in ("--enroot", "--with-epilog", "--optional"):
        parser.add_argument(flag, action="store_true")
    for option in ("--name", "--type", "--source", "--build", "--output"):
        parser.add_argument(option)
    return parser.parse_args()


def main() -> None:
    choices = parse()
    build = {
        "guest": parts.build_guest,
        "pyxis": parts.build_pyxis,
        "Python": parts.build_python_plugin,
        "C": native.build_c_plugin,
        "Lua": parts.build_lua_plugin,
    }[choices.part]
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
