"""From Slurm 24.11 to 26.05, with all that a site would want to keep."""

import pytest
from live_clusters import hold_a_job, out, runs_when_released

import slxc as api

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("backend", ["docker", "lxd"])]
NODES = "[[nodes]]\nnames = 'cn1'\n{}\n[[nodes]]\nnames = 'cn2'"
NEW, OLD = "slurm.version = '26.05'", "slurm.version = '24.11'"
IMAGE = "/srv/images/debian.sqsh"


def releases_of(cluster):
    return [out(cluster, "srun --version", node.name).split()[1][:5] for node in cluster.nodes]


def markers_in(cluster):
    """With a time limit, or it would have to wait until the reservation is over."""
    return out(cluster, "srun -N2 --time=5 --container-name=kept ls /marker", "cn1").split()


def test_upgrade_keeps_the_queue_and_the_history(slxc, name, write):
    write(f"services.accounting = true\n{NODES.format('')}")
    slxc("up")
    cluster = api.attach(name)
    (ended := cluster.sbatch("true", job_name="before")).wait()
    cluster.srun(["touch", "/marker"], nodes=2, container_image=IMAGE, container_name="kept")
    running = cluster.sbatch("until [ -e go ]; do sleep 0.2; done; echo outlived", nodelist="cn1")
    running.wait_until_running()
    array = cluster.sbatch("echo task", array="1-3", dependency=f"afterok:{running.id}")
    reserve = "reservation=later start=now+2days duration=60 users=user1 nodes=cn2"
    out(cluster, f"sudo scontrol create {reserve}")
    held = hold_a_job(cluster)

    write(f"services.accounting = true\n{NEW}\n{NODES.format(OLD)}")
    assert [line for line in slxc("up", "--dry-run").stdout.splitlines() if "26.05" in line] == [
        "upgrade slurmdbd with its database from 24.11 to 26.05 on ctl",
        "upgrade slurmctld from 24.11 to 26.05 on ctl",
        "upgrade slurmd from 24.11 to 26.05 on cn2",
    ]
    assert "with Slurm 24.11 and 26.05" in slxc("up").stdout
    assert releases_of(cluster) == ["26.05", "24.11", "26.05"]
    assert (running.state, array.state) == ("RUNNING", "PENDING")
    assert "later" in out(cluster, "scontrol show reservation")
    history = out(cluster, f"sacct -nPX -j {ended.id} --format=jobname,state")
    assert history == "before|COMPLETED"
    assert markers_in(cluster) == ["/marker"] * 2
    out(cluster, "touch go")
    assert running.wait().stdout == "outlived\n"
    array.wait_for("COMPLETED")
    assert out(cluster, "ls /var/lib/slxc").split() == [
        "accounting-26.05",
        "queue-26.05",
        "registry",
    ]

    write(f"services.accounting = true\n{NEW}\n{NODES.format('')}")
    assert "replace cn1\n" in slxc("up", "--dry-run").stdout
    slxc("up")
    assert releases_of(cluster) == ["26.05"] * 3
    assert markers_in(cluster) == ["/marker"] * 2
    assert runs_when_released(cluster, held)

    write(f"services.accounting = true\n{NODES.format('')}")
    assert "cannot be downgraded from 26.05 to 24.11" in slxc.error("up")
    assert releases_of(cluster) == ["26.05"] * 3
    slxc("up", "--yes")
    assert "before" not in out(cluster, "sacct -nPX --format=jobname")


@pytest.mark.parametrize("kind", ["", "per_container = 2", "cloud = true"])
def test_first_job_that_has_to_wait_runs_on_older_nodes(slxc, write, kind):
    waiting = "ready.options = ['--begin=now+2']"
    write(f"{NEW}\n{waiting}\n[[nodes]]\nnames = 'cn[1-2]'\n{OLD}\n{kind}")
    assert "with Slurm 24.11 and 26.05" in slxc("up").stdout


def test_failed_upgrade_goes_back_and_the_database_can_go_first(slxc, name, write):
    def write_with(text, of_database=""):
        write(f"{text}\n[services.accounting]\nown_node = true\n{of_database}")

    write_with("")
    slxc("up")
    cluster = api.attach(name)
    cluster.sbatch("true", job_name="before").wait()
    held = hold_a_job(cluster)

    write_with(f"{NEW}\nslurm.conf.SchedulerType = 'sched/absent'")
    assert "is back on its earlier Slurm" in (said := slxc.error("up"))
    assert "sched/absent" in said
    assert releases_of(cluster) == ["24.11"] * 4
    assert out(cluster, "ls /var/lib/slxc").split() == [
        "accounting-24.11",
        "queue-24.11",
        "registry",
    ]

    write_with("", NEW)
    slxc("up")
    assert releases_of(cluster) == ["24.11", "26.05", "24.11", "24.11"]
    assert runs_when_released(cluster, held)
    assert "before" in out(cluster, "sacct -nPX --format=jobname")
    assert out(cluster, "sudo ls -A /var/lib/mysql/ | grep slxc") == ".slxc-accounts"
