"""Output that nobody reads, an engine that stalls, and words that are not UTF-8."""

import logging
import os
import secrets
import select
import signal
import socket
import socketserver
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from slxc import SlxcError, attach
from slxc.backends import NAMES, connect
from slxc.connection.command import RunningCommand
from slxc.waiting import NotYet, wait_for

ON_BOTH = pytest.mark.parametrize(
    "backend", [pytest.param(name, marks=pytest.mark.cluster(backend=name)) for name in NAMES]
)
LONG = 40


@pytest.fixture
def slxc(slxc, cluster):
    slxc.env["SLXC_CLUSTER"] = cluster.name
    return slxc


@pytest.fixture
def node(cluster):
    return cluster.controller


@pytest.fixture
def word(node):
    """One by which the test's processes in the node are found."""
    word = f"word-{secrets.token_hex(4)}"
    yield word
    for pid in processes(node, word):
        node.run(["busybox", "kill", "-9", pid], user="root", check=False, timeout=LONG)


@pytest.fixture
def start(slxc):
    """Starts `slxc exec`, and waits until it cannot write."""
    started = []

    def start_unread(*command, stream="stdout"):
        reader, writer = os.pipe()
        process = slxc.start("exec", "--", *command, **{stream: writer})
        started.append((process, pipe := open(reader, "rb")))  # noqa: SIM115
        until("the pipe is full", lambda: not select.select([], [writer], [], 0)[1])
        os.close(writer)
        return process, pipe

    yield start_unread
    for process, pipe in started:
        pipe.close()
        with process:
            process.kill()


def until(what, condition):
    def probe():
        if not condition():
            raise NotYet

    wait_for(what, probe, timeout=LONG)


def processes(node, word):
    return node.run(["pgrep", "-u", "user1", "-f", word], check=False, timeout=LONG).stdout.split()


def until_blocked(node, word):
    """Every buffer on the way is full once the command writes no more."""
    (pid,) = processes(node, word)
    script = 'a=$(grep wchar "$1"); sleep 0.5; test "$a" = "$(grep wchar "$1")"'
    probe = ["sh", "-c", script, "sh", f"/proc/{pid}/io"]
    until("the command waits", lambda: node.run(probe, check=False).ok)
    return pid


@ON_BOTH
@pytest.mark.parametrize(
    ("script", "stream"),
    [("exec yes $0", "stdout"), ("trap '' PIPE; exec yes $0 >&2", "stderr")],
)
def test_reader_leaves(start, node, word, backend, script, stream):
    process, pipe = start("sh", "-c", script, word, stream=stream)
    until_blocked(node, word)
    pipe.close()
    assert process.wait(LONG) == 141
    until("the command has ended", lambda: not processes(node, word))


@ON_BOTH
def test_stalled_reader_holds_up_no_signal_and_fills_no_memory(start, node, word, backend):
    process, _ = start("yes", word)
    until_blocked(node, word)
    status = Path(f"/proc/{process.pid}/status").read_text()
    assert int(status.partition("VmHWM:")[2].split()[0]) < 200_000
    process.terminate()
    assert process.wait(LONG) == 128 + signal.SIGTERM
    assert processes(node, word) == []


@ON_BOTH
def test_command_that_ends_unread_holds_up_no_other_and_loses_nothing(start, node, word, backend):
    process, pipe = start("yes", word)
    pid = until_blocked(node, word)
    written = int(node.run(["grep", "wchar", f"/proc/{pid}/io"]).stdout.split()[1])
    node.run(["busybox", "kill", pid], timeout=LONG)
    node.run(["sleep", "3"], timeout=LONG)  # Docker cuts the output off after two seconds
    assert len(pipe.read()) > written - 100  # less what its start wrote
    assert process.wait(LONG) == 128 + signal.SIGTERM


@ON_BOTH
def test_time_out_of_a_command_that_nobody_reads(cluster, node, word, backend):
    def spawn(words, tty):
        return connect(backend).spawn(cluster.name, node.name, words, tty=tty)

    running = RunningCommand(
        spawn, node.name, ["yes", word], user="user1", workdir=None, env={}, tty=False
    )
    assert until_blocked(node, word) == str(running.pid)
    with pytest.raises(SlxcError, match="timed out"), running.deadline(0):
        until("the command has ended", lambda: not processes(node, word))


@ON_BOTH
def test_words_that_are_not_utf8_arrive_as_they_are(slxc, node, backend, caplog):
    words = [b"caf\xe9", bytes(range(1, 256)), b"", b"\\xe9 \\c\n", "é".encode()]
    folder = os.fsdecode(b"/tmp/caf\xe9")
    with caplog.at_level(logging.INFO):
        node.run(["mkdir", "-p", folder])
    assert rb"/tmp/caf\xe9" in caplog.text.encode()

    options = ["--workdir", folder, "--env", os.fsdecode(b"A=\xff")]
    command = ["sh", "-c", r'printf "%s\0" "$(pwd -P)" "$A" "$@"', "sh", *map(os.fsdecode, words)]
    done = slxc("exec", *options, "--", *command, text=False)
    assert done.stdout.split(b"\0")[:-1] == [b"/tmp/caf\xe9", b"\xff", *words]


