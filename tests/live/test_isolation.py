"""Tests that cannot disturb each other, in somebody else's suite."""

import os
import re
import signal
import subprocess
import sys
import time

import pytest

import slxc

MESS = """
import slxc

IMAGE = "/srv/images/debian.sqsh"

def make_a_mess(cluster):
    cluster.srun(["true"], nodes=2, container_image=IMAGE, container_name="left", user="user3")
    cluster.sbatch("trap '' TERM; sleep 600", nodelist="cn1").wait_until_running()
    cluster.sbatch("true", hold=True, array="1-3", user="user2")
    make_a_mess.allocation = cluster.salloc(nodelist="cn2")
    cluster.controller.run(["sudo", "sh", "-ec", '''
        scontrol create reservation=r users=root start=now+1hour duration=9 \\\\
            nodes=cn1 flags=ignore_jobs
        scontrol update node=cn1 state=drain reason=test
        scontrol update partition=batch state=down'''])
    cluster.node("cn1").stop_daemon("munged")
    cluster.faults.fill_disk("cn1")
    cluster.faults.cut("cn1", "cn2")
    cluster.node("cn2").stop()
    cluster.controller.stop_daemon("slurmctld")

def assert_clean(cluster):
    assert not cluster.faults.active
    assert not [job for job in cluster.jobs() if job.state in ("RUNNING", "PENDING")]
    for node in cluster.nodes[1:]:
        assert (node.info.state, node.info.flags) == ("IDLE", set())
    assert cluster.srun(["enroot", "list"], nodes=2, user="user3", timeout=20).stdout == ""
    assert "No reservations" in cluster.controller.run(["scontrol", "show", "res"]).stdout

def note(cluster):
    with open("names", "a") as file:
        print(cluster.name, file=file)
"""


@pytest.fixture
def names(suite):
    suite.makepyfile(mess=MESS)
    return lambda: (suite.path / "names").read_text().split()


@pytest.mark.parametrize("backend", ["docker", "lxd"])
@pytest.mark.slow
def test_mess_is_cleared_and_a_ruined_cluster_is_replaced(suite, names, objects_of, backend):
    suite.makepyfile("""
        from mess import *

        def test_messy(cluster):
            note(cluster)
            cluster.node("cn1").run(["sh", "-c", "sleep 600 >/dev/null 2>&1 &"])
            cluster.node("cn1").run(["sh", "-c", "sleep 600 >/dev/null 2>&1 &"], user="root")
            make_a_mess(cluster)

        def test_ruinous(cluster):
            note(cluster)
            assert_clean(cluster)
            assert not cluster.node("cn1").host.process.filter(comm="sleep")
            cluster.node("cn1").run(["sudo", "sh", "-c", "echo nonsense >>/etc/slurm/slurm.conf"])

        def test_last(cluster):
            note(cluster)
            assert_clean(cluster)
    """)
    suite.runpytest_subprocess(f"--slxc-backend={backend}").assert_outcomes(passed=3)
    first, second, third = names()
    assert first == second != third
    assert objects_of(first) == objects_of(third) == []


@pytest.mark.slow
def test_workers_have_a_cluster_each_and_a_failed_one_is_kept(suite, names, objects_of):
    suite.makepyfile("""
        import pytest
        from mess import *

        @pytest.mark.parametrize("number", range(4))
        def test_it(cluster, number):
            note(cluster)
            assert_clean(cluster)
            cluster.sbatch("sleep 600", job_name=f"of test {number}").wait_until_running()
            assert number != 0
    """)
    result = suite.runpytest_subprocess("-n2", "--slxc-keep")
    (kept,) = set(re.findall(r"slxc down --name ([\w-]+)", result.stdout.str()))
    try:
        result.assert_outcomes(passed=3, failed=1)
        assert [(job.name, job.state) for job in slxc.attach(kept).jobs()][-1] == (
            "of test 0",
            "RUNNING",
        )
        assert len(set(names())) == 3
        assert [name for name in set(names()) if objects_of(name)] == [kept]
    finally:
        slxc.down(kept)


@pytest.mark.slow
def test_running_cluster_keeps_what_was_the_users(cluster, suite, names):
    mine = cluster.sbatch("sleep 600")
    cluster.srun(["true"], container_image="registry.test#debian", container_name="mine", nodes=2)
    suite.makepyfile("""
        import pytest
        from mess import *

        @pytest.mark.parametrize("number", range(2))
        def test_it(cluster, number):
            note(cluster)
            assert len([job for job in cluster.jobs() if job.state == "RUNNING"]) == 1
            cluster.srun(["true"], container_image=IMAGE, container_name="new:create", nodes=2)
            cluster.sbatch("sleep 600").wait_until_running()
    """)
    suite.runpytest_subprocess("-n2", f"--slxc-cluster={cluster.name}").assert_outcomes(passed=2)
    assert names() == [cluster.name] * 2
    assert [job.id for job in cluster.jobs() if job.state == "RUNNING"] == [mine.id]
    assert cluster.srun(["enroot", "list"], nodes=2).stdout == "pyxis_mine\n" * 2


@pytest.mark.parametrize("options", [[], pytest.param(["-n2"], marks=pytest.mark.slow)])
def test_ctrl_c_leaves_nothing(suite, names, objects_of, options):
    suite.makepyfile("""
        import pytest
        from mess import *

        @pytest.mark.parametrize("number", range(2))
        def test_it(cluster, number):
            note(cluster)
            cluster.srun(["sleep", "600"])
    """)
    (suite.path / "names").touch()
    command = [sys.executable, "-m", "pytest", *options]
    with subprocess.Popen(command, cwd=suite.path, start_new_session=True) as run:
        while len(names()) < 1 + len(options):
            assert run.poll() is None
            time.sleep(0.05)
        os.killpg(run.pid, signal.SIGINT)
    assert run.returncode == pytest.ExitCode.INTERRUPTED
    assert [objects_of(name) for name in names()] == [[]] * (1 + len(options))
