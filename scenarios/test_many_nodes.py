"""Nodes that share a container behave as nodes of their own."""

import re

import pytest

from slxc import SlxcError
from slxc.testing.reset import Baseline
from slxc.waiting import NotYet, wait_for

pytestmark = pytest.mark.cluster(nodes=[{"names": "cn[1-5]", "per_container": 3, "gpus": 2}])
TICKING = "while sleep 0.05; do date +%N >/shared/{}; done"


def lines(result):
    return sorted(result.stdout.splitlines())


def wait_until_down(node):
    def is_down():
        if (info := node.info).state != "DOWN":
            raise NotYet(repr(info))

    wait_for(f"Slurm to miss {node.name}", is_down)


@pytest.mark.cgroups
def test_each_node_has_its_own_name_disk_gpus_limits_and_power(cluster, image, name):
    names = ["cn1", "cn2", "cn3", "cn4", "cn5"]
    assert [node.name for node in cluster.nodes] == ["ctl", *names]
    script = f"for d in /local /tmp /dev/shm; do hostname >>$d/{name}; cat $d/{name}; done"
    assert lines(cluster.srun(["sh", "-c", script], nodes=5)) == sorted(names * 3)

    uuid = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    found = cluster.srun(
        uuid,
        nodelist="cn[1-2]",
        gpus_per_node=1,
        container_image=image,
        env={"NVIDIA_VISIBLE_DEVICES": "all"},
    )
    assert lines(found) == sorted({cluster.node(each).gpus[0].uuid for each in names[:2]})

    greedy = ["python3", "-c", "bytearray(300 << 20)"]
    assert "Out Of Memory" in cluster.srun(greedy, nodelist="cn2", mem="50M", check=False).stderr
    killed = "Detected 1 oom"  # 22.05 goes on with "-kill", and later releases with "_kill"
    assert killed in cluster.node("cn2").recent_log("slurmd", until=killed)
    assert not re.search("oom[-_]kill", cluster.node("cn1").recent_log("slurmd"))

    with cluster.faults.kill("cn2"):
        with pytest.raises(SlxcError, match="cn2 is stopped"):
            cluster.node("cn2").run(["true"])
        assert cluster.srun(["hostname"], nodelist="cn1").stdout == "cn1\n"
    after = cluster.srun(["sh", "-c", f"ls /dev/shm; cat /local/{name}"], nodelist="cn2")
    assert after.stdout == "cn2\n"


@pytest.mark.slow
def test_pyxis_starts_with_slurmd_and_leaves_no_interpreter_in_it(cluster, sh):
    assert "pyxis: version" in cluster.node("cn2").log("slurmd")
    maps = sh("test -d /run/pyxis; cat /proc/$(pgrep -x slurmd)/maps", "cn2", user="root").stdout
    assert ("spank_pyxis" in maps, "libpython" in maps) == (True, False)


@pytest.mark.slow
def test_job_of_a_killed_node_moves_and_its_neighbours_runs_on(cluster, name):
    neighbour = cluster.sbatch(f"until [ -e /shared/{name} ]; do sleep 0.1; done", nodelist="cn1")
    job = cluster.sbatch(
        '[ -n "$SLURM_RESTART_COUNT" ] || sleep 600; hostname', exclude="cn[1,4-5]"
    )
    neighbour.wait_until_running()
    job.wait_until_running()
    (first,) = job.info.nodes
    with cluster.faults.kill(first):
        assert job.wait().stdout == {"cn2": "cn3\n", "cn3": "cn2\n"}[first]
        assert cluster.node(first).info.state == "DOWN"
        assert not cluster.node("pack-cn1").run(["pgrep", "-f", "^sleep 600"], check=False).ok
    cluster.controller.run(["touch", f"/shared/{name}"])
    assert neighbour.wait().ok
    assert cluster.srun(["true"], nodes=5).ok


@pytest.mark.slow
@pytest.mark.cgroups
def test_frozen_node_does_nothing_and_then_goes_on_with_its_container(cluster, sh, image, name):
    def ticks(node):
        script = f"cd /shared; a=$(stat -c %y {name}.{node}); sleep 1; stat -c %y {name}.{node}"
        return sh(f'{script} | grep -vxF "$a"', check=False).ok

    options = f"--container-image={image} --container-name={name} --container-mounts=/shared"
    step = TICKING.format(f"{name}.$(hostname)")
    job = cluster.sbatch(f"srun {options} sh -c '{step}'", nodelist="cn[1-2]", nodes=2)
    sh(f"until [ -e /shared/{name}.cn1 -a -e /shared/{name}.cn2 ]; do sleep 0.1; done")
    with cluster.faults.freeze("cn2"):
        assert (ticks("cn1"), ticks("cn2")) == (True, False)
    assert ticks("cn2")
    attached = ["srun", f"--jobid={job.id}", "--overlap", f"--container-name={name}:exec"]
    assert lines(cluster.controller.run([*attached, "hostname"])) == ["cn1", "cn2"]


