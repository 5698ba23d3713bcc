"""A cluster in a file."""

import pytest

import slxc
from slxc.cluster.temporary import Claim


@pytest.fixture
def other_name():
    claim = Claim("test")
    yield claim.name
    claim.remove_cluster()


def test_file_brings_the_cluster_back_under_another_name(cluster, sh, name, other_name, tmp_path):
    sh(f"echo home >~/{name}; echo shared >/shared/{name}")
    sh(f"echo local >/local/{name}; echo node >/var/tmp/{name}", "cn2")
    running = cluster.sbatch(f"echo ran >>~/{name}.runs; sleep 600", nodelist="cn1")
    running.wait_until_running()
    held = cluster.sbatch("true", hold=True)
    sh("sudo scontrol update node=cn2 state=drain reason=fan")

    cluster.snapshot(file=tmp_path / "bug.slxc")
    assert running.state == "RUNNING"
    cluster.srun(["true"], nodelist="cn1")

    copy = slxc.restore(tmp_path / "bug.slxc", other_name)
    files = [f"/{each}/{name}" for each in ("home/user1", "shared", "local", "var/tmp")]
    assert copy.node("cn2").run(["cat", *files]).stdout.split() == [
        "home",
        "shared",
        "local",
        "node",
    ]
    jobs = {each.id: each for each in copy.jobs()}
    assert (jobs[held.id].reason, jobs[running.id].restarts) == ("JobHeldUser", 1)
    assert copy.login.run(["sinfo", "-hR", "-o%n %E"]).stdout == "cn2 fan\n"
    assert copy.srun(["hostname"]).stdout == "cn1\n"
    keys = (e.login.run(["md5sum", "/etc/munge/munge.key"], user="root") for e in (cluster, copy))
    assert len({each.stdout for each in keys}) == 2
