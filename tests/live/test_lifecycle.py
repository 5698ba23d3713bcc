"""up and down, also when things go wrong."""

import json
import signal

import pytest

import slxc as api
from slxc.backends import NAMES, connect
from slxc.backends.lxd import labels
from slxc.cluster.cluster import connection_of
from slxc.imaging.in_engine import ensure_node_image
from slxc.progress import Progress
from slxc.waiting import NotYet, wait_for

# A process whose ids have no mapping may not make a user namespace, so the kernel itself refuses.
REFUSING_PLUGIN = """
import ctypes
from slxc.guest.spank import Plugin

class Refuse(Plugin):
    def task_init(self, spank):
        ctypes.CDLL(None).unshare(0x10000000)
"""


SLOW_ON_LXD = pytest.mark.parametrize(
    "backend", ["docker", pytest.param("lxd", marks=pytest.mark.slow)]
)


@pytest.mark.slow
def test_two_clusters_side_by_side_share_nothing(cluster, new_name, objects_of):
    with api.up(api.load_spec(name=new_name(), nodes=1)) as other:
        other.srun(["touch", "/shared/of-the-other"])
        assert not cluster.controller.host.file("/shared/of-the-other").exists
        credential = other.controller.run(["munge", "-n"]).stdout
        assert (
            "Invalid credential"
            in cluster.controller.run(["unmunge"], input=credential, check=False).stderr
        )
    assert objects_of(other.name) == []
    assert cluster.srun(["true"], nodes=2).ok


def test_nodes_are_not_privileged_and_offline(cluster, engine):
    assert (
        engine.containers.get(f"slxc.{cluster.name}.cn1").attrs["HostConfig"]["Privileged"] is False
    )
    node = cluster.node("cn1").host
    mounts = node.check_output("findmnt -no FSTYPE,OPTIONS /proc/sys").splitlines()
    assert [each.split(",")[0].split() for each in mounts] == [["proc", "ro"], ["tmpfs", "rw"]]
    assert node.check_output("findmnt -no OPTIONS /sys").startswith("ro,")
    (network,) = engine.networks.list(filters={"label": f"slxc.cluster={cluster.name}"})
    assert network.attrs["Internal"] is True


@pytest.mark.slow
@SLOW_ON_LXD
def test_up_again_restores_nodes_and_keeps_files(slxc, name, backend):
    (slxc.folder / "motd").write_text("one")
    files = "[[files]]\nsource = 'motd'\ntarget = '/shared/motd'"
    (slxc.folder / "cluster.toml").write_text(f"backend = '{backend}'\n{files}")
    slxc("up")
    slxc("exec", "--", "sudo", "sh", "-c", "echo edited >/shared/motd")
    connect(backend).set_running(name, "cn1", False)
    connect(backend).remove(name, "cn2")
    states = [node["state"] for node in json.loads(slxc("status", "--json").stdout)["nodes"]]
    assert states == ["running", "stopped", "missing"]

    with api.attach(name) as attached:
        attached.controller.stop_daemon("slurmctld")
    slxc("up", "-f", f"../{slxc.folder.name}/cluster.toml")
    assert slxc("exec", "--", "srun", "-N2", "cat", "/shared/motd").stdout == "edited\n" * 2

    (other,) = set(NAMES) - {backend}
    assert f"exists on {backend}, not on {other}" in slxc.error("up", "--backend", other)
    (slxc.folder / "motd").write_text("two")
    assert "your edits to /shared/motd" in slxc.error("up")
    assert slxc("exec", "--", "cat", "/shared/motd").stdout == "edited\n"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"cluster.toml": "slurm.conf.KilWait = 1"}, "unrecognized key: KilWait"),
        ({"cluster.toml": "pyxis.conf.runtime_path = '/a/b'"}, "couldn't mkdir /a/b"),
        (
            {"cluster.toml": "plugins = [{source = 'p.py'}]", "p.py": "import nothing_like_it"},
            "No module named 'nothing_like_it'",
        ),
        (
            {"cluster.toml": "plugins = [{source = 'p.py'}]", "p.py": REFUSING_PLUGIN},
            "nodes cannot make user namespaces",
        ),
    ],
    ids=["slurmctld", "slurmd", "plugin", "user namespaces"],
)
def test_failed_up_says_why_and_leaves_nothing(slxc, name, objects_of, files, message):
    for file, text in files.items():
        (slxc.folder / file).write_text(text)
    assert message in slxc.error("up")
    assert objects_of(name) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("PartitionName = false", "its first job failed"),
        ("MpiDefault = 'pmix_v9'", "lacks the plugin of MpiDefault"),
    ],
)
def test_cluster_that_can_run_no_job_is_not_ready(slxc, name, setting, cause):
    (slxc.folder / "cluster.toml").write_text(f"slurm.conf.{setting}")
    assert cause in slxc.error("up")


