"""A bundle is an image that runs by itself, on a host that has Python and no enroot.

Its file is a #! line, then the image as a compressed tar archive, and then a zip archive with this
runtime, which Python finds at the end. cli/bundled.py is what runs.
"""

import hashlib
import io
import os
import shutil
import zipfile
from pathlib import Path

from slxc.guest.enroot import VERSION, EnrootError, programs, squashfs
from slxc.guest.enroot.settings import CONFIG_FILE, Settings
from slxc.guest.enroot.workspace import Workspace, sweep

FIRST_LINE = b"#!/usr/bin/env -S python3 -IS\n"
OWN_FOLDER = ".enroot"
"""In the image. It holds the configuration, and the programs that hooks call."""
_GUEST = Path(__file__).parents[1]
_RUNTIME = ("__init__.py", "tracing.py", "enroot/**/*.py", "gpu/*.py")
_CONFIGURATION = ("environ.d", "mounts.d", "hooks.d")
_MAIN = """\
import sys

if sys.version_info < (3, 11):
    sys.exit("[ERROR] This bundle needs Python 3.11 or later as python3")
from slxc.guest.enroot.cli.bundled import main

sys.exit(main({facts!r}))
"""
_HELPER = '#!/bin/sh\nENROOT_BUNDLE_HELPER={name} exec python3 -IS "$ENROOT_BUNDLE" "$@"\n'


def make_bundle(
    image: squashfs.ImageFile, output: str, settings: Settings, *, description: str, target: str
) -> None:
    """The settings BUNDLE_ALL, BUNDLE_CHECKSUM and FORCE_OVERRIDE choose the rest."""
    overwrite, environ = bool(settings["FORCE_OVERRIDE"]), settings.environ
    output = squashfs.check_output(output, overwrite=overwrite)
    sweep(os.path.dirname(output), environ)
    with Workspace(output, environ) as workspace:
        root, archive = workspace.scratch("root"), workspace.scratch("archive")
        image.unpack(root, settings)
        programs.delete_tree(f"{root}/{OWN_FOLDER}", environ)
        _add_configuration(Path(root, OWN_FOLDER), settings)
        programs.run(["tar", "-cf", archive, "-Igzip -1", "-C", root, "."], environ)
        kibibytes = programs.run(["du", "-sk", root], environ).split()[0]
        facts = {
            "Checksum": _checksum(archive) if settings["BUNDLE_CHECKSUM"] else "none",
            "Compression": "gzip",
            "Description": description or "none",
            "Runtime version": VERSION,
            "Target directory": target or Path(output).name.removesuffix(".run"),
            "Uncompressed size": f"{kibibytes} KB",
            "Compressed size": str(os.path.getsize(archive)),
        }
        _write(workspace.path, archive, facts)
        workspace.publish(replace=overwrite)


def _add_configuration(folder: Path, settings: Settings) -> None:
    sources = {
        f"etc/enroot/{each}": f"{settings['SYSCONF_PATH']}/{each}" for each in _CONFIGURATION
    }
    sources["lib"] = settings["LIBRARY_PATH"]
    if settings["BUNDLE_ALL"]:  # but never the user's .credentials
        sources |= {
            f"etc/user/{each}": f"{settings['CONFIG_PATH']}/{each}" for each in _CONFIGURATION
        }
        sources |= {f"etc/enroot/enroot.conf{end}": CONFIG_FILE + end for end in ("", ".d")}
    for name, source in sources.items():
        if os.path.exists(source):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            try:
                programs.run(["cp", "-rLT", source, str(folder / name)], settings.environ)
            except EnrootError as error:
                raise EnrootError(f"{error}\nA bundle includes {source}, so mend that.") from None
    (folder / "bin").mkdir(parents=True)
    for name in ("enroot-mount", "enroot-hook"):
        (folder / "bin" / name).write_text(_HELPER.format(name=name), encoding="utf-8")
        (folder / "bin" / name).chmod(0o755)


def _checksum(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _write(path: str, archive: str, facts: dict[str, str]) -> None:
    with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o777), "r+b") as bundle:
        bundle.write(FIRST_LINE)
        with open(archive, "rb") as content:
            shutil.copyfileobj(content, bundle)
        # Apart, since Python before 3.13 imports from no zip archive with offsets past 4 GB.
        bundle.write(_runtime(facts))
        bundle.flush()
        os.fsync(bundle)


def _runtime(facts: dict[str, str]) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as runtime:
        runtime.writestr("__main__.py", _MAIN.format(facts=facts))
        runtime.writestr("slxc/__init__.py", "")
        for file in (file for pattern in _RUNTIME for file in sorted(_GUEST.glob(pattern))):
            runtime.writestr(f"slxc/guest/{file.relative_to(_GUEST)}", file.read_bytes())
    return packed.getvalue()
