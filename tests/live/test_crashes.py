"""SIGKILL at seeded points, and two commands at once."""

import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import slxc as api
from slxc.connection import connect_to
from slxc.waiting import NotYet, wait_for

BEFORE = "files = [{source = 'motd', target = '/etc/motd'}]\n[[nodes]]\nnames = 'cn[1-2]'\n"
CHANGES = {
    "resize": "slurm.conf.KillWait = 7\nusers = [{name = 'ada'}]\n[[nodes]]\nnames = 'cn[2-3]'\n",
    "replace": "[[nodes]]\nnames = 'cn[1-2]'\ngpus = 1\n",
}
# Each command with the fewest steps that it has, how many points it gets, and how many are quick.
COMMANDS = {
    ("docker", "up"): (23, 10, 1),
    ("docker", "down"): (15, 5, 1),
    ("docker", "resize"): (40, 9, 1),
    ("docker", "replace"): (52, 9, 0),
    ("lxd", "up"): (18, 4, 0),
    ("lxd", "down"): (14, 2, 0),
    ("lxd", "resize"): (18, 3, 0),
    ("lxd", "replace"): (30, 3, 0),
}
IMAGE_STEPS, IMAGE_POINTS = 12, 5


def points(*commands):
    for (backend, command), (steps, count, quick) in COMMANDS.items():
        seeded = random.Random(f"{backend} {command}")
        for index, step in enumerate(seeded.sample(range(1, steps + 1), count)):
            delay = seeded.choice([0, 0.005, 0.02])
            marks = [] if index < quick else [pytest.mark.slow]
            if command in commands:
                yield pytest.param(backend, command, step, delay, marks=marks)


@pytest.fixture
def write(slxc, name, backend):
    (slxc.folder / "motd").write_text("hello")
    return lambda text: (slxc.folder / "cluster.toml").write_text(f"backend = '{backend}'\n{text}")


@pytest.fixture
def kill(slxc):
    def run(step, delay, *arguments):
        command = [sys.executable, Path(__file__).with_name("dying_slxc.py"), step, delay]
        done = subprocess.run(
            list(map(str, [*command, *arguments])),
            cwd=slxc.folder,
            env=slxc.env,
            capture_output=True,
        )
        assert done.returncode == -signal.SIGKILL, done.stderr.decode()

    return run


def assert_converges(slxc, name, nodes):
    slxc("up", "--yes")
    assert slxc("up", "--dry-run").stdout == "Nothing to change\n"
    cluster = api.attach(name)
    step = cluster.srun(["hostname"], nodes=len(nodes), container_image="registry.test#debian")
    assert sorted(step.stdout.split()) == nodes
    assert sorted(connect_to(name).state().nodes) == [*nodes, "ctl"]
    return cluster


@pytest.mark.parametrize(("backend", "command", "step", "delay"), list(points("up")))
def test_killed_up(slxc, name, write, kill, objects_of, command, step, delay):
    write(BEFORE)
    kill(step, delay, command)
    if step % 3:
        assert_converges(slxc, name, ["cn1", "cn2"])
    slxc("down")
    assert objects_of(name) == []


@pytest.mark.slow
@pytest.mark.parametrize(("backend", "command", "step", "delay"), list(points("down")))
def test_killed_down(slxc, name, write, kill, objects_of, command, step, delay):
    (slxc.folder / "mine").mkdir()
    write("mounts = [{source = 'mine', target = '/data'}]")
    slxc("up")
    slxc("exec", "--", "sh", "-c", "echo whole >/data/file")
    kill(step, delay, command)
    if step % 2:
        assert_converges(slxc, name, ["cn1", "cn2"])
    slxc("down")
    assert objects_of(name) == []
    assert (slxc.folder / "mine/file").read_text() == "whole\n"


@pytest.mark.parametrize(("backend", "command", "step", "delay"), list(points(*CHANGES)))
@pytest.mark.slow
def test_killed_reconcile(slxc, name, write, kill, command, step, delay):
    write(BEFORE)
    slxc("up")
    cluster = api.attach(name)
    cluster.node("cn2").run(["sh", "-c", "echo whole | tee ~/file /shared/file /local/file"])
    job = cluster.sbatch("true", hold=True)

    write(CHANGES[command])
    kill(step, delay, "up", "--yes")
    if goes_back := step % 3 == 0:
        write(BEFORE)
    nodes = ["cn2", "cn3"] if command == "resize" and not goes_back else ["cn1", "cn2"]
    cluster = assert_converges(slxc, name, nodes)
    read = cluster.srun(["cat", "file", "/shared/file", "/local/file"], nodelist="cn2")
    assert read.stdout == "whole\n" * 3
    assert job.state == "PENDING"
    assert [
        each.run(["cat", "/etc/motd"], check=False).stdout == "hello" for each in cluster.nodes
    ] == [goes_back] * 3


@pytest.mark.slow
def test_killed_image_builds(slxc, kill, tmp_path_factory):
    cache, temporary = slxc.folder / "cache", tmp_path_factory.mktemp("of-mmdebstrap")
    slxc.env |= {"SLXC_CACHE_DIR": str(cache), "TMPDIR": str(temporary)}

    def is_tidy():
        if left := list(temporary.iterdir()):
            raise NotYet(left)

    for step in random.Random("image").sample(range(1, IMAGE_STEPS + 1), IMAGE_POINTS):
        kill(step, 0, "image", "build", "debian")
        assert list((cache / "slxc-cache/built").iterdir()) == []
    built = slxc("image", "build", "debian").stdout.strip()
    subprocess.run(["rdsquashfs", "--stat", "etc/passwd", built], check=True)
    assert list((cache / "slxc-cache/partial").iterdir()) == []
    wait_for("the killed builds to clean up", is_tidy)


@pytest.mark.parametrize("backend", ["docker"])
@pytest.mark.parametrize(
    "commands",
    [
        ("up", "up --nodes 3"),
        ("up", "down"),
        ("up --nodes 1 --yes", "stop"),
        ("fault reboot cn1", "up"),
    ],
    ids=" and ".join,
)
@pytest.mark.slow
def test_two_commands_at_once(slxc, name, write, objects_of, commands):
    write(BEFORE)
    if commands[0] != "up":
        slxc("up")
    for process in [slxc.start(*each.split()) for each in commands]:
        _, stderr = process.communicate()
        assert process.returncode == 0, stderr
    assert_converges(slxc, name, ["cn1", "cn2"])
    slxc("down")
    assert objects_of(name) == []
