"""Faults between a launcher and Slurm, as commands on the host and in the cluster meet them."""

import subprocess
import time

import pytest

from slxc import SlxcError
from slxc.waiting import NotYet, wait_for

pytestmark = pytest.mark.cluster(services={"accounting": True}, host=True)
TIMED_OUT = "Socket timed out on send/recv operation"


@pytest.fixture
def here(slxc_env, tmp_path):
    def run(script):
        return subprocess.run(["sh", "-c", script], capture_output=True, text=True, cwd=tmp_path)

    return run


def names_of_jobs(cluster):
    return [each.name for each in cluster.jobs()]


def test_sbatch_that_loses_its_reply_has_made_one_job(cluster, here, name):
    with cluster.faults.lose_reply("sbatch"):
        lost = here(f"printf '#!/bin/sh\\necho ran' | sbatch -J {name}")
        assert (lost.returncode, lost.stdout) == (1, "")
        assert f"sbatch: error: Batch job submission failed: {TIMED_OUT}" in lost.stderr
        (job,) = [each for each in cluster.jobs() if each.name == name]
        assert cluster.job(job.id).wait().stdout == "ran\n"
        assert cluster.node("cn1").run(["sbatch", "--hold", "--wrap=true"]).ok  # it was once


def test_refusal_and_delay_hit_only_the_users_commands_and_only_so_often(cluster, here, sh, name):
    cluster.faults.fail_command("sbatch", times=2, error="Job violates accounting/QOS policy")
    cluster.faults.delay_command("squeue", 1)
    refusal = "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy\n"
    assert here(f"sbatch -J {name} --wrap true").stderr == refusal
    assert sh(f"bash -lc 'sbatch -J {name} --wrap true'", "cn2", check=False).stderr == refusal
    assert name not in names_of_jobs(cluster)
    assert cluster.sbatch("echo third").wait().stdout == "third\n"
    assert here("squeue").returncode == 0
    assert cluster.calls[-1].seconds >= 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "error", "message"),
    [
        (
            "sbatch --wrap true",
            "unreachable",
            "Unable to contact slurm controller (connect failure)",
        ),
        ("squeue", "timeout", f"slurm_load_jobs error: {TIMED_OUT}"),
        ("srun true", "timeout", TIMED_OUT),
        ("sacct", "unreachable", "Connection refused"),
        ("sacct", "timeout", "sacct: error:"),
    ],
)
def test_command_fails_as_slurm_fails_it(cluster, here, command, error, message):
    before = names_of_jobs(cluster)
    with cluster.faults.fail_command(command.split()[0], error=error):
        failed = here(command)
        assert failed.returncode == 1
        assert message in failed.stderr
        assert len(names_of_jobs(cluster)) <= len(before)
        assert here(command).returncode == 0


@pytest.mark.slow
@pytest.mark.cluster(services={"accounting": False}, host=False)
def test_fault_of_a_command_leaves_nothing_in_a_cluster_that_records_no_calls(cluster, sh):
    look = "command -v sinfo; ls -A /home"
    before = sh(look).stdout
    with cluster.faults.fail_command("sinfo", times=None, error="Access/permission denied"):
        cluster.faults.reboot("cn1")
        for node in ("ctl", "cn1"):
            assert "permission denied" in sh("sinfo", node, check=False).stderr
    assert sh(look).stdout == before
    with pytest.raises(SlxcError, match="has no accounting"):
        cluster.faults.delay_accounting()


def test_paused_controller_takes_the_connection_and_does_not_answer(cluster, here):
    with cluster.faults.pause_daemon("ctl", "slurmctld"):
        assert TIMED_OUT in here("squeue").stderr
    assert here("squeue").returncode == 0


def test_sacct_does_not_know_the_job_yet(cluster, here):
    with cluster.faults.delay_accounting():
        job = cluster.sbatch("true")
        job.wait()
        asked = here(sacct := f"sacct -nPX -o State -j {job.id}")
        assert (asked.returncode, asked.stdout) == (0, "")
    assert here(sacct).stdout == "COMPLETED\n"


