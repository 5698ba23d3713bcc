"""An sshd on loopback that leads to a Docker engine, and an `ssh` that knows only that server."""

import os
import shlex
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from docker import DockerClient

from slxc.waiting import NotYet, wait_for

ADDRESS = "ssh://Engine"
"""An alias of the client's configuration, whose capital ssh would not find in lower case."""

_COMMON = Path(__file__).parents[2] / "scripts/common.sh"
_SERVER = """
ListenAddress 127.0.0.1:{port}
HostKey /keys/host
AuthorizedKeysFile /keys/client.pub
AuthenticationMethods publickey
StrictModes no
PidFile none
"""
# The last two are what people set for their logins, and would spoil the engine's stream.
_CLIENT = """
Host Engine
    HostName 127.0.0.1
    Port {port}
    User root
    HostKeyAlias engine
    UserKnownHostsFile {folder}/known_hosts
    IdentityFile {folder}/client
    IdentityAgent none
    RequestTTY force
    RemoteCommand tmux
"""


@contextmanager
def own_sshd(engine: DockerClient, image: str, leads_to: str, folder: Path) -> Iterator[str]:
    """It runs in `image`, so that this machine needs no server. Yields a PATH with that `ssh`."""
    install = '. "$0"; have ssh || install_packages openssh-client'
    subprocess.run(["sh", "-ec", install, _COMMON], check=True)
    _configure(folder)
    mounts = {
        folder: "/keys",
        leads_to.removeprefix("unix://"): "/run/docker.sock",
        shutil.which("docker"): "/usr/local/bin/docker",
    }
    server = engine.containers.run(
        image,
        # It ends by itself after a killed run.
        ["sh", "-c", "mkdir -p /run/sshd; exec timeout 900 /usr/sbin/sshd -Def /keys/sshd_config"],
        volumes=[f"{source}:{target}:ro" for source, target in mounts.items()],
        network_mode="host",
        labels={"slxc.test": ""},
        init=True,
        detach=True,
        auto_remove=True,
    )

    def listens() -> None:
        if b"Server listening" not in (log := server.logs()):
            raise NotYet(log.decode())

    try:
        wait_for("sshd", listens)
        yield f"{folder}/bin:{os.environ['PATH']}"
    finally:
        server.remove(force=True)


def _configure(folder: Path) -> None:
    (folder / "bin").mkdir(parents=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    for key in ("host", "client"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True)
    (folder / "known_hosts").write_text(f"engine {(folder / 'host.pub').read_text()}")
    (folder / "sshd_config").write_text(_SERVER.format(port=port))
    (folder / "config").write_text(_CLIENT.format(port=port, folder=folder))
    # ssh finds ~/.ssh by the account, and not by HOME.
    real = shlex.join([shutil.which("ssh") or "", "-F", str(folder / "config")])
    (folder / "bin/ssh").write_text(f'#!/bin/sh\nexec {real} "$@"\n')
    (folder / "bin/ssh").chmod(0o755)
