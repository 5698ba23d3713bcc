"""Accounting, slurmrestd and SSH, each used as its clients use it."""

import json
import subprocess
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from slxc import CommandError

AWKWARD = """it's "$HOME" \\ `id` #"""
ACCOUNTING = {
    "qos": [{"name": "short", "conf": {"MaxWall": "10", "Description": "is $short; (so)"}}],
    "accounts": [
        {"name": "physics", "users": ["user2"], "qos": ["short"], "conf": {"GrpTRES": "gres/gpu=2"}}
    ],
}
pytestmark = pytest.mark.cluster(
    services={"accounting": ACCOUNTING, "slurmrestd": True, "ssh": True},
    users=[{"name": "ada"}, {"name": "Grace"}],
    env={"SITE": AWKWARD},
)


@pytest.mark.parametrize("user", ["user1", "user3", "ada", "Grace"])
def test_every_user_has_an_account_and_their_jobs_are_recorded(cluster, sh, user):
    job = cluster.sbatch("srun true; exit 3", user=user, gpus=1)
    job.wait(check=False)
    sacct = f"sacct -nP -j {job.id} -o JobID,User,Account,State,ExitCode"
    rows = sh(f"until {sacct} | head -1 | grep -q FAILED; do sleep 0.1; done; {sacct}").stdout
    assert rows.splitlines()[0] == f"{job.id}|{user}|users|FAILED|3:0"
    assert f"{job.id}.0||users|COMPLETED|0:0" in rows
    assert "gres/gpu=1" in sh(f"sacct -nP -j {job.id} -o AllocTRES").stdout


def test_accounts_and_qos_are_enforced(cluster, sh):
    job = cluster.sbatch("true", user="user2", time=20)
    assert (job.info.account, job.info.qos) == ("physics", "short")
    sh(f"until squeue -hj {job.id} -o %r | grep -q QOSMaxWall; do sleep 0.1; done", timeout=20)
    assert cluster.srun(["true"], user="user2", account="users", qos="short", time=5).ok
    with pytest.raises(CommandError, match="Invalid account"):
        cluster.sbatch("true", user="user1", account="physics")
    limits = sh("sacctmgr -nP list associations account=physics format=GrpTRES").stdout
    assert limits.split() == ["gres/gpu=2"]
    assert sh("sacctmgr -nP list qos short format=Description").stdout == "is $short; (so)\n"


def test_job_is_submitted_through_slurmrestd(cluster, sh, name):
    token = sh("scontrol token", user="user2").stdout.strip().removeprefix("SLURM_JWT=")
    is_old = " 22.05" in sh("sinfo --version").stdout
    version = {"22.05": "v0.0.38", "24.11": "v0.0.42"}.get(
        sh("sinfo --version").stdout.split()[1][:5], "v0.0.44"
    )
    job = {
        "current_working_directory": "/shared",
        "standard_output": f"/shared/{name}",
        "environment": {"PATH": "/usr/bin"} if is_old else ["PATH=/usr/bin"],
    }
    body = json.dumps({"job": job, "script": "#!/bin/sh\nwhoami"}).encode()

    with cluster.controller.forward(6820) as port:

        def submit(token):
            url = f"http://127.0.0.1:{port}/slurm/{version}/job/submit"
            headers = {"X-SLURM-USER-NAME": "user2", "X-SLURM-USER-TOKEN": token}
            request = Request(url, body, headers | {"Content-Type": "application/json"})
            with build_opener(ProxyHandler({})).open(request, timeout=30) as answer:
                return json.load(answer)

        assert submit(token)["job_id"] > 0
        with pytest.raises(HTTPError):
            submit(token[:-4] + "AAAA")
    assert sh(f"until grep -s . /shared/{name}; do sleep 0.1; done").stdout == "user2\n"


def test_job_is_submitted_through_ssh(cluster):
    def ssh(destination, command):
        words = ["ssh", "-F", cluster.ssh_config, "-o", "BatchMode=yes", destination, command]
        done = subprocess.run(words, input="in", capture_output=True, text=True, timeout=60)
        assert done.stderr == ""
        return done.stdout

    script = "srun -w cn2 sh -c 'echo $(whoami) $(hostname) $(cat); printenv SITE'"
    assert ssh(cluster.name, script) == f"user1 cn2 in\n{AWKWARD}\n"
    assert ssh(f"ada@{cluster.name}", "whoami") == "ada\n"


@pytest.mark.slow
def test_accounting_outlives_a_restart_of_the_controller(cluster, sh):
    job = cluster.sbatch("true")
    job.wait()
    recorded = f"until sacct -nXj {job.id} | grep COMPLETED; do sleep 0.1; done"
    sh(recorded)
    cluster.controller.stop()
    cluster.controller.start()
    sh(recorded, timeout=20)
    assert cluster.srun(["true"]).ok
