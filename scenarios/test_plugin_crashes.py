"""A plugin kills the program that has loaded it."""

import re

import pytest

from slxc import CommandError

pytestmark = pytest.mark.cluster(
    plugins=[{"source": "plugins/faulty.c"}, {"source": "plugins/fatal.py"}]
)


def test_write_through_null_ends_the_step_with_a_backtrace(cluster):
    with pytest.raises(CommandError) as failure:
        cluster.srun(["true"], fault="null", nodelist="cn1", timeout=30)
    assert re.search(r"slurmstepd\[\d+\] of step \d+\.0 on cn1 died of SIGSEGV", str(failure.value))
    assert failure.value.result.returncode == 139
    assert "faulty.c:45" in failure.value.result.stderr
    (crash,) = cluster.crashes
    assert re.fullmatch(r"#0 +slurm_spank_user_init at /\S+/faulty.c:45", crash.backtrace[0])
    assert cluster.srun(["echo", "next"], nodelist="cn1", exclusive=True).stdout == "next\n"


@pytest.mark.parametrize(
    ("fault", "program", "signal", "place"),
    [
        ("srun", "srun", "SIGABRT", "slurm_spank_local_user_init at .*faulty.c:35"),
        ("task", "slurmstepd", "SIGSEGV", "slurm_spank_task_init at .*faulty.c:59"),
        ("stack", "slurmstepd", "SIGSEGV", r"recurse at .*faulty.c:29"),
        ("late", "slurmstepd", "SIGSEGV", "slurm_spank_task_exit at .*faulty.c:66"),
    ],
)
def test_crash_elsewhere(cluster, fault, program, signal, place):
    assert not cluster.srun(["true"], fault=fault, timeout=60, check=False).ok
    (crash,) = cluster.crashes
    assert (crash.program, crash.signal) == (program, signal)
    assert re.search(place, str(crash))


def test_step_in_an_allocation_ends_the_job(cluster):
    with cluster.salloc(nodes=2) as job:
        assert job.srun(["true"], fault="null", timeout=30, check=False).returncode == 139
        job.wait_for("CANCELLED")


def test_batch_job_ends_too(cluster):
    with pytest.raises(CommandError, match=r"of step \d+\.batch on cn\d died of SIGSEGV"):
        cluster.sbatch("true", fault="null").wait(timeout=30)


def test_fatal_error_in_python_shows_its_stack(cluster):
    with pytest.raises(CommandError, match=r'In Python:(?s:.*)fatal.py", line 15 in user_init'):
        cluster.srun(["true"], fatal=True, timeout=30)


@pytest.mark.parametrize(("node", "daemon"), [("ctl", "slurmctld"), ("cn2", "slurmd")])
def test_daemon_that_dies_of_a_signal(cluster, sh, node, daemon):
    sh(
        f"p=$(cat /run/{daemon}.pid); kill -BUS $p; tail --pid=$p -s0.1 -f /dev/null",
        node,
        user="root",
    )
    (crash,) = cluster.crashes
    assert (crash.node, crash.program, crash.signal) == (node, daemon, "SIGBUS")
    assert any(daemon in line for line in crash.backtrace)


def test_job_inherits_nothing_of_the_handler(cluster):
    assert "crashes.so" not in cluster.srun(["sh", "-c", "env; cat /proc/self/maps"]).stdout
