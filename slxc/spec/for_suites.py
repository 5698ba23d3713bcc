"""The cluster for a test suite that knows nothing of slxc."""

import os
from pathlib import Path

from slxc.errors import SlxcError
from slxc.spec.basics import parse_toml, read_text
from slxc.spec.load import parse_spec
from slxc.spec.model import ClusterSpec
from slxc.spec.users import STOCK_USERS


def refuse_without_host(file: Path) -> None:
    """By the file, since a spec does not tell `host = false` from no `host`."""
    if file.is_file() and parse_toml(read_text(file), file).get("host") is False:
        raise SlxcError(
            f"{file} has host = false, but a suite's jobs need your user and your files",
            cure="Remove that line. For a cluster that shares nothing, use `slxc up` and "
            "`slxc env` instead.",
        )


def for_a_suite(spec: ClusterSpec, project: Path, python: Path | None = None) -> ClusterSpec:
    """With accounting, [host] and an ordinary user, as far as the spec leaves those open."""
    services = spec.services.model_dump(exclude_unset=True)
    host = {"project": project, "python": python, "user": None if os.getuid() else STOCK_USERS[0]}
    host |= spec.host.model_dump(exclude_unset=True) if spec.host else {}
    if spec.host:
        host["project"] = spec.host.project
    keys = {"services": {"accounting": True} | services, "host": host}
    return parse_spec(dict(spec) | keys, project, origin="this folder for a cluster's project")
