"""The libraries that a plugin in Python needs. pip fetches them here, since a build is offline."""

import io
import re
import shutil
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

from slxc.archive import Entry, digest, pack, unpack
from slxc.cache import cached
from slxc.errors import SlxcError, excerpt
from slxc.progress import Progress
from slxc.sandbox.sources import sources_in

# They have to run on every node's Python and architecture.
_PURE = ("--only-binary=:all:", "--platform=any", "--implementation=py", "--abi=none")
_OLDEST_PYTHON = "3.11"


def has_requirements(folder: Path) -> bool:
    is_listed = (folder / "requirements.txt").is_file()
    return is_listed or bool(_dependencies_in(folder / "pyproject.toml"))


def requirements_of(folder: Path, target: str, progress: Progress) -> list[Entry]:
    """Those of its requirements.txt, or else of its pyproject.toml, as they will be at `target`."""
    if (file := folder / "requirements.txt").is_file():
        wanted = [f"--requirement={file.name}"]
    elif not (wanted := _dependencies_in(file := folder / "pyproject.toml")):
        return []

    def make(archive: Path) -> None:
        progress.step(f"Fetching the requirements of {folder.resolve().name}")
        options = [*_PURE, f"--python-version={_OLDEST_PYTHON}", "--no-compile", "--quiet"]
        (fetched := archive.with_name("fetched")).mkdir()
        pip = [sys.executable, "-m", "pip", "install", f"--target={fetched}", *options, *wanted]
        done = subprocess.run(pip, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode != 0:
            raise SlxcError(
                f"cannot fetch what {file} requires",
                details=excerpt(done.stderr.decode(errors="replace")),
                cure="Each requirement needs a wheel in pure Python.",
            )
        with pack(sources_in(fetched, "")) as packed, archive.open("wb") as output:
            shutil.copyfileobj(packed, output)

    # It may name other files of requirements, and wheels that lie beside it.
    inputs = [each for each in sources_in(folder, "") if each.path.endswith((".txt", ".whl"))]
    archive = cached(f"requirements-{digest(inputs, *wanted)}.tar", make, progress)
    files = unpack(io.BytesIO(archive.read_bytes()))
    return [replace(each, path=f"{target}{each.path}") for each in files]


def _dependencies_in(pyproject: Path) -> list[str]:
    if not pyproject.is_file():
        return []
    try:
        project = tomllib.loads(pyproject.read_text(encoding="utf-8-sig")).get("project", {})
        dependencies = [str(each) for each in project.get("dependencies", [])]
    except (ValueError, AttributeError, TypeError) as error:
        cure = "Mend its list of dependencies, or write a requirements.txt beside it."
        raise SlxcError(f"cannot read {pyproject}", details=str(error), cure=cure) from None
    # Nodes have slxc's own modules already.
    others = [each for each in dependencies if not re.match(r"slxc(?![\w.-])", each)]
    return ["--", *others] if others else []