@pytest.mark.slow
def test_slurm_misses_a_frozen_node_and_no_other(cluster):
    with cluster.faults.freeze("cn1"):
        wait_until_down(cluster.node("cn1"))
        assert lines(cluster.srun(["hostname"], nodes="1-5")) == ["cn2", "cn3", "cn4", "cn5"]
    assert cluster.srun(["true"], nodelist="cn1").ok


@pytest.mark.slow
@pytest.mark.cgroups
@pytest.mark.parametrize("by", ["a fault", "Slurm"])
def test_reboot_ends_the_processes_of_one_node(cluster, sh, by):
    for node in ("cn1", "cn2"):
        sh("setsid sleep 600 >/dev/null 2>&1 &", node)
    if by == "a fault":
        cluster.faults.reboot("cn2")
    else:
        sh("sudo scontrol reboot nextstate=resume cn2")
        cluster.controller.recent_log("slurmctld", until="cn2 returned to service", timeout=60)
    assert cluster.srun(["true"], nodelist="cn2").ok
    assert [sh("pgrep -c sleep", n, check=False).stdout for n in ("cn1", "cn2")] == ["1\n", "0\n"]


@pytest.mark.slow
def test_other_faults_stay_on_their_node(cluster, sh):
    def works(script):
        return [sh(script, node, check=False).ok for node in ("cn1", "cn2")]

    with cluster.faults.fill_disk("cn2"):
        assert works("echo data >/local/full") == [True, False]
    with cluster.faults.gpu("cn2", 0, "lost"):
        assert works("nvidia-smi -i 0") == [True, False]
    with cluster.faults.stop_daemon("cn2", "slurmd"):
        assert works("pgrep -x slurmd") == [True, False]
    assert works("echo data >/local/full; nvidia-smi -i 0; pgrep -x slurmd") == [True, True]
    with cluster.faults.fail_command("sinfo", times=None):
        assert works("sinfo") == [False, False]


@pytest.mark.slow
def test_whole_pack_can_fail_and_faults_that_cannot_work_are_refused(cluster):
    with cluster.faults.kill("pack-cn4"):
        wait_until_down(cluster.node("cn5"))
        with pytest.raises(SlxcError, match="pack-cn4 and a node in it cannot both"):
            cluster.faults.freeze("cn5")
    assert cluster.srun(["true"], nodes=5).ok
    with pytest.raises(SlxcError, match="Name the whole of pack-cn1"):
        cluster.faults.cut("cn2")
    with pytest.raises(SlxcError, match="files cannot be delayed"):
        cluster.faults.delay_files("/shared", 1)
    assert cluster.faults.active == []


@pytest.mark.slow
def test_prolog_and_epilog_run_on_each_node_and_see_only_that(cluster, sh, name):
    scripts = {"prolog": f"hostname >>/local/{name}", "epilog": 'pkill -u "$SLURM_JOB_UID" || :'}
    paths = {f"/etc/slurm/{kind}.d/{name}": text for kind, text in scripts.items()}
    for path, text in paths.items():
        install = f"install -D /dev/stdin {path}"
        sh(install, "pack-cn1", user="root", input=f"#!/bin/sh\n{text}\n")
    try:
        neighbour = cluster.sbatch("sleep 600", nodelist="cn3")
        neighbour.wait_until_running()
        with cluster.salloc(nodelist="cn[1-2]", nodes=2) as job:
            assert lines(job.srun(["cat", f"/local/{name}"])) == ["cn1", "cn2"]
        assert sh("pgrep -c sleep", "cn3").stdout == "1\n"
    finally:
        sh(f"rm {' '.join(paths)}", "pack-cn1", user="root")


@pytest.mark.slow
def test_what_a_test_leaves_on_a_node_is_gone_before_the_next(cluster, sh, crun, name):
    baseline, gpu = Baseline(cluster, is_shared=False), cluster.node("cn2").gpus[0]
    left = "enroot list; pgrep sleep; nvidia-smi --query-gpu=utilization.gpu --format=csv"
    before = sh(f"set +e; {left}", "cn2").stdout
    gpu.set(utilization=77)
    sh(f"enroot create --name {name} /srv/images/debian.sqsh", "cn2")
    sh("setsid sleep 600 >/dev/null 2>&1 &", "cn2", user="root")
    cluster.node("cn3").stop()
    baseline.restore()
    assert sh(f"set +e; {left}", "cn2").stdout == before
    assert cluster.srun(["true"], nodelist="cn3").ok
