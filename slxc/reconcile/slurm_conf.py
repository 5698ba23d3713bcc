"""The little that a diff has to know of a slurm.conf, which may be the site's own."""

import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from slxc.archive import Entry

PATH = "/etc/slurm/slurm.conf"
# No job outlives a change of these, and a reconfigure cannot make one.
_VITAL = (
    "AuthType|ClusterName|CredType|JobContainerType|ProctrackType|SelectType|SlurmctldPort"
    "|SlurmdPort|SlurmdSpoolDir|StateSaveLocation|SwitchType"
)


def text_in(files: Sequence[Entry], pattern: str = PATH) -> str:
    chosen = (each.in_memory().content for each in files if fnmatchcase(each.path, pattern))
    return b"\n".join(each for each in chosen if isinstance(each, bytes)).decode(errors="replace")


def vital_settings(text: str) -> dict[str, str]:
    pairs = re.findall(rf"(?im)^\s*({_VITAL})=(\S+)", text)
    return {key.lower(): value for key, value in pairs}


def partitions(text: str) -> set[str]:
    return set(re.findall(r"(?im)^\s*PartitionName=(\S+)", text))


def whole(files: Sequence[Entry]) -> tuple[list[str], str]:
    """The patterns of slurm.conf and all that it includes, and the text of them all."""
    patterns, texts = [PATH], []
    for pattern in patterns:  # which grows
        texts.append(text_in(files, pattern))
        for name in re.findall(r"(?im)^\s*include\s+(\S+)", texts[-1]):
            if (path := posixpath.join("/etc/slurm", name.replace("%c", "*"))) not in patterns:
                patterns.append(path)
    return patterns, "\n".join(texts)
