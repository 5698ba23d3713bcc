import io
import secrets
import tarfile
from importlib import metadata
from pathlib import Path
from textwrap import dedent

import pytest
from oci_images import write_archive

from slxc import load_spec
from slxc.testing.marker import keys_for


def pytest_runtest_setup(item):
    """Skips what the release of Slurm lacks, and what differs on the builds in --slxc-file."""
    for marker in item.iter_markers("not_on_slurm"):
        if keys_for(item).get("slurm", {}).get("version") == marker.args[0]:
            pytest.skip(marker.kwargs["reason"])
    if file := item.config.getoption("--slxc-file"):
        spec = load_spec(file)
        is_nvidias = {
            "pyxis": isinstance(spec.pyxis.source, Path),
            "enroot": not spec.enroot.is_builtin,
        }
        release = keys_for(item).get("slurm", {}).get("version", spec.slurm.version)
        if is_nvidias["pyxis"] and release != spec.slurm.version:
            pytest.skip(f"NVIDIA's pyxis was built for Slurm {spec.slurm.version}")
        for part in (part for marker in item.iter_markers("differs") for part in marker.args):
            if is_nvidias[part]:
                pytest.skip(f"a deliberate difference from NVIDIA's {part}")


@pytest.fixture
def image():
    return "/srv/images/debian.sqsh"


@pytest.fixture
def name():
    """For a container or a file of this test's own, since tests share clusters."""
    return f"t{secrets.token_hex(4)}"


@pytest.fixture
def crun(cluster, image):
    """Runs a shell script in a container on cn1, as a job of its own."""

    def run(script, **options):
        defaults = {"container_image": image} | ({} if "nodes" in options else {"nodelist": "cn1"})
        return cluster.srun(["sh", "-ec", script], **defaults | options)

    return run


@pytest.fixture
def sh(cluster):
    """Runs a bash script outside Slurm, on ctl unless a node is named."""

    def run(script, node="ctl", **options):
        return cluster.node(node).run(["bash", "-ec", dedent(script)], **options)

    return run


@pytest.fixture
def data_path(sh):
    """All that is in user1's ENROOT_DATA_PATH on a node, hidden files included."""
    script = "eval ls -A $(sed -n 's/^ENROOT_DATA_PATH//p' /etc/enroot/enroot.conf)"
    return lambda node: sh(script, node).stdout.split()


@pytest.fixture
def make_image(cluster, tmp_path, name):
    """Puts a small image with a shell in the registry. See oci_images.write_archive."""

    def make(*layers, repository=name, **options):
        write_archive(tmp_path / "image.tar", cluster.controller, layers, **options)
        return cluster.add_image(tmp_path / "image.tar", repository)

    return make


@pytest.fixture
def gpu_image(make_image):
    """As CUDA's images do, it asks for every GPU. It has no Python."""
    return make_image(Env=["NVIDIA_VISIBLE_DEVICES=all", "PATH=/usr/bin:/bin"])


@pytest.fixture
def uuids(sh):
    """Of cn1's GPUs."""
    return sh("nvidia-smi --query-gpu=uuid --format=csv,noheader", "cn1").stdout.split()


@pytest.fixture
def python_with(cluster):
    """Gives the command of a Python in nodes that can import those distributions of ours."""

    def install(*distributions):
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            for file in (each for name in distributions for each in metadata.files(name)):
                if not {"..", "__pycache__"} & set(file.parts):
                    tar.add(file.locate(), str(file))
        unpack = "mkdir -p /shared/python && tar -xC /shared/python"
        cluster.controller.run(["sh", "-c", unpack], input=archive.getvalue())
        return ["env", "PYTHONPATH=/shared/python", "python3"]

    return install


@pytest.fixture
def small_disk(sh):
    """Mounts 8 MB over a folder of cn1 until the test ends."""
    mounted = []

    def mount(folder):
        sh(
            f"mkdir -p {folder}; mount -t tmpfs -o size=8m,mode=1777 small {folder}",
            "cn1",
            user="root",
        )
        mounted.append(folder)

    yield mount
    for folder in mounted:
        sh(f"umount --lazy {folder}", "cn1", user="root")


@pytest.fixture
def hold(cluster, sh, name):
    """Starts a container step on cn1 that runs a script and then waits. Returns its batch job."""
    jobs = []

    def start(srun_options, script="true", **sbatch_options):
        ready = f"/shared/{name}.{len(jobs)}"
        jobs.append(
            cluster.sbatch(
                f"srun {srun_options} sh -c '{script}; echo ready; sleep 600' >{ready}",
                nodelist="cn1",
                **sbatch_options,
            )
        )
        sh(f"until grep -sq ready {ready}; do sleep 0.05; done")
        return jobs[-1]

    yield start
    for job in jobs:
        job.cancel()


@pytest.fixture
def nodes_stay_in_service(sh):
    yield
    assert sh("sinfo --noheader --list-reasons").stdout == ""