@SLOW_ON_LXD
@pytest.mark.slow
def test_failed_init_is_shown(slxc, name, backend):
    (slxc.folder / "broken").write_text("#!/bin/sh\necho no cgroups today; exit 1")
    (slxc.folder / "broken").chmod(0o755)
    files = "[[files]]\nsource = 'broken'\ntarget = '/usr/libexec/slxc/prepare-cgroups'"
    (slxc.folder / "cluster.toml").write_text(files)
    assert "no cgroups today" in slxc.error("up", "--backend", backend)


def test_copied_spec_is_checked_again():
    with pytest.raises(api.SlxcError, match="cannot name a cluster"):
        api.up(api.ClusterSpec().model_copy(update={"name": ""}))


@pytest.mark.slow
def test_failed_up_can_be_kept(slxc, name):
    (slxc.folder / "cluster.toml").write_text("slurm.conf.KilWait = 1")
    slxc.error("up", "--keep")
    assert "KilWait" in slxc("logs", "slurmctld").stdout


def start_and_signal(slxc, objects_of, name, objects, number, backend):
    def far_enough():
        if len(objects_of(name)) < objects:
            raise NotYet

    with slxc.start("up", "--backend", backend) as up:
        wait_for(f"{objects} objects", far_enough, timeout=900)
        up.send_signal(number)
        assert up.wait() != 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@SLOW_ON_LXD
def test_interrupted_up_cleans_up(slxc, name, objects_of, number, backend):
    start_and_signal(slxc, objects_of, name, 3, number, backend)
    assert objects_of(name) == []


@pytest.mark.parametrize("objects", [1, 4, 12])
@SLOW_ON_LXD
def test_down_removes_all_that_a_killed_up_left(slxc, name, objects_of, objects, backend):
    start_and_signal(slxc, objects_of, name, objects, signal.SIGKILL, backend)
    slxc("down")
    assert objects_of(name) == []


@SLOW_ON_LXD
@pytest.mark.slow
def test_up_completes_a_killed_up(slxc, name, objects_of, backend):
    start_and_signal(slxc, objects_of, name, 12, signal.SIGKILL, backend)
    slxc("up", "--backend", backend)
    assert sorted(slxc("exec", "--", "srun", "-N2", "hostname").stdout.split()) == ["cn1", "cn2"]


def test_down_spares_look_alikes_and_up_does_not_adopt_them(slxc, name, engine, objects_of):
    image = f"slxc-image:{ensure_node_image(connect('docker'), api.ClusterSpec(), Progress())}"
    # As a container made from a committed node has.
    inherited = {"slxc.cluster": name, "slxc.node": "cn1", "slxc.format": "1"}
    strangers = [
        engine.containers.create(image, "true", name=f"slxc.{name}.mine", labels=inherited),
        engine.networks.create(f"slxc.{name}.net", internal=True),
        engine.volumes.create(f"slxc.{name}.home"),
    ]
    try:
        assert "slxc did not make it" in slxc.error("up")
        slxc("down")
        assert objects_of(name) == sorted(each.name for each in strangers)
    finally:
        for each in strangers:
            each.remove()


@pytest.mark.cluster(backend="lxd")
def test_down_spares_a_copy_of_a_volume_in_lxd(cluster, slxc, name, lxd, objects_of):
    volumes = lxd.project.storage_pools[labels.HOME].volumes.custom
    keys = labels.of_cluster(name) | {labels.PATH: "/home"}
    volumes.post(json={"name": f"{name}-backup", "config": keys})
    try:
        slxc("down")
        assert objects_of(name) == [f"{name}-backup"]
    finally:
        volumes[f"{name}-backup"].delete()


def test_cluster_of_a_newer_format_is_listed_and_removable_but_not_used(slxc, name, engine):
    engine.volumes.create(f"slxc.{name}.home", labels={"slxc.cluster": name, "slxc.format": "99"})
    assert "made by a newer slxc" in slxc.error("up")
    assert name in slxc("ls").stdout
    slxc("down")
    assert name not in slxc("ls").stdout


@SLOW_ON_LXD
def test_node_that_dies_during_a_request_gives_its_last_words(slxc, name, write):
    write("nodes = [{names = 'cn1'}]")
    slxc("up")
    node = connection_of(api.attach(name)).nodes["cn1"]
    last_act = "echo out of luck >/proc/1/fd/2; kill 1; sleep 60"
    with pytest.raises(api.SlxcError, match=r"cn1 is not running\n(.*\n)*.*out of luck"):
        node.call("survey.undo", commands=[("root", ["sh", "-c", last_act])])
