"""An engine at an ssh:// address, behind a real sshd."""

import os
import pty
import random
import select
import signal
import subprocess

import pytest
from own_engines import own_engines
from own_sshd import ADDRESS, own_sshd

from slxc import SlxcError, attach
from slxc.archive import pack
from slxc.backends import NodePlan, connect
from slxc.layered import LayerFile
from slxc.waiting import NotYet, wait_for

# The cluster's image has the sshd.
pytestmark = [pytest.mark.slow, pytest.mark.cluster(backend="docker", services={"ssh": True})]

ENGINE = os.environ.get("DOCKER_HOST", "unix:///var/run/docker.sock")
LONG = 60


@pytest.fixture
def image_with_sshd(engine, cluster):
    return engine.containers.get(f"slxc.{cluster.name}.ctl").attrs["Image"]


@pytest.fixture
def over_ssh(slxc, cluster, engine, image_with_sshd, tmp_path):
    """Makes the `slxc` fixture's commands go that way, and gives the variables that do so."""
    with own_sshd(engine, image_with_sshd, ENGINE, tmp_path / "ssh") as path:
        variables = {"DOCKER_HOST": ADDRESS, "PATH": path}
        slxc.env |= variables | {"SLXC_CLUSTER": cluster.name}
        yield variables


def until(what, condition):
    def probe():
        if not condition():
            raise NotYet

    wait_for(what, probe, timeout=LONG)


def processes(cluster, pattern):
    return cluster.controller.run(["pgrep", "-xf", pattern], check=False).stdout.split()


def test_input_ends_and_streams_and_status_are_untouched(slxc, over_ssh):
    data = random.Random(1).randbytes(5 << 20) + b"\n~.\n"  # which ends an ssh with a terminal
    script = r"cat; printf 'a\r\n\377' >&2; exit 42"
    with slxc.start("exec", "--", "sh", "-c", script, text=False) as process:
        try:
            assert process.communicate(data, LONG) == (data, b"a\r\n\xff")
        finally:
            process.kill()
    assert process.returncode == 42
    assert slxc("exec", "--", "head", "-c2", input="x" * (5 << 20)).stdout == "xx"


def test_shell_has_a_terminal_of_our_size(slxc, over_ssh):
    ours, theirs = pty.openpty()
    env = {"COLUMNS": "111", "LINES": "33"}
    with slxc.start("shell", stdin=theirs, stdout=theirs, stderr=theirs, env=env) as process:
        os.close(theirs)
        screen = b""
        while b"user1@ctl" not in screen:
            screen += os.read(ours, 1000)
        os.write(ours, b"stty size; exit 3\r")
        assert process.wait(LONG) == 3
    assert b"33 111" in os.read(ours, 10_000)
    os.close(ours)


def test_ctrl_c_reaches_the_command_and_spares_ssh(slxc, over_ssh):
    script = "trap 'echo caught; exit 9' INT; echo ready; sleep 60"
    with slxc.start("exec", "--", "sh", "-c", script, process_group=0) as process:
        assert process.stdout.readline() == "ready\n"
        os.killpg(process.pid, signal.SIGINT)
        assert (process.stdout.read(), process.wait()) == ("caught\n", 9)


def test_time_out_ends_the_command(cluster, over_ssh, monkeypatch):
    with monkeypatch.context() as patched:
        for name, value in over_ssh.items():
            patched.setenv(name, value)
        with pytest.raises(SlxcError, match=r"(?s)timed out after 10 s.*stdout:\s+began"):
            attach(cluster.name).controller.run(["sh", "-c", "echo began; sleep 601"], timeout=10)
    until("the command has ended", lambda: not processes(cluster, "sleep 601"))


def test_unread_output_makes_the_command_wait_and_none_is_lost(slxc, cluster, over_ssh):
    node, (reader, writer) = cluster.controller, os.pipe()
    with slxc.start("exec", "yes", "unread", stdout=writer) as process, open(reader, "rb") as pipe:
        until("the pipe is full", lambda: not select.select([], [writer], [], 0)[1])
        os.close(writer)
        (pid,) = processes(cluster, "yes unread")
        count = f"grep wchar /proc/{pid}/io"
        waits = ["sh", "-c", f'a=$({count}); sleep 2; test "$a" = "$({count})"']
        until("the command waits", lambda: node.run(waits, check=False).ok)
        written = int(node.run(["sh", "-c", count]).stdout.split()[1])
        node.run(["busybox", "kill", pid], timeout=LONG)
        node.run(["sleep", "3"], timeout=LONG)  # Docker cuts the output off after two seconds
        assert len(pipe.read()) > written - 100  # less what its start wrote
        assert process.wait(LONG) == 128 + signal.SIGTERM


def test_cluster_from_up_to_down(slxc, over_ssh, new_name, main_job, objects_of):
    name = slxc.env["SLXC_CLUSTER"] = new_name()
    (slxc.folder / "cluster.toml").write_text("[services]\nssh = true")
    slxc("up")
    assert main_job() == "/marker\n/marker\n"
    # The server's files are not taken for ours, although here they happen to be.
    assert "/opt/slxc/host" not in slxc("exec", "cat", "/proc/mounts").stdout
    (slxc.folder / "note").write_text("carried in")
    slxc("cp", "note", ":")
    assert slxc("exec", "--", "srun", "cat", "note").stdout == "carried in"
    slxc("down")
    assert objects_of(name) == []


def test_refusals_come_in_sshs_words(slxc, over_ssh, tmp_path):
    refused = slxc.error("status", env={"DOCKER_HOST": "ssh://nobody@Engine"})
    assert "Permission denied (publickey)" in refused
    assert "`ssh ssh://nobody@Engine docker version`" in refused
    assert "/absent.sock" in slxc.error("status", env={"DOCKER_HOST": f"{ADDRESS}/absent.sock"})
    (tmp_path / "ssh/known_hosts").unlink()
    assert "Host key verification failed" in slxc.error("status")


@pytest.mark.parametrize("host", [ADDRESS, "rack2"])
def test_one_of_several_hosts(engine, image_with_sshd, tmp_path, monkeypatch, host):
    with (
        own_engines("docker", 2) as (first, second),
        own_sshd(engine, image_with_sshd, second.address, tmp_path / "ssh") as path,
        monkeypatch.context() as patched,
    ):
        for name, value in (first.env | {"PATH": path, "DOCKER_CONFIG": str(tmp_path)}).items():
            patched.setenv(name, value)
        (tmp_path / "config.json").write_text("{}")
        context = ["docker", "context", "create", "rack2", "--docker", f"host={ADDRESS}"]
        subprocess.run(context, check=True)

        backend = connect("docker", [None, host])
        (tmp_path / "empty.tar").write_bytes(pack([]).read())
        backend.images.add("empty", [LayerFile.of(tmp_path / "empty.tar")])
        subnet = backend.create_network("spread", "{}", internet=False)
        backend.create_node("spread", NodePlan("a", "empty", ("true",), str(subnet[2]), host=host))
        assert "slxc.spread.a" in second.objects()
        assert connect("docker").clusters()["spread"].hosts == {"a": host}
        connect("docker").remove("spread")
        assert second.objects() == []
