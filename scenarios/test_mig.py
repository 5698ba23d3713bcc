"""A node with several models, one of them divided by MIG, with and without AutoDetect=nvml."""

import re

import pytest
from gpu_probe import ASK_CUDA

GPUS = [
    {"count": 2, "model": "a100", "driver": "535.183.01"},
    {"mig": ["3g.40gb", "1g.10gb", "1g.10gb"]},
    {"model": "t4", "memory": "16G"},
]
NODES = [{"names": "cn1", "gpus": GPUS}, {"names": "cn2", "gpus": GPUS[:1], "gres": ["shard:4"]}]
TELLS_TYPES_APART = pytest.mark.not_on_slurm("22.05", reason="with shards, it mixes types up")
OPEN_INSTANCES = """
for device in /dev/nvidia-caps/*; do
    if cat $device 2>&1 | grep -q "No such device"; then echo $device; fi
done
"""


@pytest.mark.cluster(nodes=NODES)
class TestAsDescribed:
    @TELLS_TYPES_APART
    def test_each_model_is_handed_out(self, cluster):
        query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
        step = cluster.srun(query, gres="gpu:a100:1,gpu:t4:1", nodelist="cn1")
        assert step.stdout == "Simulated A100, 535.183.01\nSimulated T4, 535.183.01\n"
        assert "CUDA Version: 12.2" in cluster.srun(["nvidia-smi"], gpus=1).stdout

    @TELLS_TYPES_APART
    @pytest.mark.cgroups
    def test_two_jobs_get_an_instance_each(self, cluster):
        def seen_by(job):
            listed = job.srun(["nvidia-smi", "-L"]).stdout
            (uuid,) = re.findall(r"  MIG 1g.10gb +Device  0: \(UUID: MIG-(.*)\)", listed)
            assert len(listed.splitlines()) == 2
            in_cuda = job.srun(["python3", "-c", ASK_CUDA]).stdout
            assert in_cuda == f"0\nSimulated A100 MIG 1g.10gb,10112,{uuid}\n801\n"
            return {uuid, *job.srun(["sh", "-c", OPEN_INSTANCES]).stdout.split()}

        small = {"gres": "gpu:1g.10gb:1"}
        with cluster.salloc(**small) as first, cluster.salloc(**small) as second:
            own, others = seen_by(first), seen_by(second)
        assert (len(own), len(others), own & others) == (3, 3, set())

    @TELLS_TYPES_APART
    @pytest.mark.differs("pyxis")
    def test_each_task_brings_its_instance_into_the_container(self, crun, sh):
        tasks = {
            "ntasks": 2,
            "gpus_per_task": "1g.10gb:1",
            "env": {"NVIDIA_VISIBLE_DEVICES": "all"},
        }
        inside = re.findall("MIG-[^)]+", crun("nvidia-smi -L", **tasks).stdout)
        assert sorted(inside) == sorted(
            re.findall("MIG-[^)]+", sh("nvidia-smi -L", "cn1").stdout)[1:]
        )

    def test_instances_have_their_places(self, sh):
        rows = re.findall(r"\| +2 +MIG (.*?) *\|", sh("nvidia-smi mig -lgi", "cn1").stdout)
        assert [each.split() for each in rows] == [
            ["3g.40gb", "9", "2", "4:4"],
            ["1g.10gb", "19", "7", "0:1"],
            ["1g.10gb", "19", "8", "1:1"],
        ]

    def test_shards_are_counted_for_each_gpu(self, cluster):
        uuid = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        with cluster.salloc(gres="shard:2") as first, cluster.salloc(gres="shard:2") as second:
            assert len({job.srun(uuid).stdout for job in (first, second)}) == 2


@pytest.mark.slow
@pytest.mark.cluster(nodes=NODES, services={"nvml": True}, slurm={"version": "24.11"})
def test_slurms_nvml_plugin_finds_gpus_cores_and_links(cluster, sh):
    assert "File" not in sh("cat /etc/slurm/gres.conf").stdout
    found = sh("slurmd -G", "cn1", user="root").stderr
    whole = re.findall(r"Type=(\S+) .* File=/dev/nvidia(\d) Cores=0\S* .*Links=(\S+)", found)
    assert whole == [
        ("a100", "0", "-1,12,0,0"),
        ("a100", "1", "12,-1,0,0"),
        ("t4", "3", "0,0,0,-1"),
    ]
    assert len(re.findall(r"File=/dev/nvidia2,/dev/nvidia-caps/", found)) == 3

    step = cluster.srun(
        ["sh", "-c", "echo $CUDA_VISIBLE_DEVICES; nvidia-smi -L"], gres="gpu:3g.40gb:1"
    )
    variable, _, instance = step.stdout.splitlines()
    assert instance.split() == ["MIG", "3g.40gb", "Device", "0:", "(UUID:", f"{variable})"]
    assert cluster.srun(["nvidia-smi", "-L"], gres="shard:1").stdout.count("GPU 0") == 1
