"""Partitions, features, users, mounts, set-up scripts, variables and capabilities."""

import os
import tempfile
from pathlib import Path

import pytest

from slxc import CommandError

AWKWARD = """it's "$HOME" \\ `id` #"""
DATA = Path(
    tempfile.gettempdir(), f"slxc data-{os.getuid()}-{os.environ.get('PYTEST_XDIST_WORKER')}"
)
DATA.mkdir(0o700, exist_ok=True)
pytestmark = pytest.mark.cluster(
    nodes=[
        {"names": "cn1", "features": ["fast", "ib"], "capabilities": ["cap_ipc_lock"]},
        {"names": "cn2"},
    ],
    partitions=[
        {"name": "debug", "nodes": "cn2", "conf": {"MaxTime": 30, "AllowGroups": ["lab", "root"]}},
        {"name": "long", "default": True},
    ],
    slurm={"conf": {"EnforcePartLimits": "ALL"}},
    users=[{"name": "ada", "uid": 1001, "groups": ["lab"], "sudo": False}],
    mounts=[
        {"source": DATA, "target": "/my data"},
        {"source": "sites", "target": "/sites", "readonly": True, "nodes": "cn1"},
    ],
    setup=["sites/setup.sh", {"source": "sites/setup.sh", "nodes": "cn2", "user": "ada"}],
    env={"SITE": AWKWARD, "PATH": "/opt/site/bin:/usr/local/sbin:/usr/bin:/usr/sbin"},
)


def test_partitions_and_features(cluster):
    assert cluster.sbatch("true").info.partition == "long"
    assert cluster.srun(["hostname"], partition="debug", user="ada").stdout == "cn2\n"
    with pytest.raises(CommandError, match="group not permitted"):
        cluster.sbatch("true", partition="debug")
    assert cluster.srun(["hostname"], constraint="fast&ib").stdout == "cn1\n"
    assert cluster.node("cn1").info.features == ("fast", "ib")
    assert sorted(cluster.node("cn2").info.partitions) == ["debug", "long"]


def test_user_has_her_uid_everywhere_and_user1_makes_way(cluster, sh):
    ids = cluster.srun(["sh", "-c", "id -u; id -Gn; touch ~/mine"], user="ada", nodes=2).stdout
    assert sorted(ids.splitlines()) == ["1001", "1001", "group1 lab", "group1 lab"]
    assert not sh("sudo -n true", user="ada", check=False).ok
    assert sh("id -u; sudo -n stat -c %U ~ /home/ada").stdout == "1004\nuser1\nada\n"


@pytest.mark.cgroups
def test_what_any_job_writes_to_a_mount_is_the_host_users(cluster, name, image):
    (folder := DATA / name).mkdir(0o700)
    (folder / "input").write_text("from the host\n")
    script = f"cd '/my data/{name}'; mkdir -p $USER; flock input cp input $USER/$(hostname)"
    cluster.srun(["sh", "-ec", script], nodes=2, user="ada")
    cluster.srun(["sh", "-ec", script], nodelist="cn1", user="root")
    inside = ["sh", "-c", "echo hi >/data/inside"]
    cluster.srun(inside, container_image=image, container_mounts=f"/my data/{name}:/data")

    made = {str(path.relative_to(folder)): path.stat().st_uid for path in folder.rglob("*")}
    paths = ["input", "inside", "ada", "ada/cn1", "ada/cn2", "root", "root/cn1"]
    assert made == dict.fromkeys(paths, os.getuid())
    assert (folder / "ada/cn2").read_text() == "from the host\n"
    cluster.controller.run(["rm", "-r", f"/my data/{name}"])


def test_lock_in_a_mount_holds_across_nodes(cluster, sh, name):
    lock = f"'/my data/{name}'"
    job = cluster.sbatch(f"flock {lock} sh -c 'touch {name}; sleep 600'", nodelist="cn1")
    sh(f"until [ -e {name} ]; do sleep 0.05; done")
    assert not sh(f"flock -n {lock} true", "cn2", check=False).ok
    job.cancel()
    sh(f"flock -w 10 {lock} true; rm {lock}", "cn2")


def test_read_only_mount_on_one_node(sh):
    assert "Read-only" in sh("cat /sites/setup.sh; touch /sites/x", "cn1", check=False).stderr
    assert not sh("ls /sites", "cn2", check=False).ok


def test_set_up_scripts_ran_in_order_on_their_nodes(cluster, sh):
    assert sh("cat /local/set-up-by", "cn1").stdout == "root with 2 nodes\n"
    cluster.node("cn2").stop()
    cluster.node("cn2").start()
    assert sh("cat /local/set-up-by", "cn2").stdout == "root with 2 nodes\nada with 2 nodes\n"


def test_variables_are_text_in_commands_shells_and_jobs(cluster, sh):
    assert cluster.srun(["printenv", "SITE"]).stdout == f"{AWKWARD}\n"
    assert sh("bash -lc 'printenv SITE PATH'").stdout.startswith(f"{AWKWARD}\n/opt/site/bin:")
    assert cluster.srun(["printenv", "SITE"], env={"SITE": "mine"}).stdout == "mine\n"


def test_capability_is_added_to_its_nodes(cluster, sh):
    lock = "python3 -c 'import ctypes; exit(ctypes.CDLL(None).mlockall(1))'"
    assert sh(f"ulimit -l 0; {lock}", "cn1", user="root").ok
    if cluster.controller.host.file("/.dockerenv").exists:  # LXD's nodes have it anyway
        assert sh(f"ulimit -l 0; {lock}", "cn2", user="root", check=False).returncode == 255
