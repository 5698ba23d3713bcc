"""Turning the parts of a control plane on and off in a cluster that runs."""

import pytest
from live_clusters import ON_BOTH, hold_a_job, out, runs_when_released

import slxc as api

pytestmark = pytest.mark.slow
NODE = "[[nodes]]\nnames = 'cn1'\n"


@ON_BOTH
def test_queue_database_and_registry_outlive_every_move_of_a_role(slxc, name, write):
    write(f"services.accounting = true\n{NODE}")
    slxc("up")
    cluster = api.attach(name)
    out(cluster, "sudo sacctmgr -i add qos by-hand")
    slxc("cp", "ctl:/srv/images/debian.sqsh", "mine.sqsh")
    image = slxc("image", "add", "mine.sqsh").stdout.strip()
    held = hold_a_job(cluster)
    running = cluster.sbatch("until [ -e go ]; do sleep 0.1; done; srun hostname")
    running.wait_until_running()

    write(
        f"controller.backup = true\nservices = {{login = true, accounting.own_node = true}}\n{NODE}"
    )
    assert "add ctl2,db,login" in slxc("up").stderr  # which asks nothing
    assert slxc("exec", "--", "hostname").stdout == "login\n"
    assert slxc("exec", "--", "scontrol", "ping").stdout.count("is UP") == 2
    slxc("stop")
    slxc("start")
    assert slxc("up", "--dry-run").stdout == "Nothing to change\n"

    write(f"services.accounting = true\n{NODE}")
    assert "remove ctl2,db,login" in slxc("up").stderr
    cluster = api.attach(name)
    out(cluster, "touch go")
    assert running.wait().stdout == "cn1\n"
    assert runs_when_released(cluster, held)
    assert "by-hand" in out(cluster, "sacctmgr -nP list qos format=name")
    assert cluster.srun(["true"], container_image=image).ok


def test_status_logs_and_report_know_a_backup_that_is_in_control(slxc, name, write):
    write(f"controller.backup = true\nservices.login = true\n{NODE}")
    slxc("up")
    cluster = api.attach(name)
    hold_a_job(cluster)
    slxc("exec", "--user", "root", "--", "scontrol", "takeover")
    cluster.node("ctl2").recent_log("slurmctld", until="Running as primary", timeout=30)
    status = slxc("status")
    assert "ctl2 takes over" in status.stderr
    assert "idle" in status.stdout
    assert "ctl2 taking over" in slxc("logs", "slurmctld").stdout
    slxc("report", "--output", "report.html")
    assert "saved-job" in (slxc.folder / "report.html").read_text()


def test_nodes_move_to_the_cloud_and_to_switches_and_back_under_a_waiting_job(slxc, name, write):
    def state():
        return out(api.attach(name), "sinfo -h -o %T")

    cloud = f"slurm.conf.SuspendTime = 5\n{NODE}cloud = true\nswitch = 'a'"
    write(cloud)
    slxc("up")
    assert state() == "idle~"
    held = hold_a_job(api.attach(name))
    write(f"slurm.conf = {{SchedulerType = 'sched/builtin', ClusterName = 'other'}}\n{NODE}")
    assert f"job {held.id} of user1" in slxc.error("up")
    write(f"slurm.conf.SchedulerType = 'sched/builtin'\n{NODE}")
    slxc("up")
    assert state() == "idle"
    assert "Invalid SchedulerParameters" not in slxc("logs", "slurmctld").stdout
    write(f"slurm.conf.TopologyPlugin = 'topology/block'\n{cloud}")
    slxc("up")
    assert "BlockName=a" in out(api.attach(name), "scontrol show topology")
    assert runs_when_released(api.attach(name), held)


def test_configless_nodes_follow_a_change_and_get_their_files_back(slxc, name, write):
    def up(keys, *options):
        write(f"services.login = true\n{keys}\n{NODE}")
        return slxc("up", *options).stderr

    up("slurm.configless = true")
    cluster = api.attach(name)
    job = cluster.sbatch("until [ -e go ]; do sleep 0.1; done; srun hostname")
    job.wait_until_running()
    assert "replace" not in up("slurm = {configless = true, conf.KillWait = 7}")
    for node in ("login", "cn1"):
        out(
            cluster,
            "until grep -qx KillWait=7 /run/slurm/conf/slurm.conf; do sleep 0.1; done",
            node,
        )
    out(cluster, "touch go")
    assert job.wait().stdout == "cn1\n"

    held = hold_a_job(cluster)
    write(f"services.login = true\n{NODE}")
    assert f"job {held.id} of user1" in slxc.error("up")
    up("", "--yes")
    assert runs_when_released(api.attach(name), held)


def test_edited_dump_changes_the_policy_and_asks_before_it_ends_a_job(slxc, name, write):
    def dump(*lines):
        (slxc.folder / "site.cfg").write_text("\n".join(["Cluster - 'x'", *lines]))

    def associations():
        columns = "account,user,partition,maxjobs,grptres"
        listed = out(cluster, f"sacctmgr -nP list associations account=a,b format={columns}")
        return sorted(listed.split())

    write(f"services.accounting = {{dump = 'site.cfg', own_node = true}}\n{NODE}")
    a, b = ["Parent - root", "Account - a"], ["Parent - root", "Account - b", "Parent - b"]
    dump(*a, "Parent - a", "User - ann:MaxJobs=1", "User - ann:Partition=batch", *b, "User - ben")
    slxc("up")
    cluster = api.attach(name)
    job = cluster.sbatch("sleep 600", user="ben")
    job.wait_until_running()

    a[1] += ":GrpTRES=gres/gpu:h100=2"
    dump(*a, "Parent - a", "User - ann", "User - cat:MaxJobs=3")
    refusal = slxc.error("up")
    assert "the account b" in refusal
    assert f"job {job.id} of ben" in refusal
    slxc("up", "--yes")
    assert associations() == ["a|ann|||", "a|cat||3|", "a||||gres/gpu:h100=2"]
    assert api.attach(name).srun(["id", "-un"], user="cat").stdout == "cat\n"
    assert not cluster.controller.run(["id", "ben"], check=False).ok


def test_dump_at_the_limits_loads(slxc, name, write):
    lines = [f"Account - a{number}:Fairshare={number + 1}" for number in range(300)]
    for number in range(2000):
        lines += [f"Parent - a{number % 300}", f"User - u{number}"]
    (slxc.folder / "site.cfg").write_text("\n".join(lines))
    write(f"services.accounting.dump = 'site.cfg'\n{NODE}")
    slxc("up")
    step = api.attach(name).srun(["printenv", "SLURM_JOB_ACCOUNT"], user="u1999")
    assert step.stdout == "a199\n"
