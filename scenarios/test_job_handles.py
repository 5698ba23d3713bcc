"""What a launcher's test does to a job, and asks of it."""

import signal

import pytest

from slxc import CommandError, SlxcError

pytestmark = pytest.mark.cluster(services={"accounting": True}, host=True)
FIRST_RUN_WAITS = '[ -n "$SLURM_RESTART_COUNT" ] || { echo first; sleep 600; }; echo again'


def test_handle_on_anybodys_job_tells_what_it_has_and_writes(cluster, sh, name):
    options = f"--mem=300 --gpus=2 -D /shared -o '{name} %x-%3j' -J work"
    submitted = sh(f"sbatch --parsable {options} --wrap 'echo begun; sleep 600'", user="user2")
    job = cluster.job(submitted.stdout)
    assert job.wait_for_output("begun") == "begun\n"
    info = job.info
    assert (info.user, info.memory, info.gpus, info.folder) == ("user2", 300, 2, "/shared")
    assert info.output_path == f"/shared/{name} work-{job.id:03}"

    waiting = cluster.sbatch("true", dependency=f"afterok:{job.id}")
    assert waiting.info.dependency == f"afterok:{job.id}(unfulfilled)"
    with pytest.raises(SlxcError, match=rf"job {waiting.id} \(sbatch\) is PENDING") as late:
        waiting.wait(timeout=0)
    assert len(str(late.value).splitlines()) == 2

    job.cancel()
    with pytest.raises(CommandError, match=f"^job {job.id} ended as CANCELLED"):
        job.wait()
    with pytest.raises(SlxcError, match="is already CANCELLED, and has not written 'more'"):
        job.wait_for_output("more")
    (record,) = [each for each in cluster.history() if each.id == job.id]
    assert (record.name, record.state, record.gpus, record.memory) == ("work", "CANCELLED", 2, 300)
    assert record.submitted <= record.started <= record.ended
    with pytest.raises(SlxcError, match="forgotten job 99999, or never had it"):
        cluster.job(99999)


def test_array_has_the_state_of_its_worst_task(cluster, tmp_path):
    (script := tmp_path / "tasks.sh").write_text(
        'echo "$SLURM_ARRAY_TASK_ID"; [ "$SLURM_ARRAY_TASK_ID" != 1 ]'
    )
    array = cluster.sbatch(script, array="0-2")
    array.wait_for("failed")
    assert (array.output, array.info.name) == ("0\n1\n2\n", "tasks.sh")
    assert cluster.job(f"{array.id}_2").wait().stdout == "2\n"
    with pytest.raises(CommandError, match=rf"(?s)ended as FAILED.*job {array.id}_1 "):
        array.wait()


def test_time_limit_warns_and_then_ends_the_job(cluster):
    script = "trap 'echo warned' USR1; echo ready; while :; do sleep 0.1; done"
    job = cluster.sbatch(script, time=60, signal="B:USR1@60")
    job.wait_for_output("ready")
    job.signal(signal.SIGUSR1, batch=True)
    job.wait_for_output("warned")
    job.expire(grace=0.5)
    assert job.state == "TIMEOUT"
    assert job.output.count("warned") == 2
    assert "DUE TO TIME LIMIT" in job.output


def test_preempted_job_starts_again_unless_it_may_not(cluster):
    job = cluster.sbatch(FIRST_RUN_WAITS, open_mode="append")
    once = cluster.sbatch(FIRST_RUN_WAITS, no_requeue=True)
    for each in (job, once):
        each.wait_for_output("first")
        each.preempt()
        assert "DUE TO PREEMPTION" in each.output
    assert (once.state, job.info.restarts) == ("PREEMPTED", 1)
    assert job.wait().stdout.endswith("again\n")
    assert [each.state for each in cluster.history() if each.id == job.id] == [
        "PREEMPTED",
        "COMPLETED",
    ]


@pytest.mark.slow
def test_requeued_job_starts_again(cluster):
    job = cluster.sbatch(FIRST_RUN_WAITS)
    job.wait_for_output("first")
    job.requeue()
    assert job.wait().stdout == "again\n"
    with pytest.raises(SlxcError, match=f"cannot expire job {job.id}, which is COMPLETED"):
        job.expire()


@pytest.mark.slow
@pytest.mark.cluster(
    slurm={"conf": {"PreemptType": "preempt/partition_prio", "PreemptMode": "CANCEL"}},
    partitions=[{"name": "spot", "conf": {"GraceTime": 3}}],
)
def test_preemption_follows_the_sites_mode_and_grace_time(cluster):
    script = "trap 'echo saved' TERM; echo ready; while :; do sleep 0.1; done"
    job = cluster.sbatch(f'srun sh -c "{script}"')
    job.wait_for_output("ready")
    job.preempt()
    assert job.state == "PREEMPTED"
    assert job.output.index("saved") < job.output.index("DUE TO PREEMPTION")


@pytest.mark.slow
@pytest.mark.cluster(cgroup={"limit_memory": False})
def test_one_line_turns_memory_limits_off(cluster):
    assert cluster.srun(["python3", "-c", "print(len(b'x' * 300_000_000))"], mem=20).ok
