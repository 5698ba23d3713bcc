"""Installs the guest programs on this machine, and writes a tar archive of them to stdout.

Run it as `python3 -m slxc.guest.install`.
"""

import argparse
import compileall
import sys
import tarfile
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from py_compile import PycInvalidationMode

from slxc.guest import upstream
from slxc.guest.enroot.install import install_enroot
from slxc.guest.spank.bridge import describe
from slxc.guest.spank.build import build_shim
from slxc.guest.toolkit.install import install_toolkit

_PACKAGE = Path(__file__).parents[1]
_SHIMS = Path("/usr/local/lib/slurm")


def install(choices: argparse.Namespace) -> Iterator[Path]:
    # Checked by hash, because a timestamp misses an edit within the same second.
    compileall.compile_dir(
        _PACKAGE, quiet=1, force=True, invalidation_mode=PycInvalidationMode.CHECKED_HASH
    )
    yield _PACKAGE
    yield from install_toolkit()
    if choices.enroot:
        yield from install_enroot()
    if choices.upstream_enroot:
        yield from upstream.install_enroot(choices.upstream_enroot)
    _SHIMS.mkdir(parents=True, exist_ok=True)
    if choices.upstream_pyxis:
        yield upstream.install_pyxis(choices.upstream_pyxis, _SHIMS)
    if choices.pyxis or choices.pyxis_with_epilog:
        source = "slxc.guest.pyxis.plugin"
        yield build_shim("pyxis", source, _SHIMS, with_epilog=choices.pyxis_with_epilog)
    for plugin in choices.plugins:
        yield plugin
        yield build_shim(plugin.stem, str(plugin), _SHIMS)


def main() -> None:
    parser = argparse.ArgumentParser()
    for flag in ("--pyxis", "--pyxis-with-epilog", "--enroot"):
        parser.add_argument(flag, action="store_true")
    for option in ("--upstream-pyxis", "--upstream-enroot"):
        parser.add_argument(option, type=Path, metavar="FOLDER")
    parser.add_argument("plugins", nargs="*", type=Path)
    try:
        with redirect_stdout(sys.stderr):  # a plugin may print as it is imported
            installed = list(install(parser.parse_args()))
    except Exception as error:
        sys.exit(describe(error))
    with tarfile.open(fileobj=sys.stdout.buffer, mode="w|") as archive:
        for path in installed:
            archive.add(path)


if __name__ == "__main__":
    main()
