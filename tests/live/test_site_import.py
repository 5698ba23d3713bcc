"""Clusters written by `slxc init --from` start, and take the jobs of their originals."""

from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture
def start(slxc, name):
    def run(source):
        slxc("init", "--from", source)
        slxc("up")
        return lambda script, **options: slxc("exec", "--", "bash", "-ec", script, **options)

    return run


def test_site_of_a_thousand_nodes(start):
    shell = start(SAMPLES / "site")

    job = shell("sbatch --parsable -W --mem=512G --gpus=8 -o out --wrap 'nvidia-smi -L'").stdout
    assert shell("cat out").stdout.count("Simulated H100") == 8
    # The prolog runs its own prolog.d, which must not run twice.
    assert shell(f"cat /shared/job-{int(job)}").stdout.split().count("prolog") == 1
    assert "orion refuses" in shell("srun -J forbidden true", status=1).stderr
    assert "exceeds some limit" in shell("srun -p debug -t 31 true", status=1).stderr
    assert shell("srun -p debug --gres=shard:2,scratch:90G hostname").stdout == "dgx1000\n"
    in_container = "srun --container-image=/srv/images/debian.sqsh printenv SITE HOOKED FABRIC"
    assert shell(in_container).stdout.split() == ["orion", "yes", "ib"]


@pytest.mark.slow
def test_batch_script(start):
    script = SAMPLES / "train.sbatch"
    said = start(script)("sbatch -Q -W -o out; cat out", input=script.read_text()).stdout
    assert said == "2 nodes, 8 tasks, GPUs 0,1,2,3\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    "header",
    [
        "-A bio -q long --reservation=course --array=2000 --tmp=1T --exclusive --mem=0",
        "-n4 --sockets-per-node=2 --gpus-per-socket=2 --ntasks-per-core=1 --mem-per-gpu=80G",
        "-n2 -c64 -C amd\n#SBATCH hetjob\n#SBATCH -p gpu --gres=shard:4",
    ],
    ids=["accounts", "sockets", "heterogeneous"],
)
def test_header_is_accepted(start, slxc, header):
    script = slxc.folder / "job.sh"
    script.write_text(f"#!/bin/sh\n#SBATCH -o out {header}\necho ran\n")
    assert start(script)("timeout 60 sbatch -Q -W; cat out", input=script.read_text()).stdout == (
        "ran\n"
    )


@pytest.mark.slow
def test_partitions_that_name_accounts_and_qos(start, slxc):
    (slxc.folder / "slurm.conf").write_text(
        "AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageEnforce=qos\n"
        "EnforcePartLimits=ALL\nNodeName=n[1-500] CPUs=64 RealMemory=256000\n"
        "PartitionName=main Nodes=ALL AllowAccounts=bio AllowQos=long QOS=cap MinNodes=16\n"
    )
    shell = start("slurm.conf")
    assert shell("srun -N2 printenv SLURM_JOB_ACCOUNT SLURM_JOB_QOS").stdout == "bio\nlong\n" * 2
    assert "Invalid qos" in shell("srun -N2 -q normal true", status=1).stderr


@pytest.mark.slow
def test_site_with_a_whole_control_plane(start):
    shell = start(SAMPLES / "control-plane")

    config = "".join(shell("scontrol show config").stdout.split(" ")).splitlines()
    assert {"ClusterName=vega", "AccountingStorageHost=db"} <= set(config)
    assert shell("scontrol ping").stdout.count("is UP") == 2
    limits = shell("sacctmgr -nP show assoc user=ada format=cluster,account,maxjobs").stdout
    assert limits == "vega|physics|3\n"
    assert shell("id -un ada").stdout == "ada\n"

    assert "SwitchName=spine" in shell("scontrol show topology").stdout
    routes = shell("srun -A physics -N2 --switches=1 printenv SLURM_TOPOLOGY_ADDR").stdout.split()
    assert [each.rpartition(".")[0] for each in routes] in (
        ["spine.leaf1"] * 2,
        ["spine.leaf2"] * 2,
    )

    assert shell("srun -A physics --gres=gpu:2 nvidia-smi -L").stdout.count("V100") == 2
    assert "error" in shell("srun -A physics --gres=gpu:v100:1 true", status=1).stderr

    private = "touch /tmp/mine; echo $SLURM_JOB_ID"
    job = int(shell(f"srun -A physics -w n001 sh -c '{private}'").stdout)
    assert "mine" not in shell("srun -A physics -w n001 ls /tmp").stdout
    shell(f"timeout 60 sh -c 'until [ -e /shared/epilog-{job} ]; do sleep 0.2; done'")
