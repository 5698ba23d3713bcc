"""`module` and Apptainer as a site has them. Apptainer's layer is too slow for `make test`."""

import os
import subprocess

import pytest

LMOD = pytest.mark.cluster(services={"lmod": True})
BOTH = pytest.mark.cluster(services={"lmod": True, "apptainer": True})
UUIDS = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]


@pytest.fixture
def module(sh, name):
    """Another user's, which sets GREETING."""
    script = f"mkdir /shared/modulefiles/{name}; cat >/shared/modulefiles/{name}/1.0.lua"
    sh(script, user="user3", input='setenv("GREETING", "hello")')
    return name


@LMOD
def test_module_loads_in_batch_scripts_and_shells(cluster, sh, module):
    load = f"module load {module}; echo $GREETING"
    script = f"#!/bin/bash -eu\n{load}; srun bash -c 'module -t --redirect list'"
    job = cluster.sbatch(script, nodes=2).wait()
    assert job.stdout.split() == ["hello", f"{module}/1.0", f"{module}/1.0"]
    for login_or_interactive in ("-lc", "-ic"):
        shell = cluster.node("cn2").run(
            ["env", "-u", "BASH_ENV", "bash", login_or_interactive, load]
        )
        assert shell.stdout == "hello\n"

    # As on a workstation that has an Lmod of its own.
    own = {"BASH_ENV": "/opt/lmod/init/bash", "MODULEPATH_ROOT": "/opt/modulefiles"}
    sbatch = ["sbatch", "--wait", f"--output=/shared/{module}"]
    env = os.environ | cluster.host_environment() | own
    subprocess.run(sbatch, input=script, text=True, env=env, timeout=120)
    assert sh(f"cat /shared/{module}").stdout.split() == ["hello", f"{module}/1.0"]


@pytest.mark.slow
@pytest.mark.not_on_slurm("22.05", reason="its Debian's glibc is too old for Apptainer")
@BOTH
class TestApptainer:
    @pytest.fixture
    def repository(self, make_image, name):
        """A small one without Python. Apptainer takes long to compress the sample image."""
        make_image(Env=["WHERE=inside"])
        return name

    @pytest.mark.parametrize("registry", ["registry.test", "docker.io"])
    def test_user_runs_an_image_of_the_registry_in_a_job(self, cluster, registry, repository):
        command = ["apptainer", "exec", f"docker://{registry}/{repository}", "sh", "-c"]
        step = cluster.srun([*command, "echo $WHERE; id -u"], user="user2")
        assert step.stdout == "inside\n1002\n"

    def test_nv_shows_only_the_jobs_gpus(self, cluster, hold, uuids, repository):
        smi = [f"docker://registry.test/{repository}", *UUIDS]
        hold("", gpus=1)
        one = cluster.srun(["apptainer", "exec", "--nv", *smi], nodelist="cn1", gpus=1)
        assert one.stdout.split() == uuids[1:]
        none = cluster.srun(["apptainer", "exec", "--nv", *smi], check=False)
        assert none.stdout == "No devices were found\n"
        plain = cluster.srun(["apptainer", "exec", *smi], gpus=1, check=False)
        assert '"nvidia-smi": executable file not found' in plain.stderr
