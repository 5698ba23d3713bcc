"""Hands this process's command, with its streams and signals, to the cluster's relay.

Its start is most of a command's time. So it is run as a script, and imports only what is built in.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import os
import sys

TAKEN, DECLINED = b"+", b"-"
_FORWARDED = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")


def installation() -> tuple[str, int, str]:
    """A relay serves only those callers that it could be itself."""
    namespace = "/proc/self/ns/mnt"
    files = os.readlink(namespace) if os.path.exists(namespace) else ""
    return os.path.dirname(sys.executable), os.stat(__file__).st_ctime_ns, files


def likely_socket(arguments: list[str]) -> str:
    """That for `slxc exec`. To be sure takes slow imports, so the relay checks this guess."""
    import re  # the `slxc` script has imported it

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
    if os.environ.get("SLXC_RELAY") == "0":
        return
    try:
        folder, relay = os.getcwd(), _connect(path)
        os.umask(umask := os.umask(0o077))
        request = installation(), program, arguments, dict(os.environb), folder, umask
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
            os.write(2, b"slxc: the relay ended before the command did\n")
        os._exit(int(reply or 1))
    relay.close()
    for number, handler in handlers.items():
        _signal.signal(number, handler)


def _connect(path: str) -> _socket.socket:
    for descriptor in range(3):
        os.fstat(descriptor)  # or the socket would take the place of a closed stream
    folder, name = os.path.split(path)
    if (found := os.stat(folder)).st_uid != os.getuid() or found.st_mode & 0o077:
        raise PermissionError
    relay, back = _socket.socket(_socket.AF_UNIX), os.open(".", os.O_RDONLY)
    os.chdir(folder)  # a socket's address is too short for some paths
    try:
        relay.connect(name)
    except ConnectionRefusedError:  # it was killed
        os.unlink(name)
        raise
    finally:
        os.fchdir(back)
        os.close(back)
    return relay


if __name__ == "__main__":
    hand_over(sys.argv[1], "slurm", sys.argv[2:])
    module = [sys.executable, "-E", "-P", "-m", "slxc.cli.slurm_command"]
    os.execv(sys.executable, module + sys.argv[2:])
