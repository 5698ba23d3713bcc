"""job_submit and cli_filter plugins in Python."""

import pytest

from slxc import CommandError

pytestmark = pytest.mark.cluster(
    plugins=[
        {"type": "job_submit", "source": "plugins/limits"},
        {"type": "cli_filter", "source": "plugins/modest.py"},
    ]
)


def slurmctld(cluster):
    return cluster.controller.run(["cat", "/run/slurmctld.pid"]).stdout


def test_refusal_reaches_the_user_and_the_log(cluster):
    with pytest.raises(CommandError, match="at most 60 minutes, please") as refusal:
        cluster.sbatch("true", time=61)
    assert "Traceback" not in str(refusal.value)
    cluster.controller.recent_log("slurmctld", until="refused 61 minutes to user 1001")


def test_plugin_reads_and_changes_a_job(cluster, sh):
    options = "-J describe -t 7 --mem=100 -L absent -c 2 --hold --parsable"
    said = sh(f"printf '#!/bin/sh\\n' | COLOUR=é=blue sbatch {options}")
    for fact in ("user_id=1001", "time_limit=7", "min_mem_per_node=100", "cpus_per_task=2"):
        assert fact in said.stderr
    assert "min_mem_per_cpu" not in said.stderr
    assert "é=blue '#!/bin/sh\\n'" in said.stderr

    shown = sh(f"scontrol show job {said.stdout}").stdout
    for fact in ("MinMemoryCPU=20M", "Nice=5", "Comment=seen"):
        assert fact in shown


def test_plugin_sees_the_job_that_is_modified(cluster, sh):
    if cluster.controller.run(["test", "-d", "/usr/src/slurm"], check=False).returncode:
        pytest.skip("the mirror had no source of this Slurm, and so no internal headers")
    job = sh("COLOUR= sbatch -J describe -t 7 --hold --parsable --wrap=true").stdout.strip()
    shown = sh(f"scontrol update job={job} comment=more; scontrol show job {job}").stdout
    assert f"Comment=seen and more for {job}" in shown


@pytest.mark.parametrize(
    ("bug", "message"),
    [
        ("typo", r'__init__.py", line 20, in job_submit(?s:.*)no attribute .time_limt'),
        ("wrong-type", "TypeError: time_limit takes a whole number"),
        ("exit", "limits ended without an answer"),
        ("null", r'Segmentation fault(?s:.*)__init__.py", line 26 in job_submit'),
        ("endless", r'Timeout(?s:.*)__init__.py", line 28 in job_submit'),
    ],
)
def test_bug_refuses_that_job_and_spares_slurmctld(cluster, bug, message):
    before = slurmctld(cluster)
    with pytest.raises(CommandError, match=message):
        cluster.sbatch("true", job_name=bug)
    assert cluster.srun(["echo", "next"]).stdout == "next\n"
    assert slurmctld(cluster) == before


def test_filter_changes_and_refuses_options(cluster):
    show = ["sh", "-c", "squeue -hj $SLURM_JOB_ID -o '%l %k'"]
    assert cluster.srun(show, job_name="halve", time=100, comment="x").stdout == "50:00 (null)\n"
    with pytest.raises(CommandError, match="sbatch takes no --contiguous here"):
        cluster.sbatch("true", contiguous=True)
    with pytest.raises(CommandError, match=r'modest.py", line 9(?s:.*)--no-such-option=1'):
        cluster.srun(["true"], job_name="bug")
