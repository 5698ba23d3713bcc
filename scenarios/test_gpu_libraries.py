"""NVML and CUDA of the simulated driver, under programs that were written for the real one."""

import json
import re
from importlib import metadata
from pathlib import Path

import pytest
from gpu_probe import ASK_CUDA

import slxc

TYPES = Path(slxc.__file__).parent / "guest/gpu/simulated/nvml/types.h"


def test_nvml_shows_a_job_its_own_gpu(cluster, python_with, uuids):
    script = """
from pynvml import *
nvmlInit()
gpu = nvmlDeviceGetHandleByIndex(0)
memory = nvmlDeviceGetMemoryInfo(gpu, version=nvmlMemory_v2)
print(nvmlDeviceGetCount(), nvmlDeviceGetUUID(gpu), nvmlDeviceGetMinorNumber(gpu))
print(nvmlDeviceGetPciInfo(gpu).busId, memory.used >> 20, memory.free >> 20)
print(nvmlDeviceGetUtilizationRates(gpu).gpu, nvmlDeviceGetPowerUsage(gpu))
print(nvmlDeviceGetCpuAffinity(gpu, 1)[0], nvmlDeviceGetNvLinkRemotePciInfo(gpu, 11).busId)
print(nvmlSystemGetDriverVersion(), nvmlSystemGetCudaDriverVersion())
"""
    cluster.node("cn1").gpus[1].set(utilization=50, memory_used=960, power_draw=123.4)
    with cluster.salloc(nodelist="cn1", gpus=1):
        step = cluster.srun([*python_with("nvidia-ml-py"), "-c", script], nodelist="cn1", gpus=1)
    assert step.stdout.splitlines() == [
        f"1 {uuids[1]} 1",
        "00000000:02:00.0 960 40000",
        "50 123400",
        "15 00000000:01:00.0",
        "570.124.06 12080",
    ]


def test_no_function_of_nvml_is_missing_or_crashes(cluster, python_with):
    script = """
import ctypes, re, pynvml
names = set(re.findall(r'GetFunctionPointer\\("(\\w+)"', open(pynvml.__file__).read()))
pynvml.nvmlInit()
nvml, gpu = ctypes.CDLL("libnvidia-ml.so.1"), pynvml.nvmlDeviceGetHandleByIndex(0)
names -= {"nvmlErrorString", "nvmlShutdown"}
statuses = [nvml[name](*[None] * 6) for name in names]
statuses += [nvml[name](gpu, *[None] * 5) for name in names if name.startswith("nvmlDevice")]
print(len(names), sorted(set(statuses)), nvml.nvmlDeviceGetFanSpeed(gpu, None))
"""
    step = cluster.srun([*python_with("nvidia-ml-py"), "-c", script], gpus=1)
    count, statuses, fan = re.fullmatch(r"(\d+) (\[.*\]) (\d+)\n", step.stdout).groups()
    assert (int(count) > 300, fan) == (True, "3")
    assert set(json.loads(statuses)) <= {0, 2, 3, 4, 6}


def test_structures_and_constants_are_those_of_nvidias_header(cluster, sh, name):
    text, shown = TYPES.read_text(), []
    for body, kind in re.findall(r"typedef struct {(.*?)} (\w+);", text, re.DOTALL):
        shown.append(f"sizeof({kind})")
        for member in re.findall(r"(\w+)(?:\[\d+\])?[,;]", body):
            shown += [f"offsetof({kind}, {member})", f"sizeof((({kind} *)0)->{member})"]
    shown += re.findall(r"(\w+) = \d+,", text)
    prints = "".join(f'printf("{each} %lld\\n", (long long)({each}));\n' for each in shown)
    program = f"#include <stdio.h>\n#include <stddef.h>\nint main(void) {{ {prints} }}"
    (header,) = (each for each in metadata.files("nvidia-nvml-dev-cu12") if each.name == "nvml.h")

    def values(file):
        cluster.controller.put(file, f"/tmp/{name}.h")
        return sh(f"cc -xc -include /tmp/{name}.h -o /tmp/{name} -; /tmp/{name}", input=program)

    assert len(shown) > 100
    assert values(TYPES).stdout.splitlines() == values(header.locate()).stdout.splitlines()