def test_what_a_job_wrote_shows_late(cluster, here, tmp_path):
    (tmp_path / "old").write_text("before\n")
    (tmp_path / "gone").touch()
    with cluster.faults.delay_files(tmp_path, 600):
        (tmp_path / "input").write_text("new\n")
        script = "mkdir out; cat input >out/part; mv out/part out/result; echo after >>old; rm gone"
        assert here(f"srun sh -ec '{script}; cat out/result'").stdout == "new\n"
        assert sorted(each.name for each in tmp_path.iterdir()) == ["gone", "input", "old"]
        assert (tmp_path / "old").read_text() == "before\n"
    assert (tmp_path / "out/result").read_text() == "new\n"
    assert (tmp_path / "old").read_text() == "before\nafter\n"
    assert not (tmp_path / "gone").exists()


@pytest.mark.slow
def test_delayed_files_arrive_by_themselves_and_after_the_fault(cluster, sh, name):
    def has(text):
        if sh(f"cat /shared/{name}", check=False).stdout != text:
            raise NotYet

    wait = f"until [ -e /shared/{name}.go ]; do sleep 0.1; done"
    with cluster.faults.delay_files("/shared", 2):
        began = time.monotonic()
        job = cluster.sbatch(f"echo one; {wait}; echo two", output=f"/shared/{name}")
        wait_for("the first line", lambda: has("one\n"))
        assert time.monotonic() - began >= 2
    sh(f"touch /shared/{name}.go")
    job.wait()
    wait_for("the line that came after the fault", lambda: has("one\ntwo\n"))
    assert sh(f"stat -c %U /shared/{name}").stdout == "user1\n"


@pytest.mark.slow
@pytest.mark.parametrize("is_the_hosts", [True, False])
def test_output_outlives_a_touch_and_a_closed_file_shows_a_later_write(
    cluster, sh, name, tmp_path, is_the_hosts
):
    def has(text, node="ctl"):
        if sh(f"cat {log}", node, check=False).stdout != text:
            raise NotYet

    folder = tmp_path if is_the_hosts else "/shared"
    log = f"{folder}/{name}"
    script = f"echo one; until [ -e {log}.go ]; do sleep 0.1; done; sleep 1; echo two"
    with cluster.faults.delay_files(folder, 1):
        job = cluster.sbatch(script, output=log, nodelist="cn1")
        wait_for("the first line", lambda: has("one\n"))
        sh(f"touch {log} {log}.go")
        job.wait()
        wait_for("the second line", lambda: has("one\ntwo\n"))
        sh(f"echo three >{log}")
        wait_for("the node to see the later write", lambda: has("three\n", "cn1"))


def test_task_prolog_is_spared_and_its_task_is_not(cluster, here, tmp_path):
    (prolog := tmp_path / "prolog").write_text("#!/bin/sh\nsinfo >/dev/null && echo print spared")
    prolog.chmod(0o755)
    with cluster.faults.fail_command("sinfo", times=None, error="Not now"):
        done = here(f"srun --task-prolog={prolog} sinfo")
    assert (done.stdout, "Not now" in done.stderr) == ("spared\n", True)


def test_calls_are_those_on_the_host_in_the_cluster_and_in_jobs(cluster, here, sh, tmp_path):
    script = "#!/bin/sh\nsrun -Q true\n"
    (tmp_path / "job.sh").write_text(script)
    assert here("sbatch --wait --parsable job.sh; sinfo --no-such").returncode == 1
    sh(f"sbatch --hold <{tmp_path}/job.sh; scancel --me --state=pending", "cn2")
    cluster.srun(["echo", "hello"])

    outer, step, wrong, inner, cancel, by_python = cluster.calls
    assert (outer.argv, outer.script) == (["sbatch", "--wait", "--parsable", "job.sh"], script)
    assert (outer.status, cluster.job(outer.output).state) == (0, "COMPLETED")
    assert (step.argv, step.node) == (["srun", "-Q", "true"], "cn1")
    assert (wrong.status, "unrecognized option" in wrong.stderr) == (1, True)
    assert (inner.script, inner.node, inner.user) == (script, "cn2", "user1")
    assert inner.stdout.startswith("Submitted batch job")
    assert (cancel.argv[0], cancel.status, by_python.output) == ("scancel", 0, "hello\n")
