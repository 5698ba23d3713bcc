"""A cluster that is broken on purpose, and what Slurm makes of it."""

import pytest

from slxc import SlxcError
from slxc.waiting import NotYet, wait_for


def wait_until_down(node):
    def is_down():
        if (info := node.info).state != "DOWN":
            raise NotYet(repr(info))

    wait_for(f"Slurm to miss {node.name}", is_down)


def reaches(cluster, node, other):
    port = 6817 if other == "ctl" else 6818
    knock = ["timeout", "1", "bash", "-c", f": </dev/tcp/{other}/{port}"]
    return cluster.node(node).run(knock, check=False).ok


@pytest.mark.slow
def test_container_job_is_requeued_after_its_node_dies(cluster, image, name):
    job = cluster.sbatch(
        f"""
        srun --container-image={image} --container-mounts=/shared sh -c '
            [ -n "$SLURM_RESTART_COUNT" ] || {{ touch /shared/{name}; sleep 600; }}
            echo "$((6 * 7)) on $(hostname)"'
        """,
        requeue=True,
    )
    cluster.controller.run(["sh", "-c", f"until [ -e /shared/{name} ]; do sleep 0.1; done"])
    (first,) = job.info.nodes
    with cluster.faults.kill(first):
        assert job.wait().stdout == f"42 on {'cn2' if first == 'cn1' else 'cn1'}\n"
        assert cluster.node(first).info.state == "DOWN"
    assert cluster.srun(["true"], nodes=2, container_image=image).ok


def test_running_job_outlives_a_restart_of_slurmctld(cluster, name):
    job = cluster.sbatch(f"until [ -e /shared/{name} ]; do sleep 0.1; done; srun echo survived")
    job.wait_until_running()
    with cluster.faults.stop_daemon("ctl", "slurmctld"):
        assert not cluster.controller.host.process.filter(comm="slurmctld")
    assert job.state == "RUNNING"
    cluster.controller.run(["touch", f"/shared/{name}"])
    assert job.wait().stdout == "survived\n"


@pytest.mark.slow
def test_node_that_was_cut_off_rejoins(cluster):
    with cluster.faults.cut("cn2"):
        wait_until_down(cluster.node("cn2"))
        assert cluster.srun(["hostname"], nodes="1-2").stdout == "cn1\n"
    assert cluster.srun(["hostname"], nodelist="cn2").stdout == "cn2\n"


@pytest.mark.cgroups
def test_cut_between_two_groups_spares_the_rest_and_outlives_a_reboot(cluster):
    with cluster.faults.cut("cn1", "cn2"):
        cluster.faults.reboot("cn[1-2]")
        assert not reaches(cluster, "cn1", "cn2")
        assert cluster.srun(["true"], nodelist="cn2").ok
    assert reaches(cluster, "cn1", "cn2")


@pytest.mark.cgroups
@pytest.mark.differs("enroot")
def test_full_disk_fails_the_step_and_not_the_node(cluster, crun, sh, name):
    sh(f"echo kept >/local/{name}", "cn1")
    with cluster.faults.fill_disk("cn1"):
        failed = crun("true", container_name=name, check=False)
        assert "No space left on device" in failed.stderr
        assert cluster.srun(["cat", f"/local/{name}"], nodelist="cn1").stdout == "kept\n"
        assert "DRAIN" not in cluster.node("cn1").info.flags
    assert crun("true", container_name=name).ok


@pytest.mark.slow
def test_frozen_node_is_missed_and_carries_on(cluster, sh):
    before = sh("cut -d' ' -f1,22 /run/slurmd.pid /proc/1/stat", "cn1").stdout
    with cluster.faults.freeze("cn1"):
        with pytest.raises(SlxcError, match="cn1 is frozen"):
            sh("true", "cn1")
        wait_until_down(cluster.node("cn1"))
    assert cluster.srun(["true"], nodes=2).ok
    assert sh("cut -d' ' -f1,22 /run/slurmd.pid /proc/1/stat", "cn1").stdout == before