def test_gpustat_and_nvitop_show_a_busy_gpu(cluster, python_with, sh):
    python = python_with("nvidia-ml-py", "gpustat", "nvitop", "psutil", "blessed", "wcwidth")
    python_with(*(each for each in ("jinxed", "six") if any(metadata.distributions(name=each))))
    pid = int(sh("sleep 600 >/dev/null 2>&1 & echo $!", "cn1").stdout)
    node = cluster.node("cn1")
    node.gpus[0].set(utilization=87, processes={pid: "2G"})

    first, second = json.loads(node.run([*python, "-m", "gpustat", "--json"]).stdout)["gpus"]
    assert (first["utilization.gpu"], first["memory.used"], second["memory.used"]) == (87, 2048, 0)
    (process,) = first["processes"]
    assert (process["username"], process["command"], process["pid"]) == ("user1", "sleep", pid)
    table = node.run([*python, "-m", "nvitop", "--once", "--ascii"]).stdout
    assert re.search(rf"(?s)Simulated A100.*87%.*{pid} C +user1 +2048MiB", table)
    apps = "nvidia-smi --query-compute-apps=pid,name,used_memory --format=csv,noheader"
    assert sh(apps, "cn1").stdout == f"{pid}, sleep, 2048 MiB\n"


def test_cuda_enumerates_what_its_variable_names(cluster, uuids):
    def found(value):
        env = {} if value is None else {"CUDA_VISIBLE_DEVICES": value}
        said = cluster.node("cn1").run(["python3", "-c", ASK_CUDA], env=env)
        status, *devices, context = said.stdout.splitlines()
        if devices:
            assert (context, "they run no CUDA" in said.stderr) == ("801", True)
        return [uuids.index(f"GPU-{each.split(',')[2]}") for each in devices] or int(status)

    assert found(None) == [0, 1]
    assert found("1,0") == found(f"{uuids[1][:12]},0") == [1, 0]
    assert found("1,7,0") == [1]
    assert found("") == found("-1") == found("NoDevFiles") == 100
    assert found("0,0") == 101


def test_libraries_reach_a_container_by_capability(crun):
    script = "cd /usr/lib/*-linux-gnu; echo libnvidia* libcuda*; ls /proc/driver"

    def listed(capabilities):
        env = {"NVIDIA_VISIBLE_DEVICES": "all", "NVIDIA_DRIVER_CAPABILITIES": capabilities}
        return crun(script, gpus=1, env=env).stdout.split()

    assert listed("utility") == ["libnvidia-ml.so.1", "libcuda*", "etc", "run"]
    assert listed("compute")[:3] == ["libnvidia*", "libcuda.so", "libcuda.so.1"]


def test_nothing_of_the_driver_asks_for_a_version_of_glibc(sh):
    files = "/usr/lib/libnvidia-ml.so.1 /usr/lib/libcuda.so.1 /usr/bin/nvidia-smi"
    needs = sh(
        f"readelf --dynamic {files}; nm -Du /usr/lib/lib{{nvidia-ml,cuda}}.so.1", "cn1"
    ).stdout
    assert " U snprintf\n" in needs
    assert not re.search("NEEDED|@GLIBC|__isoc|_chk|RELR", needs)


@pytest.mark.slow
@pytest.mark.cluster(nodes=[{"names": "cn1", "gpus": 1}], slurm={"version": "24.11"})
def test_driver_works_in_an_image_with_an_older_glibc(cluster, crun, name):
    spec = slxc.ClusterSpec(name=f"test-{name}", slurm={"version": "22.05"}, internet=False)
    with slxc.up(spec) as older:
        pack = "cd /; tar -c --exclude=gcc --exclude=slurm-wlm bin lib* etc/passwd usr/bin usr/lib*"
        root = older.controller.run(["sh", "-c", pack], user="root")
    unpack = f"mkdir /local/{name}; cd /local/{name}; tar -x; mkdir proc dev sys tmp"
    cluster.node("cn1").run(["sh", "-ec", unpack], input=root.stdout_bytes)
    squash = ["mksquashfs", f"/local/{name}", f"/local/{name}.sqsh", "-noD", "-noF", "-quiet"]
    cluster.node("cn1").run(squash)

    env = {"NVIDIA_VISIBLE_DEVICES": "all", "NVIDIA_DRIVER_CAPABILITIES": "all", "ASK": ASK_CUDA}
    nvml = "import ctypes; print(ctypes.CDLL('libnvidia-ml.so.1').nvmlInit_v2())"
    script = f'getconf GNU_LIBC_VERSION; nvidia-smi -L; python3 -c "$ASK"; python3 -c "{nvml}"'
    said = crun(script, container_image=f"/local/{name}.sqsh", gpus=1, env=env).stdout
    assert re.fullmatch(r"glibc 2.36\nGPU 0: .*\n0\nSimulated A100,40960,.*\n801\n0\n", said)
