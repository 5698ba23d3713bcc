"""The prologs, epilogs and other programs that slurm.conf names."""

import shlex
from collections import defaultdict
from fnmatch import fnmatchcase

from slxc.render import render
from slxc.site import keys
from slxc.site.copying import Copier
from slxc.site.draft import Draft, Place
from slxc.site.folder import SLURM_FOLDER
from slxc.site.syntax import Setting

_REPEATABLE = ("Prolog", "Epilog", "PrologSlurmctld", "EpilogSlurmctld")


def add_programs(settings: list[Setting], copier: Copier, draft: Draft) -> None:
    found: dict[str, dict[str, Place]] = defaultdict(dict)
    for setting in settings:
        if program := copier.programs(setting):
            found[keys.PROGRAMS[setting.key.lower()][0]][program] = setting.place
    conf = draft.section("slurm", "conf")
    for key, places in found.items():
        programs, place = list(places), next(iter(places.values()))
        if key == "TaskProlog":
            reason = "it runs inside a step's container, so enroot's mounts.d must put it there"
            draft.add_outcome("Left to you", place, key, reason)
        if key in ("Prolog", "Epilog"):
            programs.insert(0, _own_script(key.lower(), copier, draft))
            draft.changed(place, key, "slxc's own script runs as well, which containers need")
        if key not in _REPEATABLE or len(programs) == 1:
            conf[key] = programs[-1]
        elif draft.release > "22.05":
            conf[key] = programs
        else:
            conf[key] = target = f"/etc/slxc/{key.lower()}-all"
            copier.generate(target, _script_that_runs(programs, draft))
            reason = f"Slurm {draft.release} takes one script, so that one runs the others"
            draft.changed(place, f"{key} is {target}", reason)


def _own_script(name: str, copier: Copier, draft: Draft) -> str:
    """slxc's own may be replaced by the site's, and would run its prolog.d a second time."""
    target = f"/etc/slxc/{name}"
    script = render(f"slurm/{name}", {"has_packs": draft.is_full_size})
    copier.generate(target, script.replace(f"{SLURM_FOLDER}/{name}.d", f"{target}.d"))
    return target


def _script_that_runs(patterns: list[str], draft: Draft) -> str:
    """As in Slurm, the matches of a glob run in reverse order, and the first failure ends it."""
    paths = sorted((f"/{name}" for name in draft.files), reverse=True)
    lines = [
        shlex.quote(path)
        for pattern in patterns
        for path in paths
        if fnmatchcase(path, pattern) and path.count("/") == pattern.count("/")
    ]
    return "\n".join(["#!/bin/sh", "set -e", *lines, ""])