@pytest.mark.slow
def test_healthy_node_is_not_dragged_down(cluster):
    job = cluster.sbatch("sleep 900", nodelist="cn1", no_requeue=True)
    for fault in [cluster.faults.kill, cluster.faults.freeze, cluster.faults.cut]:
        with fault("cn2"):
            wait_until_down(cluster.node("cn2"))
        assert job.state == "RUNNING"


def test_reboot_fails_a_job_that_may_not_be_requeued_and_keeps_a_drain(cluster, sh):
    job = cluster.sbatch("sleep 600", nodelist="cn1", no_requeue=True)
    job.wait_until_running()
    sh("scontrol update node=cn1 state=drain reason='bad DIMM'", user="root")
    cluster.faults.reboot("cn1")
    assert job.state == "NODE_FAIL"
    info = cluster.node("cn1").info
    assert (info.state, info.flags, info.reason) == ("IDLE", {"DRAIN"}, "bad DIMM")


@pytest.mark.cgroups
def test_faults_on_one_node_are_undone_one_by_one(cluster, sh):
    full, stopped = (
        cluster.faults.fill_disk("cn1", "/tmp"),
        cluster.faults.stop_daemon("cn1", "syslog"),
    )
    frozen = cluster.faults.freeze("cn1")
    full.undo()
    assert list(map(str, cluster.faults.active)) == ["syslog stopped on cn1", "cn1 frozen"]
    frozen.undo()
    assert sh("echo fits >/tmp/file; cat /tmp/file; pgrep busybox || :", "cn1").stdout == "fits\n"
    stopped.undo()
    assert sh("pgrep busybox", "cn1").ok
    assert cluster.faults.active == []


def test_mistaken_fault_changes_nothing(cluster):
    for inject, message in [
        (lambda: cluster.faults.kill("cn[2-3]"), "has no node 'cn3'"),
        (lambda: cluster.faults.stop_daemon("cn1", "slurmctld"), "Did you mean `slurmd`"),
        (lambda: cluster.faults.cut("cn1", "cn[1-2]"), "cut off from itself"),
        (lambda: cluster.faults.fill_disk("cn1", "/home"), "not a scratch disk"),
    ]:
        with pytest.raises(SlxcError, match=message):
            inject()
    assert cluster.faults.active == []


@pytest.mark.cgroups
def test_site_script_runs_unchanged_and_spares_the_host(cluster, sh, name):
    setting = "/proc/sys/vm/swappiness"
    real = f"unshare --mount sh -c 'umount --lazy /proc/sys; cat {setting}'"
    before = sh(real, "cn1", user="root").stdout
    script = f"""#!/bin/bash -e
        user=$(/usr/local/bin/squeue --noheader --jobs=$SLURM_JOB_ID --format=%u)
        sync; echo 3 >/proc/sys/vm/drop_caches
        sysctl -qw vm.swappiness={int(before) + 1} kernel.numa_balancing=0
        sudo -u "$user" logger -t {name} "prolog of $user"
    """
    sh(
        f"mkdir -p /etc/slurm/prolog.d; cat >/etc/slurm/prolog.d/site <<'END'\n{script}\nEND\n"
        "chmod +x /etc/slurm/prolog.d/site",
        "cn1",
        user="root",
    )
    try:
        assert cluster.srun(["cat", setting], nodelist="cn1").stdout == f"{int(before) + 1}\n"
    finally:
        sh("rm /etc/slurm/prolog.d/site", "cn1", user="root")
    assert cluster.node("cn1").recent_log("syslog", until=f"{name}: prolog of user1")
    assert sh(real, "cn1", user="root").stdout == before
    own = sh("cd /proc/sys; cat kernel/hostname net/ipv4/ip_default_ttl", "cn1").stdout
    assert own.split() == ["cn1", "64"]
