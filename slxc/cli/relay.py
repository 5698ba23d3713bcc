"""What a command needs to know of its cluster's relay. relay_server.py says what that is."""

import os
import socket
import subprocess
import sys
from contextlib import chdir, suppress

from slxc import connection
from slxc.connection import ClusterConnection
from slxc.paths import relay_socket
from slxc.spec import cluster_name

served: dict[str, ClusterConnection] = {}
"""In a relay's process, its cluster."""


class Declined(BaseException):
    """The caller has to run the command in its own process. Nothing has been done yet."""


def connect_to(name: str | None) -> ClusterConnection:
    """Outside a relay, this also starts one for the commands to come."""
    if served:
        if cluster := served.get(cluster_name(name)):
            return cluster
        raise Declined
    cluster = connection.connect_to(name)
    if os.environ.get("SLXC_RELAY") != "0":
        with suppress(OSError):  # mostly, there is one
            _start(cluster.name)
    return cluster


def decline_if_at_terminal(reads_input: bool) -> None:
    """Only a process of the terminal's own session reads it as its job control allows."""
    if served and reads_input and os.isatty(0):
        raise Declined


def _start(cluster: str) -> None:
    """Whoever binds the socket starts the relay, and callers wait in its queue meanwhile."""
    path = relay_socket(cluster)
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        with chdir(path.parent):  # a socket's address is too short for some paths
            listener.bind(path.name)
        listener.listen(128)
        module = [sys.executable, "-E", "-P", "-m", "slxc.cli.relay_server"]
        subprocess.Popen(
            [*module, cluster, str(path.stat().st_ino)],
            stdin=listener.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env=os.environ | {"SLXC_CACHE_DIR": str(path.parents[3])},
            start_new_session=True,
        )
