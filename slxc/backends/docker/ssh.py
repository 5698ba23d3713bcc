"""An engine at an ssh:// address, reached as the `docker` command does: by the user's own ssh.

The SDK's two ways give no real socket, so a command's input cannot end, and by its way through ssh
no request can time out. Here each connection is a socket with an ssh process at its other end.
"""

import shlex
import socket
import subprocess
from http.client import HTTPException, HTTPResponse
from tempfile import TemporaryFile
from threading import Semaphore
from typing import Any

from docker import APIClient
from docker.transport.unixconn import UnixHTTPAdapter
from urllib3 import HTTPConnectionPool
from urllib3.connection import HTTPConnection

_LOGIN_TIMEOUT = 30
# sshd drops connections once ten have yet to log in.
_LOGINS = Semaphore(6)
# Nobody could answer a prompt for each connection. The rest undoes what suits only a login shell.
_OPTIONS = ("-T", "-oBatchMode=yes", "-oClearAllForwardings=yes", "-oRemoteCommand=none")


def is_ssh(address: str) -> bool:
    return address.startswith("ssh://")


def cure_for(address: str) -> str:
    check = shlex.join(["ssh", *_remote_docker(address, "version")])
    return f"Make `{check}` work without a question: by a key or an agent, and a known host key."


class SshClient(APIClient):
    def __init__(self, address: str, *, timeout: int, max_pool_size: int) -> None:
        self._ssh = _Adapter(address, max_pool_size)
        super().__init__("unix:///unused", timeout=timeout)
        self.base_url = "http+docker://remote"  # unlike a local socket's, it sees no file of ours

    def get_adapter(self, url: str) -> UnixHTTPAdapter:
        return self._ssh


class _Adapter(UnixHTTPAdapter):
    def __init__(self, address: str, max_pool_size: int) -> None:
        super().__init__("unused")
        # The SDK keeps a pool for each URL, which would cost a login for most requests.
        self._pool = HTTPConnectionPool("localhost", maxsize=max_pool_size, address=address)
        self._pool.ConnectionCls = _Connection

    def get_connection(self, url: str | bytes, proxies: Any = None) -> Any:
        return self._pool


class _Connection(HTTPConnection):
    def __init__(self, *arguments: Any, address: str, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._address = address

    def connect(self) -> None:
        """The login has a deadline of its own, since some requests allow only a second."""
        with _LOGINS:
            self.sock = _log_in(self._address)
        self.sock.settimeout(self.timeout if isinstance(self.timeout, int | float) else None)


class _SshSocket(socket.socket):
    ssh: subprocess.Popen[bytes] | None = None

    def close(self) -> None:
        super().close()
        # An answer that is still being read keeps the socket open, and closes it again at its end.
        if self.fileno() < 0 and self.ssh:
            self.ssh.kill()  # or it would stay for as long as a command that was left to run
            self.ssh.wait()


def _log_in(address: str) -> _SshSocket:
    plain, theirs = socket.socketpair()
    ours = _SshSocket(fileno=plain.detach())
    command = ["ssh", *_OPTIONS, *_remote_docker(address, "system", "dial-stdio")]
    with TemporaryFile() as errors:
        try:
            with theirs:
                ends = theirs.fileno()
                # In a session of its own, since a Ctrl-C is passed on to the command by way of it.
                ours.ssh = subprocess.Popen(
                    command, stdin=ends, stdout=ends, stderr=errors, start_new_session=True
                )
            _ping(ours)
            return ours
        except (OSError, HTTPException) as error:
            ours.close()
            errors.seek(0)
            reason = _reason(error, errors.read().decode(errors="replace").strip())
    raise ConnectionError(reason)  # out here, so that it is the root cause


def _ping(engine: socket.socket) -> None:
    engine.settimeout(_LOGIN_TIMEOUT)
    engine.sendall(b"GET /_ping HTTP/1.1\r\nHost: localhost\r\n\r\n")
    with HTTPResponse(engine) as answer:
        answer.begin()
        answer.read()


def _reason(error: Exception, said_by_ssh: str) -> str:
    if isinstance(error, FileNotFoundError):
        return "There is no `ssh` on the path. Install OpenSSH's client."
    if isinstance(error, TimeoutError):
        return f"{said_by_ssh}\nNo answer came within {_LOGIN_TIMEOUT} s."
    if isinstance(error, OSError):
        return said_by_ssh or str(error)
    return f"The remote shell wrote this in place of the engine's answer: {error}"


def _remote_docker(address: str, *arguments: str) -> list[str]:
    """ssh's last arguments. A path in the address is that of the engine's socket."""
    host, _, path = address.removeprefix("ssh://").partition("/")
    docker = ["docker", *([f"--host=unix:///{path}"] if path else []), *arguments]
    return [f"ssh://{host}", *map(shlex.quote, docker)]
