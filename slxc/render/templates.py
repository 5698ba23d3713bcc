"""Fills the templates of templates/."""

import os
import shlex
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

from slxc import paths
from slxc.addresses import hardware_address
from slxc.archive import Entry
from slxc.layout import LAYOUT

if TYPE_CHECKING:
    from jinja2 import Environment

_OF_SLURMS_COMMANDS = ("/usr/local/bin", "/usr/bin", "/bin")


def render(template: str, facts: Mapping[str, object]) -> str:
    return _environment().get_template(f"{template}.j2").render(facts)


def rendered(targets: Mapping[str, str], facts: Mapping[str, object]) -> list[Entry]:
    """`targets` gives each template's path in a node."""
    return [text_file(target, render(template, facts)) for template, target in targets.items()]


def text_file(path: str, text: str) -> Entry:
    return Entry(path, os.fsencode(text), mode=0o755 if text.startswith("#!") else 0o644)


def _with_our_path(variables: Mapping[str, str]) -> Mapping[str, str]:
    """Its PATH has what slxc puts before Slurm's commands ahead of the commands themselves."""
    folders = variables.get("PATH", "").split(":")
    for place, folder in enumerate(map(os.path.normpath, folders)):
        if folder == LAYOUT.before_commands:
            break
        if folder in _OF_SLURMS_COMMANDS:
            folders.insert(place, LAYOUT.before_commands)
            return {**variables, "PATH": ":".join(folders)}
    return variables


@cache
def _environment() -> "Environment":
    # Both are slow to import, and most commands render nothing.
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    from slxc.render import overlay

    environment = Environment(
        loader=FileSystemLoader(paths.TEMPLATES),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.globals["layout"] = LAYOUT
    environment.filters.update(
        slurm_overlay=overlay.slurm_overlay,
        enroot_overlay=overlay.enroot_overlay,
        slurm_words=overlay.slurm_words,
        without_keys=overlay.without_keys,
        quote=shlex.quote,
        with_our_path=_with_our_path,
        gres_name=lambda resource: resource.partition(":")[0],
        hardware_address=hardware_address,
    )
    return environment
