"""The source of a release of Slurm, from SchedMD's downloads or a mirror of them."""

import bz2
import hashlib
import io
import os
import re
from pathlib import Path

from slxc.downloading import download
from slxc.errors import SlxcError
from slxc.progress import Progress
from slxc.spec import is_offline

VARIABLE = "SLXC_SLURM_RELEASES"
_SCHEDMD = "https://download.schedmd.com/slurm"
_CHECKSUMS = "SHA256"
# A release that SchedMD had to mend has a number after a hyphen. A candidate has letters there.
_LINE = r"(?im)^([0-9a-f]{64})\s+\*?(?:\./)?(slurm-(\d\d\.\d\d\.(\d+))(?:-(\d+))?\.tar\.bz2)\s*$"


def source_archive(version: str, progress: Progress) -> bytes:
    """A plain tar. For a release with no third number, that of its newest maintenance version."""
    mirror = _mirror(version)
    progress.step(f"Downloading Slurm {version}")
    listing = _fetched(f"{mirror}/{_CHECKSUMS}", "the list of Slurm's releases")
    name, expected = _chosen(listing.decode("utf-8-sig", "replace"), version, mirror)
    packed = _fetched(f"{mirror}/{name}", name)
    if (found := hashlib.sha256(packed).hexdigest()) != expected:
        raise SlxcError(
            f"{name} does not match its checksum, so it was not used",
            details=f"{mirror}/{_CHECKSUMS} has {expected}\nand the download has {found}",
            cure=f"Try again, or name another mirror in {VARIABLE}.",
        )
    try:
        return bz2.decompress(packed)
    except (OSError, ValueError):
        cure = f"Mend the mirror, or name another in {VARIABLE}."
        raise SlxcError(f"{mirror}/{name} is not a whole bzip2 file", cure=cure) from None


def _mirror(version: str) -> str:
    if named := os.environ.get(VARIABLE, "").strip():
        return (named if "://" in named else Path(named).absolute().as_uri()).rstrip("/")
    if is_offline():
        raise SlxcError(
            f"Slurm {version} has to be built from SchedMD's release, and SLXC_OFFLINE is set",
            cure=f"Unset that, name a mirror in {VARIABLE}, or use `slxc image load`.",
        )
    return _SCHEDMD


def _fetched(url: str, what: str) -> bytes:
    content = io.BytesIO()
    download(url, content, what=what, cure=f"Try again, or name a mirror in {VARIABLE}.")
    return content.getvalue()


def _chosen(listing: str, version: str, mirror: str) -> tuple[str, str]:
    """The file's name and checksum."""
    found = sorted(
        (whole[:5], int(micro), int(revision or 0), whole, name, checksum.lower())
        for checksum, name, whole, micro, revision in re.findall(_LINE, listing)
    )
    if fitting := [each for each in found if version in (each[0], each[3])]:
        return fitting[-1][-2:]
    alike = [each[3] for each in found if each[0] == version[:5]]
    offered = ", ".join(dict.fromkeys(alike or (each[0] for each in found))) or "none"
    raise SlxcError(
        f"{mirror} has no Slurm {version}",
        details=f"Its {_CHECKSUMS} lists {offered}.",
        cure=f"Choose one of those, or name a mirror that has it in {VARIABLE}.",
    )
