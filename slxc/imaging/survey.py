"""What a base image has already. It is looked at once, in a container."""

import re
from collections.abc import Mapping
from pathlib import Path

from slxc import cache
from slxc.archive import Entry, digest, pack
from slxc.backends import users_images
from slxc.errors import SlxcError
from slxc.imaging.layers import SCRIPTS, BaseImage, OwnSlurm
from slxc.imaging.packages import known_packages
from slxc.progress import Progress
from slxc.spec import is_offline


def base_image(reference: str, architecture: str) -> BaseImage:
    id = users_images().require(reference, may_pull=not is_offline())
    file = cache.cached(survey_name(id), lambda out: _survey(reference, id, out), Progress())
    lines = [line.partition(" ")[::2] for line in file.read_text("utf-8", "replace").splitlines()]
    facts = dict(lines)
    installer, is_debian = facts.get("installer"), "debian" in facts.get("like", "").split()
    return BaseImage(
        reference,
        id,
        architecture,
        distribution=installer or ("apt" if is_debian else "dnf"),
        has_installer=bool(installer),
        present=frozenset(name for key, name in lines if key == "has"),
        slurm=_own_slurm(reference, facts),
    )


def survey_name(id: str) -> str:
    return f"base-image-{digest([], id, _script())}.txt"


def _script() -> str:
    parts = [(SCRIPTS / name).read_text(encoding="utf-8") for name in ("find-python", "survey")]
    tests = (
        f"({each.test}) >/dev/null 2>&1 && echo has {name}"
        for name, each in known_packages().items()
    )
    return "\n".join([*parts, *tests, "true"])


def _survey(reference: str, id: str, output: Path) -> None:
    said: list[str] = []
    script = f"exec >results/{output.name}\n{_script()}"
    with pack([Entry("/slxc-build/results", mode=0o755)]) as given:
        if not users_images().run_build(
            id, script, iter([given.read()]), output.parent, said.append
        ):
            cure = "Name a base_image whose /bin/sh runs on this machine."
            raise SlxcError(f"cannot look into {reference}", details="".join(said), cure=cure)


def _own_slurm(reference: str, facts: Mapping[str, str]) -> OwnSlurm | None:
    if "prefix" not in facts:
        return None
    if not (found := re.fullmatch(r"slurm\S* (\d\d\.\d\d\.\d+)\S*", facts["version"])):
        raise SlxcError(
            f"the slurmd under {facts['prefix']} in {reference} does not run",
            details=facts["version"],
            cure="Add what it lacks to that image.",
        )
    return OwnSlurm(facts["prefix"], found[1])
