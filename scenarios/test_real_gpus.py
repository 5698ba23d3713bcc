"""On the host's first GPU. tests/live/test_passthrough.py runs the same path on a stand-in."""

import shutil
import subprocess

import pytest
from gpu_probe import LIST_UUIDS

pytestmark = [
    pytest.mark.real_gpu,
    pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="the host has no NVIDIA driver"),
    pytest.mark.cluster(nodes=[{"names": "cn1", "host_gpus": [0]}]),
]

COUNT_IN_C = r"""
#include <stdio.h>
int cuInit(unsigned), cuDeviceGetCount(int *);
int main(void) { int count = 0; cuInit(0); cuDeviceGetCount(&count); printf("%d\n", count); }
"""


def test_job_sees_the_hosts_gpu_only_if_it_asks(cluster):
    on_host = subprocess.check_output([*LIST_UUIDS.split(), "-i", "0"], text=True)
    assert cluster.srun(LIST_UUIDS.split(), gpus=1).stdout == on_host
    assert not cluster.srun(LIST_UUIDS.split(), check=False).ok


def test_cuda_starts_on_the_node_and_in_a_container(cluster, crun, sh):
    sh("gcc -x c - -l:libcuda.so.1 -o /shared/count", "cn1", input=COUNT_IN_C)
    assert cluster.srun(["/shared/count"], gpus=1).stdout == "1\n"
    env = {"NVIDIA_VISIBLE_DEVICES": "all", "NVIDIA_DRIVER_CAPABILITIES": "compute"}
    assert crun("/shared/count", container_mounts="/shared", gpus=1, env=env).stdout == "1\n"
