"""Simulated GPUs that fail."""

import pytest
from gpu_probe import ASK_CUDA

from slxc import SlxcError

FIELDS = "ecc.errors.uncorrected.volatile.total,clocks_throttle_reasons.hw_thermal_slowdown"
ASK_SMI = f"nvidia-smi --query-gpu=index,{FIELDS},gpu_recovery_action --format=csv,noheader"
ASK_NVML = """
from pynvml import *
try:
    nvmlInit()
    gpu = nvmlDeviceGetHandleByIndex(0)
    print(nvmlDeviceGetTotalEccErrors(gpu, 1, 0), nvmlDeviceGetTemperature(gpu, 0))
except NVMLError as error:
    print(error)
"""
WELL = "1, 0, Not Active, None\n"
LOST = "Unable to determine the device handle for GPU 0000:01:00.0: GPU is lost."


@pytest.mark.parametrize(
    ("kind", "status", "smi", "nvml", "cuda"),
    [
        ("lost", 15, LOST, "GPU is lost", ["999", "3"]),
        ("xid", 0, f"0, 0, Not Active, Reset\n{WELL}", "0 30", ["0", "46"]),
        ("ecc", 0, f"0, 1, Not Active, Reset\n{WELL}", "1 30", ["0", "214"]),
        ("hot", 0, f"0, 0, Active, None\n{WELL}", "0 92", ["0", "801"]),
        ("mismatch", 18, "Failed to initialize NVML: Driver/library", "mismatch", ["803", "3"]),
    ],
)
def test_failure_shows_in_every_tool(cluster, sh, python_with, kind, status, smi, nvml, cuda):
    node = cluster.node("cn1")
    with cluster.faults.gpu("cn1", 0, kind):
        said = node.run(ASK_SMI.split(), check=False)
        assert (said.returncode, said.stdout[: len(smi)]) == (status, smi)
        assert nvml in node.run([*python_with("nvidia-ml-py"), "-c", ASK_NVML]).stdout
        lines = node.run(["python3", "-c", ASK_CUDA]).stdout.splitlines()
        assert [lines[0], lines[-1]] == cuda
    assert sh(ASK_SMI, "cn1").stdout == f"0, 0, Not Active, None\n{WELL}"


def test_hung_gpu_holds_up_only_those_who_ask_it_until_it_is_undone(cluster, sh):
    with cluster.faults.gpu("cn1", 0, "hang"):
        job = cluster.sbatch("echo asking; nvidia-smi -L", nodelist="cn1", gpus=1)
        job.wait_for_output("asking")
        in_cuda = ["timeout", "0.5", "python3", "-c", ASK_CUDA]
        assert cluster.node("cn1").run(in_cuda, check=False).returncode == 124
        assert "GPU 0" in cluster.srun(["nvidia-smi", "-L"], nodelist="cn1", gpus=1).stdout
        assert (job.state, job.output) == ("RUNNING", "asking\n")
    assert "GPU 0" in job.wait().stdout


def test_xid_is_an_event_and_is_logged(cluster, python_with):
    script = """
from pynvml import *
nvmlInit()
events = nvmlEventSetCreate()
nvmlDeviceRegisterEvents(nvmlDeviceGetHandleByIndex(1), nvmlEventTypeXidCriticalError, events)
print("waiting", flush=True)
event = nvmlEventSetWait_v2(events, 30000)
print(nvmlDeviceGetIndex(event.device), event.eventData)
"""
    python = " ".join(python_with("nvidia-ml-py"))
    job = cluster.sbatch(f'{python} -c "$ASK"', env={"ASK": script}, nodelist="cn1", gpus=2)
    job.wait_for_output("waiting")
    cluster.faults.gpu("cn1", 0, "lost")
    cluster.faults.gpu("cn1", 1, "hot")
    assert str(cluster.faults.gpu("cn1", 1, "xid", xid=74)) == "GPU 1 of cn1 has Xid 74"
    assert job.wait().stdout == "waiting\n1 74\n"
    cluster.node("cn1").recent_log("syslog", until="NVRM: Xid (PCI:0000:02:00): 74,")
    cluster.faults.gpu("cn1", 1, "xid", xid=31)
    assert cluster.node("cn1").recent_log("syslog", until="): 31,").count("): 74,") == 1


def test_container_does_not_start_with_a_mismatched_driver(cluster, crun):
    cluster.faults.gpu("cn1", 0, "mismatch")
    step = crun("true", gpus=1, env={"NVIDIA_VISIBLE_DEVICES": "all"}, check=False)
    assert "nvml error: driver/library version mismatch" in step.stderr


def test_bad_fault_or_reading_is_refused(cluster):
    gpu = cluster.node("cn1").gpus[0]
    for call, message in [
        (lambda: cluster.faults.gpu("cn1", 2, "lost"), "an index from 0 to 1"),
        (lambda: cluster.faults.gpu("ctl", 0, "lost"), "ctl has no simulated GPU 0"),
        (lambda: cluster.faults.gpu("cn1", 0, "lots"), "`lost`"),
        (lambda: cluster.faults.gpu("cn1", 0, "hot", xid=79), "only with the kind"),
        (lambda: gpu.set(utilization=101), "from 0 to 100"),
        (lambda: gpu.set(memory_used="41G"), "from 0 to 40960"),
        (lambda: gpu.set(memory_used="much"), "is not a size"),
    ]:
        with pytest.raises(SlxcError, match=message):
            call()
    assert cluster.faults.active == []


@pytest.mark.cluster(
    files=[{"source": "sites/gpu-health-check.sh", "target": "/etc/slurm/health-check"}],
    slurm={"conf": {"HealthCheckProgram": "/etc/slurm/health-check", "HealthCheckInterval": 2}},
)
def test_health_check_drains_the_node_and_its_job_is_requeued(cluster):
    job = cluster.sbatch('[ -n "$SLURM_RESTART_COUNT" ] || sleep 600; hostname', gpus=1)
    job.wait_until_running()
    with cluster.faults.gpu("cn1", 0, "ecc"):
        assert job.wait().stdout == "cn2\n"
    assert cluster.node("cn1").info.reason == "a GPU is unwell"
