"""The process that makes `slxc exec` and the commands of `slxc env` quick."""

import os
import pty
import signal
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from slxc.backends import NAMES
from slxc.paths import relay_socket
from slxc.waiting import NotYet, wait_for

# An engine starts a command with no parent in the node, and a relay's have one.
PARENT = ["exec", "--", "sh", "-c", "echo $PPID"]


@pytest.fixture
def slxc(slxc, cluster):
    slxc.env["SLXC_CLUSTER"] = cluster.name
    slxc("exec", "true")
    return slxc


def relays_of(name):
    found = subprocess.run(["pgrep", "-f", f"relay_server {name} "], capture_output=True)
    return list(map(int, found.stdout.split()))


def until_none_is_left(name):
    def probe():
        if left := relays_of(name):
            raise NotYet(left)

    wait_for("the relay to end", probe)


@pytest.mark.parametrize(
    "backend", [pytest.param(each, marks=pytest.mark.cluster(backend=each)) for each in NAMES]
)
def test_commands_at_once_keep_their_streams_apart_and_whole(slxc, backend):
    def echo(number):
        data = os.urandom(1_000_000)
        script = f"echo $PPID >&2; cat; exit {number}"
        done = slxc("exec", "--", "sh", "-c", script, input=data, text=False, status=number)
        return done.stdout == data, int(done.stderr) != 0

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(echo, range(4))) == [(True, True)] * 4


def test_relay_is_its_users_alone_and_no_command_depends_on_it(slxc, cluster):
    assert stat.S_IMODE(relay_socket(cluster.name).parent.stat().st_mode) == 0o700
    assert slxc(*PARENT).stdout != "0\n"
    assert slxc(*PARENT, env={"SLXC_RELAY": "0"}).stdout == "0\n"
    ours, theirs = pty.openpty()
    with open(ours, "wb"), open(theirs, "rb") as terminal:
        assert slxc(*PARENT, stdin=terminal).stdout == "0\n"
    for pid in relays_of(cluster.name):
        if Path(f"/proc/{pid}").exists():
            os.kill(pid, signal.SIGKILL)
    until_none_is_left(cluster.name)
    assert [slxc(*PARENT).stdout == "0\n" for _ in range(2)] == [True, False]


def test_relay_ends_with_the_login_node(slxc, cluster):
    assert slxc(*PARENT).stdout != "0\n"
    cluster.login.stop()
    until_none_is_left(cluster.name)
    assert "ctl is not running" in slxc.error("exec", "true")
