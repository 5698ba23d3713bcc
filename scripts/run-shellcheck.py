"""usage: python scripts/run-shellcheck.py

Checks each shell script of the set-up and of the nodes, known by its suffix or its first line.
"""

import re
import subprocess
import sys
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[1]
_FOLDERS = (".ci", "images", "scripts", "slxc", "templates/runit")


def is_shell(file: Path) -> bool:
    return file.suffix == ".sh" or bool(
        re.match(rb"(#!|# shellcheck shell=).*\b(ba|da)?sh\b", file.read_bytes())
    )


def main() -> None:
    # Not `git ls-files`, so that it also sees a new file, and works in a copy with no history.
    files = sorted(each for folder in _FOLDERS for each in (_ROOT / folder).rglob("*"))
    scripts = [each.relative_to(_ROOT) for each in files if each.is_file() and is_shell(each)]
    program = Path(sys.executable).with_name("shellcheck")
    options = ["--external-sources", "--source-path=SCRIPTDIR"]
    sys.exit(subprocess.run([program, *options, *scripts], cwd=_ROOT).returncode)


if __name__ == "__main__":
    main()