def test_exec_with_closed_and_full_streams(slxc, node, word):
    def run(redirection, script, status=0):
        command = [program, "exec", "--", "sh", "-c", script, word]
        return slxc("-c", f'exec "$@" {redirection}', "sh", *command, status=status)

    program, slxc.program = slxc.program, "sh"
    assert run("<&-", "cat; echo end").stdout == "end\n"
    assert run("2>&-", "echo a >&2; echo b").stdout == "b\n"
    run("<&- >&- 2>&-", "exit 7", 7)
    assert "standard output: it is closed" in run(">&-", "echo a", 1).stderr
    assert "standard output: No space left" in run(">/dev/full", "exec yes $0", 1).stderr
    until("the command has ended", lambda: not processes(node, word))


class Proxy(socketserver.ThreadingUnixStreamServer):
    """In front of Docker. It holds back the requests that have certain bytes."""

    daemon_threads = True

    def __init__(self, path):
        super().__init__(str(path), None)
        self.address, self.stalls_at = f"unix://{path}", b"\0\0"
        self.engine = os.environ.get("DOCKER_HOST", "unix:///var/run/docker.sock")[7:]
        self.holds, self.resumed, self.served = (threading.Event() for _ in range(3))

    def finish_request(self, client, _):
        def answer():
            with suppress(OSError):
                while data := engine.recv(1 << 16):
                    with suppress(OSError):  # an engine goes on without its client
                        client.sendall(data)
                client.shutdown(socket.SHUT_WR)

        with socket.socket(socket.AF_UNIX) as engine:
            engine.connect(self.engine)
            answering, was_held = threading.Thread(target=answer, daemon=True), False
            answering.start()
            with suppress(OSError):
                while data := client.recv(1 << 16):
                    if self.stalls_at in data:
                        was_held = True
                        self.holds.set()
                        self.resumed.wait()
                    engine.sendall(data)
            if was_held:
                answering.join(2)  # so that the engine acts before it learns that nobody waits
            with suppress(OSError):
                engine.shutdown(socket.SHUT_WR)
            answering.join()
        if was_held:
            self.served.set()


@pytest.fixture
def proxy(tmp_path_factory):
    with Proxy(tmp_path_factory.mktemp("proxy") / "socket") as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        # So that a time-out which does not work fails the test, and does not hang it.
        rescue = threading.Timer(LONG, server.resumed.set)
        rescue.start()
        yield server
        rescue.cancel()
        server.resumed.set()
        server.shutdown()


@pytest.fixture
def behind_proxy(proxy, cluster, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setenv("DOCKER_HOST", proxy.address)
        return attach(cluster.name).controller


@pytest.mark.slow
def test_time_out_covers_the_start_and_the_command_never_runs(proxy, behind_proxy, node, word):
    proxy.stalls_at = b"/start "
    with pytest.raises(SlxcError, match=r"(?s)timed out.*had not started it"):
        behind_proxy.run(["touch", f"/tmp/{word}"], timeout=1)
    assert not proxy.resumed.is_set()
    proxy.resumed.set()
    assert proxy.served.wait(LONG)
    assert not node.run(["test", "-e", f"/tmp/{word}"], check=False).ok


def test_command_does_not_start_after_its_caller_has_exited(slxc, proxy, node, word):
    proxy.stalls_at = b"/start "
    env = {"DOCKER_HOST": proxy.address}
    with slxc.start("exec", "touch", f"/tmp/{word}", env=env, stdin=subprocess.DEVNULL) as process:
        assert proxy.holds.wait(LONG)
        process.terminate()
        assert process.wait(LONG) == 130
    proxy.resumed.set()
    assert proxy.served.wait(LONG)
    assert not node.run(["test", "-e", f"/tmp/{word}"], check=False).ok


@pytest.mark.parametrize(
    ("stalls_at", "script"), [('"kill"', "sleep 600; :"), ("GET /v{}/exec/", "true")]
)
@pytest.mark.slow
def test_time_out_covers_the_signal_and_the_status(
    proxy, behind_proxy, node, word, engine, stalls_at, script
):
    proxy.stalls_at = stalls_at.format(engine.api.api_version).encode()
    with pytest.raises(SlxcError, match="timed out after 3 s"):
        behind_proxy.run(["sh", "-c", script, word], timeout=3)
    assert proxy.holds.is_set()
    assert not proxy.resumed.is_set()
    proxy.resumed.set()
    until("the command has ended", lambda: not processes(node, word))
