"""host_gpus from end to end, on a stand-in for the host's driver and device files."""

import os
import subprocess

import pytest

VERSION = "550.54.15"
MAJOR = 121
LIBRARIES = ("libcuda", "libnvidia-ml", "libnvidia-encode")
OLD_COMPILER = "libnvidia-nvvm70.so.4"
# The order on the bus is not that of the device files, as on many real machines.
MINORS = {"GPU-aaaa": 1, "GPU-bbbb": 0}

GPU = """<gpu id="00000000:0{index}:00.0"><product_name>NVIDIA H100 80GB HBM3</product_name>
<product_brand>NVIDIA</product_brand><uuid>{uuid}</uuid><minor_number>{minor}</minor_number>
<mig_mode><current_mig>Disabled</current_mig></mig_mode>
<fb_memory_usage><total>81559 MiB</total></fb_memory_usage></gpu>"""
GPUS = "".join(
    GPU.format(index=index, uuid=uuid, minor=minor)
    for index, (uuid, minor) in enumerate(MINORS.items())
)
SMI = f"""#!/bin/sh
case $1 in
    -q) echo '<nvidia_smi_log><driver_version>{VERSION}</driver_version>
        <cuda_version>12.4</cuda_version>{GPUS}</nvidia_smi_log>' ;;
    --query-gpu=compute_cap) printf '9.0\\n9.0\\n' ;;
    *) echo stand-in ;;
esac
"""
LIBRARY = """
#include <unistd.h>
int usable(void) { return access("/dev/nvidia1", R_OK | W_OK) == 0; }
"""
PROGRAM = r"""
#include <stdio.h>
int usable(void);
int main(void) { printf("usable=%d\n", usable()); }
"""


@pytest.fixture
def driver_root(cluster, slxc, tmp_path):
    root = tmp_path / "driver"
    for folder in ("dev", "etc", "usr/bin", "usr/lib/nvidia"):
        (root / folder).mkdir(parents=True)
    (root / "usr/bin/nvidia-smi").write_text(SMI)
    (root / "usr/bin/nvidia-smi").chmod(0o755)
    files = {f"{each}.so.1": f"{each}.so.{VERSION}" for each in LIBRARIES}
    for soname, file in (files | {OLD_COMPILER: OLD_COMPILER}).items():
        build = f"gcc -x c - -shared -fPIC -Wl,-soname,{soname} -o /tmp/$$; cat /tmp/$$"
        built = cluster.controller.run(["sh", "-ec", build], input=LIBRARY)
        (root / "usr/lib/nvidia" / file).write_bytes(built.stdout_bytes)

    as_root = ["sudo"] if os.geteuid() else []
    minors = {"nvidia0": 0, "nvidia1": 1, "nvidiactl": 255, "nvidia-uvm": 8, "nvidia-uvm-tools": 9}
    for device, minor in minors.items():
        node = [root / "dev" / device, "c", str(MAJOR), str(minor)]
        subprocess.run([*as_root, "mknod", "-m", "666", *node], check=True)
    subprocess.run([*as_root, "/sbin/ldconfig", "-r", root, "/usr/lib/nvidia"], check=True)
    slxc.env["SLXC_DRIVER_ROOT"] = str(root)
    return root


