"""The cluster itself: real daemons, users and disks."""

import pytest

from slxc import CommandError, SlxcError


def test_tasks_spread_over_nodes(cluster):
    hosts = cluster.srun(["hostname"], nodes=2, ntasks_per_node=2).stdout.split()
    assert sorted(hosts) == ["cn1", "cn1", "cn2", "cn2"]


def test_users_groups_and_sudo(cluster):
    script = ["sh", "-c", "id -gn; sudo id -un"]
    seen = [cluster.srun(script, user=user).stdout.split() for user in ("user1", "user2", "user3")]
    assert seen == [["group1", "root"], ["group1", "root"], ["group2", "root"]]


def test_home_and_shared_are_shared_and_the_rest_is_private(cluster, name):
    paths = [f"{folder}/{name}" for folder in ("/home/user1", "/shared", "/local", "/tmp")]
    cluster.srun(["touch", *paths], nodelist="cn1")
    assert [cluster.node("cn2").host.file(path).exists for path in paths] == [
        True,
        True,
        False,
        False,
    ]
    assert cluster.srun(["findmnt", "-no", "SIZE", "/dev/shm"]).stdout.strip() == "2G"


def test_batch_job_gives_its_output_and_status(cluster, name):
    job = cluster.sbatch(
        """
        #!/bin/sh
        #SBATCH --nodes=2
        echo "$SLURM_JOB_NODELIST"
        echo trouble >&2
        exit 3
        """,
        error=f"{name} %j.err",
    )
    result = job.wait(check=False)
    assert (result.stdout, result.stderr, result.returncode) == ("cn[1-2]\n", "trouble\n", 3)
    assert job.state == "FAILED"


def test_impossible_allocation_is_an_error(cluster):
    with pytest.raises(CommandError, match="Memory specification can not be satisfied"):
        cluster.salloc(mem="1T")


def test_step_that_takes_too_long_is_given_up(cluster):
    with pytest.raises(SlxcError, match="timed out after 2 s: srun"):
        cluster.srun(["sleep", "600"], nodes=2, exclusive=True, timeout=2)
    assert cluster.srun(["true"], nodes=2, exclusive=True).ok


@pytest.mark.cgroups
def test_daemon_stops_and_starts(cluster):
    node = cluster.node("cn1")
    node.stop_daemon("slurmd")
    try:
        assert not node.host.process.filter(comm="slurmd")
    finally:
        node.start_daemon("slurmd")
    assert cluster.srun(["hostname"], nodelist="cn1").stdout == "cn1\n"


@pytest.mark.cgroups
def test_node_stops_and_starts_with_its_disks(cluster, image, name):
    cluster.srun(["touch", "/marker"], nodelist="cn2", container_image=image, container_name=name)
    node = cluster.node("cn2")
    node.stop()
    try:
        with pytest.raises(SlxcError, match="cn2 is not running"):
            node.run(["true"])
        assert "slurmd version" in node.log("slurmd")
    finally:
        node.start()
    assert (
        cluster.srun(["ls", "/marker"], nodelist="cn2", container_name=name).stdout == "/marker\n"
    )


def test_array_fails_if_any_task_does(cluster):
    script = "echo $SLURM_ARRAY_TASK_ID; exit $((SLURM_ARRAY_TASK_ID == 1))"
    result = cluster.sbatch(script, array="0-2", comment="two\n\nparagraphs").wait(check=False)
    assert (result.returncode, result.stdout) == (1, "0\n1\n2\n")


@pytest.mark.cluster(slurm={"conf": {"MinJobAge": 2}})
@pytest.mark.slow
def test_array_keeps_the_tasks_that_slurm_forgets_during_the_wait(cluster):
    script = """
        echo $SLURM_ARRAY_TASK_ID
        [ $SLURM_ARRAY_TASK_ID != 1 ] || exit 3
        while squeue -h -t all -j ${SLURM_ARRAY_JOB_ID}_1 | grep -q .; do sleep 1; done
        """
    result = cluster.sbatch(script, array="1-2").wait(check=False)
    assert (result.returncode, result.stdout) == (3, "1\n2\n")


# A cluster of its own, since Debian's daemons have other process names afterwards.
@pytest.mark.cgroups
@pytest.mark.cluster(nodes=[{"names": "r[1-2]"}])
def test_cluster_survives_a_reconfigure(cluster):
    cluster.controller.run(["scontrol", "reconfigure"], user="root")
    assert cluster.srun(["true"], nodes=2).ok
    assert cluster.controller.run(["/usr/libexec/slxc/node-states"], user="root").ok
