"""The NVIDIA hook. With NVIDIA's enroot these run its own, on the simulated toolkit."""

import pytest
from gpu_probe import LIST_UUIDS

ALL = {"NVIDIA_VISIBLE_DEVICES": "all"}


def test_the_variable_and_not_the_allocation_brings_the_driver(crun, uuids):
    assert "nvidia-smi: not found" in crun("nvidia-smi -L", gpus=1, check=False).stderr
    assert crun(LIST_UUIDS, gpus=1, env=ALL).stdout.split() == uuids[:1]


@pytest.mark.cgroups
@pytest.mark.differs("pyxis")
@pytest.mark.parametrize("value", ["all", "0"])
def test_each_task_sees_its_own_gpu(cluster, crun, gpu_image, uuids, value):
    tasks = {"ntasks": 2, "gpus_per_task": 1, "label": True, "nodelist": "cn1"}
    outside = cluster.srun(LIST_UUIDS.split(), **tasks)
    env = {"NVIDIA_VISIBLE_DEVICES": value}
    inside = crun(LIST_UUIDS, container_image=gpu_image, env=env, **tasks)
    for step in (outside, inside):
        assert sorted(step.stdout.splitlines()) == [f"0: {uuids[0]}", f"1: {uuids[1]}"]


@pytest.mark.differs("pyxis")
def test_step_that_attaches_brings_its_own_gpu(cluster, hold, gpu_image, uuids, name):
    hold(f"--container-image={gpu_image} --container-name={name}", gpus=1)
    attached = {"container_name": f"{name}:exec", "nodelist": "cn1", "gpus": 1}
    for value in (uuids[1], "all"):
        step = cluster.srun(LIST_UUIDS.split(), env={"NVIDIA_VISIBLE_DEVICES": value}, **attached)
        assert step.stdout.split() == uuids[1:]


def test_job_chooses_among_its_gpus_over_the_images_choice(crun, gpu_image, uuids):
    def devices(value):
        script = "echo /dev/nvidia*; ls /usr/bin/nvidia-smi 2>/dev/null || true"
        env = {"NVIDIA_VISIBLE_DEVICES": value}
        return crun(script, container_image=gpu_image, gpus=2, env=env).stdout.split()

    driver = ["/dev/nvidiactl", "/usr/bin/nvidia-smi"]
    assert devices("1,0") == ["/dev/nvidia0", "/dev/nvidia1", *driver]
    assert devices("1") == devices(uuids[1]) == ["/dev/nvidia1", *driver]
    assert devices("none") == driver
    assert devices("void") == ["/dev/nvidia*"]


def test_capabilities_choose_the_drivers_parts(crun):
    # NVIDIA's hook leaves an empty mount point for IMEX channels.
    devices = "ls -d /dev/nvidia-* | grep -vx /dev/nvidia-caps-imex-channels"
    script = f"echo $({devices}); command -v nvidia-smi || true"
    compute = crun(script, env=ALL | {"NVIDIA_DRIVER_CAPABILITIES": "compute"})
    assert compute.stdout == "/dev/nvidia-uvm /dev/nvidia-uvm-tools\n"


def test_image_that_needs_a_newer_cuda_is_refused(crun, make_image):
    needs = "NVIDIA_REQUIRE_CUDA=cuda>=99.1 brand=tesla,driver>=470,driver<471"
    options = {"container_image": make_image(Env=[needs, "NVIDIA_VISIBLE_DEVICES=all"]), "gpus": 1}
    assert "unsatisfied condition: cuda>=99.1" in crun("true", check=False, **options).stderr
    assert crun("true", env={"NVIDIA_DISABLE_REQUIRE": "1"}, **options).ok
    assert crun("true", env={"NVIDIA_REQUIRE_CUDA": "cuda>=12.4"}, **options).ok


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("NVIDIA_VISIBLE_DEVICES", "1", "device error: 1: unknown device"),
        ("NVIDIA_DRIVER_CAPABILITIES", "cuda", "Unknown NVIDIA driver capability: cuda"),
        ("NVIDIA_MIG_CONFIG_DEVICES", "all", "--mig-config=all is not supported"),
    ],
)
def test_bad_request_fails_the_step_with_the_cause(crun, variable, value, cause):
    step = crun("true", gpus=1, env=ALL | {variable: value}, check=False)
    assert (step.ok, cause in step.stderr) == (False, True)


def test_saved_image_has_nothing_of_the_driver(crun, sh, name):
    crun("nvidia-smi", gpus=1, env=ALL, container_save=f"/shared/{name}.sqsh")
    listing = sh(f"unsquashfs -l /shared/{name}.sqsh; rm /shared/{name}.sqsh").stdout
    assert [word in listing for word in ("/usr/bin/ls", "nvidia", "slxc")] == [True, False, False]


def test_sites_own_toolkit_is_called_as_nvidias_hook_calls_it(sh, image, name):
    script = f"""
        mkdir /tmp/{name}
        cd /tmp/{name}
        printf '#!/bin/sh\\necho "$@" >&2' >nvidia-container-cli
        chmod +x nvidia-container-cli
        export PATH=$PWD:/usr/bin
        export NVIDIA_VISIBLE_DEVICES=0,1 NVIDIA_DRIVER_CAPABILITIES=video,utility
        NVIDIA_REQUIRE_B=b NVIDIA_REQUIRE_A=a enroot start {image} true"""
    *arguments, _root = sh(script, "cn1").stderr.splitlines()[-1].split()
    assert " ".join(arguments) == (
        "--user configure --no-cgroups --ldconfig=@/usr/sbin/ldconfig --device=0,1 "
        "--video --utility --require=a --require=b"
    )
