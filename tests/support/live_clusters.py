"""For the tests that change a running cluster."""

import pytest

ON_BOTH = pytest.mark.parametrize(
    "backend", ["docker", pytest.param("lxd", marks=pytest.mark.slow)]
)


def out(cluster, script, node="ctl", **options):
    return cluster.node(node).run(["bash", "-ec", script], **options).stdout.strip()


def hold_a_job(cluster):
    """It returns once slurmctld has saved the job, which a kill would otherwise lose."""
    job = cluster.sbatch("echo waited", hold=True, job_name="saved-job")
    out(cluster, "until sudo grep -qs saved-job /var/spool/slurmctld/job_state; do sleep 0.1; done")
    return job


def runs_when_released(cluster, job):
    out(cluster, f"scontrol release {job.id}")
    return job.wait().stdout == "waited\n"
