"""What `host = true` cannot give on this machine, said by `up` and not in each job's own log."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from textwrap import indent

from slxc.connection import ClusterConnection, NodeConnection
from slxc.errors import SlxcError, last_lines
from slxc.host import HOST_NAME, macos_pythons, mounted_pythons
from slxc.slurm import DEFAULT_USER
from slxc.spec import ClusterSpec

_TIMEOUT = 120
_OTHER_PYTHON = "a Python from uv or conda, which asks little of the system"


def host_warnings(cluster: ClusterConnection, spec: ClusterSpec) -> Iterator[str]:
    if not spec.host:
        return
    if sys.platform == "darwin" or cluster.backend.host_facts().is_docker_desktop:
        yield (
            f"The engine runs in a virtual machine, so {HOST_NAME} and $SLXC_HOST_ADDRESS lead "
            "there, and not to this machine.\nUnless the cluster is offline, nodes reach this "
            "machine by Docker Desktop's name for it, host.docker.internal."
        )
    for python in macos_pythons(spec.host):
        yield (
            f"{python} is a macOS program, which nodes cannot run, so it is not mounted.\n"
            "Give jobs the node's python3, or an environment that you make in the cluster."
        )
    node = cluster.node(next(iter(spec.compute_nodes)))
    for python in mounted_pythons(spec.host):
        if failure := _failure_of(python, node, cluster.record.host_user or DEFAULT_USER):
            yield _explanation(python, failure, node)


def _failure_of(python: Path, node: NodeConnection, user: str) -> str | None:
    # A job would have it too, and a Python of environment modules may need it.
    env = {name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ}
    try:
        running = node.start([str(python), "-c", ""], user=user, env=env)
        trial = running.finish(b"", _TIMEOUT, quiet=True)
    except SlxcError as error:  # the cluster is up all the same
        return error.brief
    return None if trial.ok else trial.stderr or f"exit status {trial.returncode}"


def _explanation(python: Path, failure: str, node: NodeConnection) -> str:
    cause, cure = "", f"Name another as [host] python, such as {_OTHER_PYTHON}."
    if versions := re.findall(r"GLIBC_(\d+)\.(\d+)\S*' not found", failure):
        needed = ".".join(max(versions, key=lambda each: tuple(map(int, each))))
        present = node.ask(["getconf", "GNU_LIBC_VERSION"]).stdout.strip()
        cause = f" It needs glibc {needed}, and they have {present}."
        cure = f"Choose a later [slurm] version, whose nodes are newer, or use {_OTHER_PYTHON}."
    elif missing := re.search(r"loading shared libraries: (\S+):", failure):
        cause = f" It needs {missing[1]}, which they lack."
        cure = f"Add that library's Debian package to `packages`, or use {_OTHER_PYTHON}."
    said = indent(last_lines(failure, 5), "  ")
    return f"Nodes cannot run {python}, so jobs that use it will fail.{cause}\n{said}\n{cure}"
