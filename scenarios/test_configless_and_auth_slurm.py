"""Nodes with no slurm.conf, and a cluster with no munge."""

import pytest


def cluster_with(auth, *marks):
    keys = {"services": {"login": True}, "slurm": {"configless": True, "auth": auth}}
    return pytest.param(auth, marks=[pytest.mark.cluster(**keys), *marks])


@pytest.mark.not_on_slurm("22.05", reason="sackd came with Slurm 23.11")
@pytest.mark.parametrize("auth", [cluster_with("slurm"), cluster_with("munge", pytest.mark.slow)])
def test_containers_run_on_nodes_that_fetch_their_configuration(cluster, sh, image, auth):
    for node in ("login", "cn1"):
        assert not sh("test -e /etc/slurm/slurm.conf", node, check=False).ok
        assert sh("pgrep -x munged", node, check=False).ok == (auth == "munge")
    assert f"= auth/{auth}" in sh("scontrol show config | grep ^AuthType", "login").stdout
    job = cluster.sbatch(
        f"srun --container-image={image} sh -c 'test -e /etc/slxc || hostname'", nodes=2
    )
    assert sorted(job.wait().stdout.split()) == ["cn1", "cn2"]
    assert cluster.srun(["test", "!", "-e", "/etc/slxc"], container_image=image).ok
