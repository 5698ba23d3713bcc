"""Simulated GPUs: Slurm schedules them, and the kernel confines jobs to their own."""

import pytest
from gpu_probe import LIST_UUIDS, OPEN_EACH

MIXED = pytest.mark.cluster(
    nodes=[
        {"names": "cn1", "gpus": {"count": 3, "model": "H100", "memory": "80G"}},
        {"names": "no-driver", "gpus": 2, "gpu_driver": False},
        {"names": "no-toolkit", "gpus": 2, "gpu_toolkit": False},
    ],
    files=[{"source": "sites/gpus", "target": "/etc/slurm/prolog.d", "nodes": "cn1"}],
)


def test_job_sees_as_many_gpus_as_it_asked_for(cluster):
    listed = cluster.srun(["nvidia-smi", "-L"], nodes=2, gpus_per_node=2).stdout.splitlines()
    assert len({line.split("UUID: ")[1] for line in listed}) == 4
    assert all("Simulated A100" in line for line in listed)
    assert "simulated by slxc" in cluster.srun(["nvidia-smi"], gpus=1).stdout

    none = cluster.srun(["nvidia-smi"], check=False)
    assert (none.returncode, none.stdout) == (6, "No devices were found\n")


@pytest.mark.cgroups
@pytest.mark.parametrize("in_container", [False, True])
def test_two_jobs_cannot_open_each_others_gpu(cluster, image, uuids, in_container):
    greedy = {"CUDA_VISIBLE_DEVICES": "0,1", "NVIDIA_VISIBLE_DEVICES": "all"}
    greedy |= {"SLURM_STEP_GPUS": "0,1", "SLURM_JOB_GPUS": "0,1"}
    container = {"container_image": image, "container_mounts": "/dev/nvidia0,/dev/nvidia1"}

    def seen_by(job):
        command = ["sh", "-c", OPEN_EACH + LIST_UUIDS]
        return job.srun(command, env=greedy, **container if in_container else {}).stdout.split()

    one_gpu = {"nodelist": "cn1", "gpus": 1}
    with cluster.salloc(**one_gpu) as first, cluster.salloc(user="user3", **one_gpu) as second:
        assert seen_by(first) == ["opened", "denied", uuids[0]]
        assert seen_by(second) == ["denied", "opened", uuids[1]]


def test_user_cannot_change_a_gpus_settings(cluster):
    done = cluster.srun(["nvidia-smi", "-pl", "200"], gpus=1, check=False)
    assert (done.returncode, "Insufficient Permissions" in done.stdout) == (4, True)


@MIXED
def test_job_asks_for_a_model(cluster):
    query = ["nvidia-smi", "--query-gpu=name,memory.total,compute_cap", "--format=csv,noheader"]
    assert cluster.srun(query, gres="gpu:h100:3").stdout == "Simulated H100, 81920 MiB, 9.0\n" * 3


@MIXED
def test_prolog_sets_power_and_clocks(crun):
    fields = "persistence_mode,power.limit,clocks.applications.graphics"
    script = f"nvidia-smi --query-gpu={fields} --format=csv,noheader"
    step = crun(script, gpus=1, env={"NVIDIA_VISIBLE_DEVICES": "all"})
    assert step.stdout == "Enabled, 100.00 W, 1410 MHz\n"


@MIXED
def test_gpu_image_on_a_node_with_no_driver(crun, gpu_image):
    options = {"container_image": gpu_image, "nodelist": "no-driver", "gpus": 1}
    assert "driver not loaded" in crun("true", check=False, **options).stderr
    assert crun("true", env={"NVIDIA_VISIBLE_DEVICES": "void"}, **options).ok


@MIXED
@pytest.mark.differs("pyxis", "enroot")
def test_gpu_image_on_a_node_with_no_toolkit(crun, sh, gpu_image, nodes_stay_in_service):
    options = {"container_image": gpu_image.replace("#", ":5000#/"), "ntasks": 4, "gpus": 2}
    failed = crun("true", nodelist="no-toolkit", export="A=1,B=2", check=False, **options)
    assert not failed.ok
    assert failed.stderr.count("Command not found: nvidia-container-cli") == 1
    assert failed.stderr.count("Install libnvidia-container-tools") == 1
    assert "HOME" not in failed.stderr

    without_gpus = "A=1,B=2,NVIDIA_VISIBLE_DEVICES=void"
    assert (
        crun("echo $B", nodelist="no-toolkit", export=without_gpus, **options).stdout == "2\n" * 4
    )

    with_toolkit = crun(LIST_UUIDS, export="A=1,B=2", **options).stdout.split()
    assert sorted(with_toolkit) == sorted(sh(LIST_UUIDS, "cn1").stdout.split()[:2] * 4)
