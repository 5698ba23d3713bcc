"""A small launcher, and a test of each fault that it has to outlive. Use `slxc run -- pytest`."""

import secrets
import subprocess
import time

import pytest


def slurm(*words, timeout=60):
    done = subprocess.run(words, capture_output=True, text=True, timeout=timeout, check=True)
    return done.stdout.strip()


def submit(script, *options):
    """An sbatch that has failed may have made a job, so it looks before it tries again."""
    name = f"job-{secrets.token_hex(4)}"
    for _ in range(3):
        try:
            return slurm("sbatch", "--parsable", "-J", name, *options, "--wrap", script)
        except subprocess.CalledProcessError:
            if found := slurm("squeue", "-h", "-t", "all", "-n", name, "-o", "%i"):
                return found
    raise RuntimeError("Slurm takes no job")


def state_of(job, timeout=60):
    """Neither a silent controller nor accounting that lags means that the job is gone."""
    try:
        return slurm("sacct", "-nPX", "-o", "State", "-j", job, timeout=timeout) or slurm(
            "squeue", "-h", "-t", "all", "-j", job, "-o", "%T", timeout=timeout
        )
    except subprocess.SubprocessError:
        return "UNKNOWN"


def result_in(path, patience=30):
    deadline = time.monotonic() + patience
    while not path.exists() and time.monotonic() < deadline:
        time.sleep(0.2)
    return path.read_text()


@pytest.fixture
def running(slxc_env, tmp_path):
    """A job that saves its work on USR1, and ends at once when it is started again."""
    script = """
        [ -z "$SLURM_RESTART_COUNT" ] || exit 0
        trap 'echo saved; exit 0' USR1; echo ready
        while :; do sleep 0.1; done"""
    job = slxc_env.job(submit(script, "--signal=B:USR1@60", "-t", "60", "-D", str(tmp_path)))
    job.wait_for_output("ready")
    return job


def submissions(cluster):
    return [call.status for call in cluster.calls if call.argv[0] == "sbatch"]


def test_lost_reply_makes_no_second_job(slxc_env):
    slxc_env.faults.lose_reply("sbatch")
    assert slxc_env.job(submit("true")).wait().ok
    assert submissions(slxc_env) == [1]


def test_failed_submission_is_tried_again(slxc_env):
    slxc_env.faults.fail_command("sbatch", error="unreachable")
    assert slxc_env.job(submit("true")).wait().ok
    assert submissions(slxc_env) == [1, 0]


def test_slow_answer_is_not_waited_for(slxc_env, running):
    with slxc_env.faults.delay_command("sacct", 10):
        assert state_of(str(running.id), timeout=1) == "UNKNOWN"
    running.cancel()


def test_silent_daemon_does_not_end_a_job(slxc_env, running):
    with slxc_env.faults.pause_daemon("ctl", "slurmdbd"):
        assert state_of(str(running.id), timeout=2) == "UNKNOWN"
    running.cancel()


def test_job_that_accounting_does_not_know_yet(slxc_env):
    with slxc_env.faults.delay_accounting():
        job = slxc_env.job(submit("sleep 600"))
        job.wait_for("RUNNING")
        time.sleep(6)  # without the fault, accounting has the job by then
        assert slurm("sacct", "-nX", "-j", str(job.id)) == ""
        assert state_of(str(job.id)) == "RUNNING"
    job.cancel()


def test_result_that_shows_late(slxc_env, tmp_path):
    with slxc_env.faults.delay_files(tmp_path, 10):
        slxc_env.job(submit(f"echo 5 >{tmp_path}/result")).wait()
        assert not (tmp_path / "result").exists()
        assert result_in(tmp_path / "result") == "5\n"


@pytest.mark.parametrize("event", ["preempt", "requeue"])
def test_job_that_is_put_back_starts_again(running, event):
    getattr(running, event)()
    running.wait_for("COMPLETED")
    assert running.info.restarts == 1


def test_work_is_saved_before_the_time_limit(running):
    running.expire()
    assert "saved" in running.output


def test_work_is_saved_on_a_signal(running):
    running.signal("USR1", batch=True)
    assert running.wait().stdout == "ready\nsaved\n"
