"""Hands this process's command, with its streams and signals, to the cluster's relay.

Its start is most of a command's time. So it is run as a script, and imports only what is built in.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import posix  # which is most of `os`, without its 5 ms
import sys

TAKEN, DECLINED = b"+", b"-"
_FORWARDED = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")


def installation() -> tuple[str, int, str]:
    """A relay serves only those callers that it could be itself."""
    namespace = "/proc/self/ns/mnt"
    files = posix.readlink(namespace) if posix.access(namespace, posix.F_OK) else ""
    return sys.executable.rpartition("/")[0], posix.stat(__file__).st_ctime_ns, files


def likely_socket(arguments: list[str]) -> str:
    """That for `slxc exec`. To be sure takes slow imports, so the relay checks this guess."""
    import os  # the `slxc` script has imported these
    import re

    given = re.search(r"(?:^|\0)--name[=\0]([\w-]+)", "\0".join(arguments).partition("--\0")[0])
    name = given[1] if given else os.path.basename(os.environ.get("SLXC_CLUSTER", ""))
    if not name and os.access("cluster.toml", os.R_OK) and os.path.isfile("cluster.toml"):
        with open("cluster.toml", encoding="utf-8", errors="replace") as file:
            top = re.split(r"(?m)^\s*\[", file.read(1 << 16))[0]
        name = "".join(re.findall(r"(?m)^\W*name\s*=\s*.([\w-]+)", top)[:1])
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    default = f"{os.environ.get('XDG_CACHE_HOME') or os.path.expanduser(usual)}/slxc"
    cache = os.environ.get("SLXC_CACHE_DIR") or default
    cache += "" if os.path.exists(f"{cache}/.made-by-slxc") else "/slxc-cache"
    return f"{cache}/clusters/{name or 'dev'}/relay/socket"


def hand_over(path: str, program: str, arguments: list[str]) -> None:
    """Ends this process with the command's status. If it returns, nothing has been done."""
    if posix.environ.get(b"SLXC_RELAY") == b"0":
        return
    try:
        folder, relay = posix.getcwd(), _connect(path)
        posix.umask(umask := posix.umask(0o077))
        request = installation(), program, arguments, posix.environ, folder, umask
        streams = b"".join(each.to_bytes(4, sys.byteorder) for each in range(3))
        relay.sendmsg([TAKEN], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
        relay.sendall(len(data := marshal.dumps(request)).to_bytes(4) + data)
        if relay.recv(1) != TAKEN:
            return
    except OSError:
        return

    def forward(number: int, _: object) -> None:
        relay.send(bytes([number]))

    numbers = [getattr(_signal, name) for name in _FORWARDED]
    handlers = {number: _signal.signal(number, forward) for number in numbers}
    try:
        reply = relay.recv(3)
    except OSError:
        reply = b""
    if reply != DECLINED:
        if not reply:
            posix.write(2, b"slxc: the relay ended before the command did\n")
        posix._exit(int(reply or 1))
    relay.close()
    for number, handler in handlers.items():
        _signal.signal(number, handler)


def _connect(path: str) -> _socket.socket:
    for descriptor in range(3):
        posix.fstat(descriptor)  # or the socket would take the place of a closed stream
    folder, _, name = path.rpartition("/")
    if (found := posix.stat(folder)).st_uid != posix.getuid() or found.st_mode & 0o077:
        raise PermissionError
    relay, back = _socket.socket(_socket.AF_UNIX), posix.open(".", posix.O_RDONLY)
    posix.chdir(folder)  # a socket's address is too short for some paths
    try:
        relay.connect(name)
    except ConnectionRefusedError:  # it was killed
        posix.unlink(name)
        raise
    finally:
        posix.fchdir(back)
        posix.close(back)
    return relay


if __name__ == "__main__":
    hand_over(sys.argv[1], "slurm", sys.argv[2:])
    module = [sys.executable, "-E", "-P", "-m", "slxc.cli.slurm_command"]
    posix.execv(sys.executable, module + sys.argv[2:])
