"""A site's whole control plane. Most parts are on in one cluster, which the tests share."""

import subprocess
from pathlib import Path

import pytest

from slxc import SlxcError
from slxc.waiting import NotYet, wait_for

PASSWORD = "s3 cret'$HOME"
SERVICES = {
    "login": True,
    "accounting": {"own_node": True, "dump": Path(__file__).parent / "sites/accounts.dump"},
    "ssh": {"adopt": True, "password": PASSWORD},
}
NODES = [
    {"names": "cn[1-2]", "gpus": 2, "switch": "left"},
    {"names": "cn3", "switch": "right"},
    {"names": "cloud1", "cloud": True, "switch": "right"},
]
pytestmark = pytest.mark.cluster(
    controller={"backup": True},
    services=SERVICES,
    slurm={"conf": {"ClusterName": "Prod"}},
    nodes=NODES,
)


@pytest.fixture
def on_login(sh):
    return lambda script, **options: sh(script, "login", **options).stdout


def await_state(cluster, node, wanted):
    def has_it():
        state = cluster.login.run(["sinfo", "-h", "-n", node, "-o", "%T"]).stdout.strip()
        if state != wanted:
            raise NotYet(state)

    wait_for(f"{node} to be {wanted}", has_it, timeout=60)


def test_users_work_on_login_and_the_database_has_its_own_node(cluster):
    step = cluster.srun(["printenv", "SLURM_SUBMIT_HOST", "SLURM_CLUSTER_NAME"])
    assert step.stdout.split() == ["login", "prod"]
    daemons = {node.name: set(node.daemons) for node in cluster.nodes}
    assert [name for name in daemons if "slurmctld" in daemons[name]] == ["ctl", "ctl2"]
    assert [name for name in daemons if {"slurmdbd", "mariadb"} & daemons[name]] == ["db"]


def test_backup_takes_over_with_the_queue_and_hands_it_back(cluster, sh, on_login, name):
    running = cluster.sbatch(f"until [ -e {name} ]; do sleep 0.1; done; srun echo survived")
    running.wait_until_running()
    held = cluster.sbatch("true", hold=True, job_name=name)
    # slurmctld saves its queue every few seconds, and a backup knows no more than that.
    sh(f"until grep -qa {name} /var/spool/slurmctld/job_state; do sleep 0.1; done", user="root")

    with cluster.faults.kill("ctl"):
        cluster.node("ctl2").recent_log("slurmctld", until="Running as primary", timeout=30)
        on_login(f"touch {name}")
        assert running.wait().stdout == "survived\n"
        step = cluster.srun(["echo", "pulled"], container_image="registry.test#debian")
        assert step.stdout == "pulled\n"
        later = cluster.sbatch("true", hold=True)

    assert "Running as primary" in cluster.controller.recent_log("slurmctld")
    assert on_login("squeue -h -t PD -o %i -S i").split() == [str(held.id), str(later.id)]


def test_dump_gives_accounts_limits_and_users(cluster, on_login):
    step = cluster.srun(["printenv", "SLURM_JOB_ACCOUNT", "SLURM_JOB_QOS"], user="student")
    assert step.stdout.split() == ["physics", "short"]
    assert cluster.srun(["true"], user="student", qos="long").ok
    assert "Invalid qos" in cluster.srun(["true"], user="head", qos="long", check=False).stderr
    job = cluster.sbatch("true", user="Guest", gpus=2)
    on_login(f"until squeue -hj {job.id} -o %r | grep AssocMaxGRESPerJob; do sleep 0.1; done")
    head = on_login("sacctmgr -nP list user head withcoord format=adminlevel,coord")
    assert head == "Operator|physics\n"


def test_job_that_asks_for_one_switch_gets_the_nodes_of_one(cluster, on_login):
    cluster.sbatch("sleep 600", nodelist="cn1", exclusive=True).wait_until_running()
    options = {"nodes": 2, "exclude": "cloud1"}
    assert sorted(cluster.srun(["hostname"], **options).stdout.split()) == ["cn2", "cn3"]
    refused = cluster.srun(["true"], switches=1, immediate=1, check=False, **options)
    assert "Unable to allocate resources" in refused.stderr


def test_cloud_node_is_off_until_a_job_needs_it(cluster, sh, on_login):
    assert on_login("sinfo -h -n cloud1 -o %T") == "idle~\n"
    assert not sh("pgrep -x slurmd", "cloud1", check=False).ok
    assert cluster.srun(["hostname"], nodelist="cloud1").stdout == "cloud1\n"
    on_login("sudo scontrol update NodeName=cloud1 State=POWER_DOWN")
    await_state(cluster, "cloud1", "idle~")
    assert not sh("pgrep -x slurmd", "cloud1", check=False).ok


@pytest.mark.slow
def test_failed_resume_sets_the_node_down_until_it_is_undone(cluster):
    with pytest.raises(SlxcError, match="cn1 is not a cloud node"):
        cluster.faults.fail_resume("cn1")
    with cluster.faults.fail_resume("cloud1"):
        job = cluster.sbatch("hostname", nodelist="cloud1")
        await_state(cluster, "cloud1", "down~")
        assert "ResumeTimeout" in cluster.node("cloud1").info.reason
    assert job.wait().stdout == "cloud1\n"


def test_reboot_ends_every_process_and_the_node_comes_back(cluster, sh, on_login):
    sh("setsid -f sleep 601 >/dev/null 2>&1; touch /dev/shm/left", "cn3")
    on_login("sudo scontrol reboot cn3")
    cluster.controller.recent_log("slurmctld", until="cn3 returned to service", timeout=30)
    left = cluster.srun(["sh", "-c", "pgrep -fx 'sleep 601'; ls /dev/shm"], nodelist="cn3")
    assert left.stdout == ""


def test_ssh_to_a_compute_node_needs_a_job_and_lands_in_it(cluster, sh, on_login):
    refused = sh("ssh cn1 true", "login", check=False)
    assert "you have no active jobs" in refused.stderr
    cluster.sbatch("sleep 600", nodelist="cn1", gpus=1).wait_until_running()
    assert "step_extern" in on_login("ssh cn1 cat /proc/self/cgroup")
    assert on_login("ssh cn1 nvidia-smi -L").count("GPU ") == 1
    assert on_login("ssh cn1 ssh ctl hostname; sudo ssh cn2 hostname").split() == ["ctl", "cn2"]


def test_password_lets_in_a_client_that_has_no_key(cluster, tmp_path):
    def log_in(user, password):
        (tmp_path / "password").write_text(password)
        (ask := tmp_path / "ask").write_text(f"#!/bin/sh\ncat {tmp_path}/password\n")
        ask.chmod(0o755)
        ssh = ["ssh", "-F", cluster.ssh_config, "-oPreferredAuthentications=password"]
        ssh += ["-oNumberOfPasswordPrompts=1", f"{user}@{cluster.name}", "whoami"]
        env = ["env", f"SSH_ASKPASS={ask}", "SSH_ASKPASS_REQUIRE=force"]
        return subprocess.run([*env, *ssh], capture_output=True, text=True, timeout=60).stdout

    assert log_in("user2", PASSWORD) == "user2\n"
    assert log_in("user2", PASSWORD[:-1]) == log_in("root", PASSWORD) == ""
