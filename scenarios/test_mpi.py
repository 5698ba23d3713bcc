"""Open MPI with PMIx, on nodes and in containers."""

import pytest

# Not repeated over releases, since Debian's 26.05 has no PMIx plugin.
ON_24_11, ON_22_05 = (
    pytest.mark.cluster(services={"mpi": True}, slurm={"version": each})
    for each in ("24.11", "22.05")
)
pytestmark = [pytest.mark.slow, ON_24_11]

MPI_IMAGE = "registry.test#mpi"
TWO_RANKS = ["rank 0 of 2 on cn1, sum 1", "rank 1 of 2 on cn2, sum 1"]
# As MLPerf's run.sub has it: one named container on each node, for steps with differing mounts.
BENCHMARK = f"""
    set -eu
    trap 'srun -N2 --ntasks-per-node=1 enroot remove -f pyxis_b' EXIT
    export MASTER_ADDR=$(scontrol show hostnames | head -1)
    srun -N2 -n2 --container-image='{MPI_IMAGE}' --container-name=b true
    srun -N2 -n2 --container-name=b python3 -c 'import os; os.mkdir("/probed")'
    srun -N2 -n2 enroot list
    for trial in 1 2; do
        srun -l --mpi=pmix --ntasks-per-node=2 --container-name=b --container-env=MASTER_ADDR \\
            --container-mounts=$PWD/in:/in:ro,./out:/out /in/stub $trial
    done
    srun -N1 -n1 --container-name=b --container-mounts=./out:/results ls /probed /results
"""
STUB = """#!/bin/sh
! touch /in/written 2>/dev/null || exit 1
echo "$(mpi-hello) via $MASTER_ADDR" >"/out/$1.$SLURM_PROCID"
"""


@pytest.mark.parametrize("release", ["24.11", pytest.param("22.05", marks=ON_22_05)])
def test_ranks_find_each_other_on_nodes(cluster, sh, release):
    assert release in sh("srun --version").stdout
    step = cluster.srun(["mpi-hello"], nodes=2)
    assert (sorted(step.stdout.splitlines()), step.stderr) == (TWO_RANKS, "")
    own = sh("mpicc -o own /usr/src/mpi-hello.c; salloc -QN2 mpirun -N 1 ./own")
    assert sorted(own.stdout.splitlines()) == TWO_RANKS


def test_benchmark_reuses_one_container_on_each_node(cluster, sh, data_path, name):
    sh(f"mkdir -p {name}/in {name}/out; cd {name}/in; cat >stub; chmod +x stub", input=STUB)
    job = cluster.sbatch(BENCHMARK, nodes=2, exclusive=True, mem=0, chdir=f"/home/user1/{name}")
    log = job.wait(timeout=300).stdout

    assert log.count("imported docker image") == 2
    assert log.count("pyxis_b\n") == 2
    for trial in (1, 2):
        assert sh(f"cat {name}/out/{trial}.*").stdout.splitlines() == [
            f"rank {rank} of 4 on cn{1 + rank // 2}, sum 6 via cn1" for rank in range(4)
        ]
    assert sh(f"ls {name}/in").stdout == "stub\n"
    assert data_path("cn1") == data_path("cn2") == []


def test_image_without_munge_joins_the_nodes_pmix(cluster, sh):
    """The image's PMIx cannot reach munged, and slurmd's PATH has no scontrol."""
    options = {"nodes": 2, "mpi": "pmix", "container_image": "/srv/images/mpi.sqsh"}
    for node in ("cn1", "cn2"):
        sh("mv /usr/bin/scontrol /opt/", node, user="root")
    try:
        step = cluster.srun(["mpi-hello"], **options)
    finally:
        for node in ("cn1", "cn2"):
            sh("mv /opt/scontrol /usr/bin/", node, user="root")
    assert sorted(step.stdout.splitlines()) == TWO_RANKS
    assert "enroot-mount" not in step.stderr


def test_disagreement_about_pmix_fails_promptly(cluster, sh):
    options = {"nodes": 2, "container_image": "/srv/images/mpi.sqsh", "check": False, "timeout": 60}
    for node in ("cn1", "cn2"):
        sh("chmod -x /etc/enroot/hooks.d/50-slurm-pmi.sh", node, user="root")
    try:
        unhooked = cluster.srun(["mpi-hello"], **options)
    finally:
        for node in ("cn1", "cn2"):
            sh("chmod +x /etc/enroot/hooks.d/50-slurm-pmi.sh", node, user="root")
    only_munge = cluster.srun(["env", "PMIX_MCA_psec=munge", "mpi-hello"], **options)

    for step, cause in ((unhooked, "PMIX_ERR_FILE_OPEN_FAILURE"), (only_munge, "PSEC framework")):
        assert not step.ok
        assert cause.lower() in (step.stdout + step.stderr).lower()
        assert " of 2 " not in step.stdout
