"""Reaching a cluster with the host's own programs: Slurm's commands, ssh, and TCP."""

import os
import shlex
import shutil
import socket
import socketserver
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from slxc.backends import Stream
from slxc.connection.node import NodeConnection
from slxc.errors import SlxcError
from slxc.paths import PACKAGE, cluster_folder, relay_socket
from slxc.render import render
from slxc.services import ssh
from slxc.spec.basics import COMMANDS


def forget(cluster: str) -> None:
    shutil.rmtree(cluster_folder(cluster), ignore_errors=True)


def commands_folder(cluster: str) -> Path:
    client, relay = PACKAGE / "cli/relay_client.py", relay_socket(cluster)
    facts = {"python": sys.executable, "client": str(client), "relay": str(relay), "name": cluster}
    script = render("user/slurm-command", facts)
    for command in COMMANDS:
        _write(cluster_folder(cluster) / "bin" / command, script.encode(), 0o755)
    return cluster_folder(cluster) / "bin"


def ssh_config(login: NodeConnection, user: str) -> Path:
    cluster = login.cluster
    if "sshd" not in login.daemons.names:
        raise SlxcError(f"{cluster} runs no sshd", cure="Add ssh = true under [services].")
    folder = cluster_folder(cluster) / "ssh"
    _write(folder / "key", login.read(f"{ssh.KEYS}/client"), 0o600)
    host_key = login.read(f"{ssh.KEYS}/host.pub")
    _write(folder / "known_hosts", f"{cluster} ".encode() + host_key, 0o644)
    # Through the engine, so that it takes no port and no route to the node.
    slxc = [sys.executable, "-E", "-P", "-m", "slxc", "exec", f"--name={cluster}", "--"]
    facts = {"name": cluster, "user": user, "folder": str(folder)}
    text = render("ssh/ssh_config", facts | {"proxy": shlex.join([*slxc, *_connect(22)])})
    _write(folder / "config", text.encode(), 0o644)
    return folder / "config"


@contextmanager
def forwarded(node: NodeConnection, port: int, local_port: int) -> Iterator[int]:
    class Relay(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with suppress(SlxcError, OSError):  # the client sees its connection close
                _relay(node, port, self.request)

    class Server(socketserver.ThreadingTCPServer):
        daemon_threads = allow_reuse_address = True

    with Server(("127.0.0.1", local_port), Relay) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def _relay(node: NodeConnection, port: int, client: socket.socket) -> None:
    running = node.start(_connect(port), user="nobody", env=None)
    received = iter(lambda: client.recv(1 << 16), b"")
    threading.Thread(target=running.feed, args=[received], daemon=True).start()
    try:
        for stream, data in running.output:
            if stream == Stream.STDOUT:
                client.sendall(data)
    finally:
        running.process.close()


def _connect(port: int) -> list[str]:
    return ["busybox", "nc", "127.0.0.1", str(port)]


def _write(path: Path, content: bytes, mode: int) -> None:
    """By renaming, since another shell may be using the old one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    new = path.with_name(f".{path.name}.{os.getpid()}")
    new.touch(mode)
    new.write_bytes(content)
    new.replace(path)
