"""A site's own program for fetching images: `importer=` in plugstack.conf."""

import os

from slxc.guest.enroot import programs
from slxc.guest.pyxis.runtimes import FAILURES, failure
from slxc.guest.spank import SpankError


def get(importer: str, uri: str, environ: dict[str, str]) -> str:
    """The path of a squashfs file, which lasts until `release`."""
    path = _call(importer, ["get", uri], environ).partition("\n")[0]
    if not path:
        raise SpankError("importer did not return a squashfs path")
    return os.path.abspath(path)


def release(importer: str, environ: dict[str, str]) -> None:
    _call(importer, ["release"], environ)


def _call(importer: str, arguments: list[str], environ: dict[str, str]) -> str:
    try:
        status, output, errors = programs.capture([os.path.abspath(importer), *arguments], environ)
    except FAILURES as error:
        raise failure(f"couldn't run the importer {importer}", error, "importer") from None
    if status != 0:
        raise failure(f"importer {arguments[0]} failed with exit code {status}", errors, "importer")
    return output
