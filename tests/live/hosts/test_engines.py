"""The main job on the engines of scripts/emulated/machines/hosts.sh, as a user who is not root."""

import json
import subprocess

import pytest
from github_job import Job

PODMAN = "unix:///run/podman.sock"
SCRIPT = """
    srun --container-image=/srv/images/debian.sqsh --container-name=ctr touch /marker
    srun --container-name=ctr ls /marker"""
# As AppArmor 5 has some: it attaches by path, and lets the program open no file to write.
TEE_PROFILE = b"profile tee /usr/bin/tee flags=(attach_disconnected) { /** mr, }"


@pytest.fixture
def hosts_profile():
    subprocess.run(["sudo", "apparmor_parser", "--replace"], input=TEE_PROFILE, check=True)
    yield
    subprocess.run(["sudo", "apparmor_parser", "--remove"], input=TEE_PROFILE, check=True)


def test_action_on_docker_with_containerds_store(tmp_path, new_name, engine, hosts_profile):
    info = engine.info()
    assert int(info["ServerVersion"].split(".")[0]) >= 28
    assert ["driver-type", "io.containerd.snapshotter.v1"] in info["DriverStatus"]
    assert (info["CgroupVersion"], info["CgroupDriver"]) == ("2", "systemd")
    assert "name=apparmor" in info["SecurityOptions"]

    job = Job(tmp_path, tmp_path / "caches")
    (job.workspace / "cluster.toml").write_text(f"name = '{new_name()}'")
    assert job.use({}), job.log
    assert job.run(f"salloc -N2 bash -c '{SCRIPT}'").stdout == "/marker\n/marker\n", job.log

    job.run("srun --nodelist=cn2 sh -c 'hostname | tee name'")
    assert (job.workspace / "name").read_text() == "cn2\n", job.log


@pytest.mark.parametrize(
    ("backend", "env"), [("docker", {"DOCKER_HOST": PODMAN}), ("lxd", {})], ids=["podman", "incus"]
)
def test_main_job(slxc, main_job, hosts_profile, backend, env):
    slxc.env |= env
    try:
        # Incus gives a start 30 s, in which an emulated CPU cannot compile three profiles.
        slxc("up", "--backend", backend, "--nodes", 1)
        slxc("up", "--backend", backend)
        assert main_job() == "/marker\n/marker\n"
        script = """
            srun --mem=32M python3 -c 'bytes([1]) * (128 << 20)' || echo limited
            srun --gpus=1 nvidia-smi -L | wc -l
            hostname | tee name >/dev/null; cat name"""
        assert slxc("exec", "--", "sh", "-c", script).stdout.split() == ["limited", "1", "ctl"]
        assert json.loads(slxc("status", "--json").stdout)["warnings"] == []
    finally:
        slxc("down")
    assert json.loads(slxc("ls", "--json").stdout) == []
