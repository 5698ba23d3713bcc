"""Runs mmdebstrap on a recipe."""

import os
import shlex
import signal
import subprocess
import tempfile
from collections import deque
from functools import partial
from pathlib import Path
from typing import IO

from slxc.archive import Entry, pack
from slxc.cache import cached
from slxc.errors import SlxcError
from slxc.imaging.host import DISK_FULL_CURE, check_host
from slxc.imaging.recipe import COMMON_OPTIONS, SQUASHFS_OPTIONS, Recipe
from slxc.progress import Progress


def build(recipe: Recipe, progress: Progress) -> Path:
    """The recipe's image file, built now unless it is in the cache."""
    return cached(recipe.file_name, partial(_bootstrap, recipe, progress), progress)


def _bootstrap(recipe: Recipe, progress: Progress, output: Path) -> None:
    check_host(recipe, [output.parent, Path(tempfile.gettempdir())])
    included = [Entry(path, build(other, progress)) for path, other in recipe.include]
    progress.step(f"Building the {recipe.name} image from Debian {recipe.suite} (first use only)")

    with pack(recipe.added_files() + included) as files:
        (output.parent / "added.tar").write_bytes(files.read())
    # Hooks may run under another uid and not be able to read our files, so each is handed over.
    script = (recipe.folder / "customize.sh").read_text(encoding="utf-8")
    command = [
        "mmdebstrap",
        "--verbose",
        *COMMON_OPTIONS,
        *(f"--include={package}" for package in recipe.packages),
        "--customize-hook=tar-in added.tar /",
        f'--customize-hook=sh -euc {shlex.quote(script)} customize.sh "$1"',
        recipe.suite,
        "root.tar",
    ]
    _run(command, output.parent, progress)
    if recipe.format == "squashfs":
        convert = ["tar2sqfs", "--quiet", *SQUASHFS_OPTIONS, output.name]
        with (output.parent / "root.tar").open("rb") as tar:
            _run(convert, output.parent, progress, tar)
    else:
        (output.parent / "root.tar").rename(output)


def _run(
    command: list[str], folder: Path, progress: Progress, stdin: IO[bytes] | None = None
) -> None:
    last_lines: deque[str] = deque(maxlen=15)
    with subprocess.Popen(
        command,
        cwd=folder,
        stdin=stdin or subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        process_group=0,
    ) as process:
        assert process.stdout
        try:
            for line in process.stdout:
                last_lines.append(line)
                progress.detail(line.strip())
        except BaseException:
            # As on Ctrl-C, mmdebstrap then removes its temporary tree.
            os.killpg(process.pid, signal.SIGINT)
            process.communicate()
            raise
    if process.returncode != 0:
        last_words = "".join(last_lines)
        raise SlxcError(
            f"{command[0]} could not build the image",
            details=last_words,
            cure=DISK_FULL_CURE
            if "No space left" in last_words
            else "Check that this host can reach a Debian mirror; set http_proxy if it needs one.",
        )
