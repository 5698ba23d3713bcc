"""Nodes that disagree with their cluster: in size, key, name or permissions."""

import re

import pytest

from slxc.waiting import NotYet, wait_for

# A cluster of their own, which they spoil and mend.
pytestmark = pytest.mark.cluster(nodes=[{"names": "cn[1-2]", "cpus": 1024, "memory": "8T"}])


@pytest.fixture
def restart(cluster):
    def restart_daemons(node, *daemons):
        for daemon in daemons:
            cluster.node(node).stop_daemon(daemon)
            cluster.node(node).start_daemon(daemon)

    return restart_daemons


@pytest.fixture
def wait_for_state(sh):
    def wait(node, pattern):
        def matches():
            line = sh(f"sinfo --noheader --nodes={node} --format='%T %E'").stdout
            if not re.match(pattern, line):
                raise NotYet(line)

        wait_for(f"{node} to be {pattern}", matches)

    return wait


@pytest.mark.slow
def test_generated_configuration_may_exceed_the_host(cluster, sh):
    assert sh("sinfo -h -o '%C %T'").stdout == "0/2048/0/2048 idle\n"
    assert cluster.srun(["true"], nodes=2, mem="8T").ok


@pytest.mark.parametrize(
    ("figure", "reason"), [("RealMemory", "Low Real_?Memory"), ("CPUs", "Low (socket|CPUs)")]
)
@pytest.mark.slow
def test_node_smaller_than_slurm_conf_says_is_drained(
    cluster, sh, restart, wait_for_state, figure, reason
):
    def configure(script):
        for node in ("ctl", "cn1", "cn2"):
            sh(f"cd /etc/slurm; {script}", node, user="root")
            restart(node, cluster.node(node).daemons[0])

    found = dict(re.findall(r"(\w+)=(\d+)", sh("slurmd -C", "cn1").stdout))
    size = {key: int(found[key]) + (key == figure) for key in ("CPUs", "RealMemory")}
    line = "NodeName=cn[1-2] CPUs={CPUs} RealMemory={RealMemory}".format(**size)
    configure(f"sed -i.was '/config_overrides/d; /^NodeName/c {line}' slurm.conf")
    try:
        wait_for_state("cn1", "inval|drain")
        # Not from sinfo, which may still show an earlier reason.
        assert re.search(reason, cluster.controller.log("slurmctld"), re.IGNORECASE)
    finally:
        configure("mv slurm.conf.was slurm.conf")
        for node in ("cn1", "cn2"):
            wait_for_state(node, "drain")
            sh(f"scontrol update node={node} state=resume", user="root")
            wait_for_state(node, "idle")


def test_munged_keeps_the_key_that_it_started_with(cluster, sh, restart):
    with cluster.salloc(nodelist="cn2") as job:
        sh("cd /etc/munge; mv munge.key right; mungekey", "cn2", user="root")
        restart("cn2", "munged")
        sh("cd /etc/munge; mv right munge.key", "cn2", user="root")
        try:
            assert not job.srun(["true"], check=False).ok
            assert "Munge decode failed: Invalid credential" in cluster.node("cn2").log("slurmd")
        finally:
            restart("cn2", "munged", "slurmd")
    assert cluster.srun(["hostname"], nodelist="cn2").stdout == "cn2\n"


@pytest.mark.cgroups
def test_nodes_and_containers_agree_on_addresses_also_after_a_restart(cluster, crun, sh):
    address = sh("hostname -I", "cn1").stdout.strip()
    cluster.node("cn1").stop()
    cluster.node("cn1").start()
    assert sh("hostname -I", "cn1").stdout.strip() == address
    assert sh("getent hosts cn1").stdout.split() == [address, "cn1"]
    assert crun("getent hosts cn1", nodes=2).stdout.split() == [address, "cn1"] * 2
    names = crun("echo $SLURMD_NODENAME=$(uname -n)=$(cat /etc/hostname)", nodes=2).stdout
    assert sorted(names.split()) == ["cn1=cn1=cn1", "cn2=cn2=cn2"]


def test_loopback_name_can_be_switched_on(crun, sh):
    sh(
        "cp /etc/hosts /tmp; sed '/ cn1$/c 127.0.1.1 cn1' /tmp/hosts >/etc/hosts",
        "cn1",
        user="root",
    )
    try:
        lines = crun("getent hosts cn1", nodes=2, label=True).stdout.splitlines()
    finally:
        sh("cat /tmp/hosts >/etc/hosts", "cn1", user="root")
    assert [" 127.0.1.1 " in line for line in sorted(lines)] == [True, False]


@pytest.mark.differs("enroot")
@pytest.mark.cluster(
    nodes=[{"names": "cn[1-2]"}],
    files=[
        {
            "source": "sites/slurmd-without-user-namespaces.py",
            "target": "/usr/local/sbin/slurmd",
            "nodes": "cn2",
        }
    ],
    ready={"enabled": False},  # or `up` would find it
)
def test_refused_user_namespace_is_named(cluster, crun, nodes_stay_in_service):
    assert crun("true", nodelist="cn1").ok
    assert cluster.srun(["true"], nodelist="cn2").ok
    assert "user namespace" in crun("true", nodelist="cn2", check=False).stderr