@pytest.mark.parametrize("backend", ["docker", pytest.param("lxd", marks=pytest.mark.slow)])
def test_gpu_and_driver_reach_jobs_and_their_containers(slxc, name, driver_root, backend):
    (slxc.folder / "cluster.toml").write_text("nodes = [{ names = 'cn1', host_gpus = [0] }]")
    slxc("up", "--backend", backend)

    def run(script, **options):
        return slxc("exec", "--node", "cn1", "--", "sh", "-ec", script, **options).stdout.split()

    run("gcc -x c - -l:libcuda.so.1 -o /shared/probe", input=PROGRAM)
    assert run("sinfo -ho %G; echo /dev/nvidia?") == ["gpu:nvidia_h100_80gb_hbm3:1", "/dev/nvidia1"]
    assert run("srun --gpus=1 /shared/probe; srun /shared/probe") == ["usable=1", "usable=0"]
    assert run("sudo touch /usr/lib/libcuda.so.1 || echo refused") == ["refused"]

    in_container = """
        export NVIDIA_VISIBLE_DEVICES=GPU-aaaa NVIDIA_DRIVER_CAPABILITIES=compute,utility
        srun --gpus=1 --container-image=debian --container-mounts=/shared sh -ec '
            /shared/probe; nvidia-smi; cd /usr/lib/*-gnu; ls libcuda.so libnvidia*.so.1
            /sbin/ldconfig -p | grep -c libcuda.so.1'"""
    assert run(in_container) == ["usable=1", "stand-in", "libcuda.so", "libnvidia-ml.so.1", "1"]
    assert run(f"ls /usr/lib/{OLD_COMPILER}") == [f"/usr/lib/{OLD_COMPILER}"]

    # An image's own libcuda wins only if it is of a newer driver.
    for release, usable in [(580, "usable=2"), (535, "usable=1")]:
        compat = f"/shared/{release}"
        build = f"gcc -x c - -shared -Wl,-soname,libcuda.so.1 -o {compat}/libcuda.so.{release}.1"
        run(f"mkdir {compat}; {build}", input="int usable(void) { return 2; }")
        script = f"""
            srun --container-image=debian --container-name={release} --container-mounts=/shared \\
                sh -ec 'mkdir /usr/local/cuda; cp -r {compat} /usr/local/cuda/compat'
            export NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute
            srun --gpus=1 --container-name={release} --container-mounts=/shared /shared/probe"""
        assert run(script) == [usable]


@pytest.mark.slow
def test_index_follows_the_bus_and_not_the_device_files(slxc, name, driver_root):
    (slxc.folder / "cluster.toml").write_text("nodes = [{ names = 'cn1', host_gpus = [0, 1] }]")
    slxc("up")
    step = ["srun", "--gpus=2", "--container-image=debian", "sh", "-c", "echo /dev/nvidia?"]
    assert slxc("exec", "--env", "NVIDIA_VISIBLE_DEVICES=0", "--", *step).stdout == "/dev/nvidia1\n"


def test_gpu_in_mig_mode_is_refused(slxc, name, driver_root):
    (driver_root / "usr/bin/nvidia-smi").write_text(SMI.replace("Disabled", "Enabled", 1))
    (slxc.folder / "cluster.toml").write_text("nodes = [{ host_gpus = [0] }]")
    assert "GPU-aaaa is in MIG mode" in slxc.error("up")


@pytest.mark.slow
def test_doctor_finds_a_missing_gpu(slxc, driver_root):
    (slxc.folder / "cluster.toml").write_text("nodes = [{ host_gpus = [2] }]")
    assert "the host has no GPU 2" in slxc("doctor", status=1).stdout


@pytest.mark.parametrize(
    ("wanted", "removed", "message"),
    [
        ("2", None, "the host has no GPU 2"),
        ("'GPU-cccc'", None, "1: NVIDIA H100 80GB HBM3 (GPU-bbbb)"),
        ("0", "dev/nvidia-uvm", "nvidia-modprobe"),
        ("0", "usr/lib/nvidia/libnvidia-ml.so.1", "has no libnvidia-ml of the running driver"),
        ("0", "usr/bin/nvidia-smi", "has no nvidia-smi"),
    ],
)
def test_gpu_that_the_host_lacks_is_refused_before_anything_starts(
    slxc, name, driver_root, objects_of, wanted, removed, message
):
    if removed:
        (driver_root / removed).unlink()
    (slxc.folder / "cluster.toml").write_text(f"nodes = [{{ host_gpus = [{wanted}] }}]")
    assert message in slxc.error("up", "--keep")
    assert objects_of(name) == []
