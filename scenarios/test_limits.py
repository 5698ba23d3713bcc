"""Slurm's cgroups in nodes that have no systemd."""

import pytest
from job_cgroups import FIND_CGROUPS, assert_finds_a_live_job

from slxc.waiting import NotYet, wait_for

pytestmark = pytest.mark.cgroups

FILL = "import sys; bytes([1]) * (int(sys.argv[1]) << 20)"
# Asks for every CPU, and prints how many the kernel granted.
GRAB = "import os; os.sched_setaffinity(0, range(1024)); print(len(os.sched_getaffinity(0)))"


def groups_of_jobs(node):
    return node.host.check_output(FIND_CGROUPS)


def wait_until_no_job_has_a_group(nodes):
    def all_are_gone():
        if left := "".join(map(groups_of_jobs, nodes)):
            raise NotYet(left)

    wait_for("the jobs' cgroups to go", all_are_gone)


def test_memory_limit_is_enforced(cluster):
    assert cluster.srun(["python3", "-c", FILL, "4"], mem="32M").ok
    too_much = cluster.srun(["python3", "-c", FILL, "128"], mem="32M", check=False)
    assert not too_much.ok
    assert "Out Of Memory" in too_much.stderr or "Killed" in too_much.stderr


def test_job_cannot_leave_its_cores(cluster):
    if cluster.node("cn1").run(["python3", "-c", GRAB]).stdout == "1\n":
        pytest.skip("the host has one CPU, so there is no other to keep a job from")
    assert cluster.srun(["python3", "-c", GRAB], cpus_per_task=1).stdout == "1\n"


def test_tasks_are_bound_and_cpuinfo_has_the_nodes_cpus(cluster):
    real = int(cluster.node("cn1").run(["nproc"]).stdout)
    script = "grep -c ^processor /proc/cpuinfo; nproc"
    whole = cluster.srun(["sh", "-c", script], cpus_per_task=4)
    assert whole.stdout.split() == ["4", str(min(4, real))]
    tasks = min(4, real)  # Slurm binds no more tasks than there are real cores
    assert cluster.srun(["nproc"], ntasks=tasks, nodes=1, cpu_bind="cores").stdout == "1\n" * tasks


def test_no_cgroup_outlives_its_job(cluster, image, hold):
    assert_finds_a_live_job(cluster, FIND_CGROUPS)
    node = cluster.node("cn1")
    with cluster.salloc(nodelist="cn1") as job:
        job.srun(
            ["sh", "-c", "setsid sleep 600 </dev/null >/dev/null 2>&1 &"], container_image=image
        )
    cancelled = hold(f"--container-image={image}")
    assert groups_of_jobs(node)
    cancelled.cancel()

    wait_until_no_job_has_a_group([node])
    assert not node.host.process.filter(comm="sleep")


@pytest.mark.cluster(nodes=[{"names": "cn[1-4]", "cpus": 4}])
@pytest.mark.slow
def test_fifty_jobs_leave_no_node_down_and_no_cgroup(cluster, nodes_stay_in_service):
    assert_finds_a_live_job(cluster, FIND_CGROUPS)
    script = f"""
        #!/bin/sh
        hostname
        case $((SLURM_ARRAY_TASK_ID % 5)) in
            0) setsid sleep 600 & ;;
            1) srun python3 -c '{FILL}' 128 2>/dev/null && echo unlimited ;;
            2) kill -9 $$ ;;
            *) srun true ;;
        esac
        """
    result = cluster.sbatch(script, array="1-50", mem="64M").wait(check=False, timeout=600)
    hosts = [line for line in result.stdout.splitlines() if line.startswith("cn")]
    assert (len(hosts), set(hosts)) == (50, {"cn1", "cn2", "cn3", "cn4"})
    assert "unlimited" not in result.stdout

    wait_until_no_job_has_a_group(cluster.nodes)
    assert len(cluster.srun(["hostname"], ntasks=16).stdout.split()) == 16
