"""The main job on each back end and release. `make test-all` repeats every scenario on them."""

import json

import pytest
from gpu_probe import OPEN_EACH
from job_cgroups import FIND_CGROUPS, assert_finds_a_live_job

from slxc import attach
from slxc.backends import NAMES
from slxc.spec.releases import PACKAGED_RELEASES

SHORT_SET = {("lxd", "24.11")}


def marks_of(backend, release):
    on_cgroup2 = [pytest.mark.cgroups] if release == "24.11" else []
    return on_cgroup2 + ([] if (backend, release) in SHORT_SET else [pytest.mark.slow])


@pytest.mark.parametrize(
    ("backend", "release"),
    [
        pytest.param(backend, release, marks=marks_of(backend, release))
        for backend in NAMES
        for release in PACKAGED_RELEASES
    ],
)
def test_main_job(slxc, name, main_job, backend, release):
    (slxc.folder / "cluster.toml").write_text(f"slurm.version = '{release}'")
    slxc("up", "--backend", backend)
    assert main_job() == "/marker\n/marker\n"

    script = """
        sinfo --version
        srun --container-image=debian ls /opt
        srun --mem=32M python3 -c 'bytes([1]) * (128 << 20)' || echo limited
        logger heard; until grep -q heard /var/log/syslog; do sleep 0.05; done"""
    _, version, *rest = slxc("exec", "--", "timeout", "300", "sh", "-c", script).stdout.split()
    assert (version[:5], rest) == (release, ["packages", "limited"])


@pytest.mark.slow
@pytest.mark.cgroups
def test_lxd_without_gpus_is_unprivileged_on_cgroup_v2(slxc, name, main_job):
    (slxc.folder / "cluster.toml").write_text("nodes = [{ gpus = 0 }]")
    slxc("up", "--backend", "lxd")
    assert main_job() == "/marker\n/marker\n"
    status = json.loads(slxc("status", "--json").stdout)
    root_on_host = slxc("exec", "--", "cat", "/proc/self/uid_map").stdout.split()[1]
    assert status["privileged"] == (root_on_host == "0") == (status["cgroup_version"] == 1)


@pytest.mark.slow
@pytest.mark.cgroups
def test_22_05_confines_gpus_or_up_has_warned(slxc, name):
    nodes = "[{ names = 'few', gpus = 16 }, { names = 'many', gpus = 32 }]"
    (slxc.folder / "cluster.toml").write_text(f"slurm.version = '22.05'\nnodes = {nodes}")
    has_warned = "every GPU of many:" in slxc("up").stderr

    def opened_on(node):
        step = ["srun", "--gpus=1", f"--nodelist={node}", "sh", "-c", OPEN_EACH]
        return slxc("exec", "--", *step).stdout.split()

    assert opened_on("few") == ["opened", "denied"]
    assert opened_on("many") == ["opened", "opened" if has_warned else "denied"]


@pytest.mark.slow
@pytest.mark.cgroups
def test_checks_for_leaks_find_the_cgroups_of_26_05(slxc, name):
    (slxc.folder / "cluster.toml").write_text(
        "slurm.version = '26.05'\nnodes = [{ names = 'cn1' }]"
    )
    slxc("up")
    assert_finds_a_live_job(attach(name), FIND_CGROUPS)


@pytest.mark.slow
@pytest.mark.parametrize("release", ["22.05", "26.05"])
def test_docker_in_a_node_of_the_other_releases(slxc, name, release):
    keys = f"slurm.version = '{release}'\nnodes = [{{ names = 'cn1', gpus = 2, docker = true }}]"
    (slxc.folder / "cluster.toml").write_text(keys)
    slxc("up")
    command = ["docker", "run", "--gpus", "device=1", "registry.test/debian", "nvidia-smi", "-L"]
    assert slxc("exec", "--", "srun", *command).stdout.count("UUID") == 1
