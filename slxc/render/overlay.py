"""Lays a `conf` table over the lines of a rendered template."""

import re
from collections.abc import Callable, Iterable, Mapping

from slxc.spec import Setting

# The value of such a key is itself a list of settings.
_SLURM_RECORDS = {"partitionname", "nodeset", "downnodes"}
# Leaving any other key out turns it off, or restores its default.
_ON_IN_ENROOT = {"ENROOT_LOGIN_SHELL", "ENROOT_NATIVE_OVERLAYFS", "ENROOT_ROOTFS_OVERLAY"}


def slurm_overlay(text: str, conf: Mapping[str, Setting]) -> str:
    return _overlay(text, conf, _slurm_line)


def enroot_overlay(text: str, conf: Mapping[str, Setting]) -> str:
    return _overlay(text, conf, _enroot_line)


def slurm_words(conf: Mapping[str, Setting]) -> str:
    """What follows the name on a line of slurm.conf."""
    return "".join(f" {_slurm_line(key, value)}" for key, value in conf.items())


def without_keys(text: str, tables: Iterable[Mapping[str, object]]) -> str:
    """Less the lines that set a key of one of the tables."""
    replaced = {key.lower() for table in tables for key in table}
    kept = (line for line in text.splitlines() if re.split("[= ]", line)[0].lower() not in replaced)
    return "".join(f"{line}\n" for line in kept)


def _overlay(text: str, conf: Mapping[str, Setting], write: Callable[[str, Setting], str]) -> str:
    kept = without_keys(text, [conf]).splitlines()
    added = [
        write(key, value)
        for key, setting in conf.items()
        for value in (setting if isinstance(setting, tuple) else [setting])
    ]
    heading = ["", "# From cluster.toml"] if any(added) else []
    return "\n".join([*kept, *heading, *filter(None, added), ""])


def _slurm_line(key: str, value: Setting) -> str:
    if value is False:
        return ""
    text = re.sub(r"([#\\])", r"\\\1", "yes" if value is True else str(value))
    if key.lower() == "include":
        return f"{key} {text}"
    is_quoted = re.fullmatch(r'"[^"]*"', text)
    if key.lower() in _SLURM_RECORDS or is_quoted or re.fullmatch(r"\S+", text):
        return f"{key}={text}"
    return f'{key}="{text}"'


def _enroot_line(key: str, value: Setting) -> str:
    """Not quoted, because enroot.conf's values are meant for the shell: $(id -u)."""
    if value is False:
        return f"{key} n" if key in _ON_IN_ENROOT else ""
    return f"{key} {'y' if value is True else value}"
