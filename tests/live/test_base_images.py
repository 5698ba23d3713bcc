"""Node images that are not Debian's. For lack of a RHEL, a Debian is made to look like one."""

import io
import shutil
import struct
import subprocess
import tarfile
from pathlib import Path

import docker
import pytest
from live_clusters import out

import slxc as api
from slxc.archive import Entry, digest
from slxc.backends import connect
from slxc.imaging import layers_of, load_recipe
from slxc.imaging.in_engine import architecture_for
from slxc.layered import flattened
from slxc.progress import Progress

pytestmark = pytest.mark.slow
RESHAPE = Path(__file__).parents[1] / "samples/rhel-like/reshape.sh"
PREFIX = "/cm/shared/apps/slurm"
# conda-forge builds Slurm without munge and hwloc.
NO_MUNGE = "slurm.conf = {AuthType = 'auth/none', CredType = 'cred/none'}"
FOR_CONDA = f"{NO_MUNGE}\nnodes = [{{cpus = 1, gpus = 1}}]"
VERSION = digest([Entry("", RESHAPE)], "with weak symbols")
DYNAMIC_SYMBOLS, GLOBAL, WEAK = 11, 1, 2


def allow_missing_symbols(library):
    """A plugin of Slurm's names symbols that only some daemons have. conda-forge's need all."""
    elf = bytearray(library.read_bytes())
    (table,), (size, count) = struct.unpack_from("Q", elf, 40), struct.unpack_from("HH", elf, 58)
    for header in range(table, table + size * count, size):
        _, kind, _, _, start, length = struct.unpack_from("IIQQQQ", elf, header)
        for symbol in range(start, start + length, 24) if kind == DYNAMIC_SYMBOLS else ():
            info, _, section = struct.unpack_from("BBH", elf, symbol + 4)
            if not section and info >> 4 == GLOBAL:
                elf[symbol + 4] = WEAK << 4 | info & 15
    library.write_bytes(elf)


def derived(engine, base, name, script, files=None):
    """An image that stays in the engine, so that a later run finds slxc's layers on it cached."""
    if not engine.images.list(name := f"slxc-test/{name}:{VERSION}"):
        container = engine.containers.create(base(), ["sh", "-ec", script], network_mode="host")
        try:
            if files:
                container.put_archive("/", files())
            container.start()
            assert container.wait()["StatusCode"] == 0, container.logs().decode()[-2000:]
            container.commit(*name.split(":"))
        finally:
            container.remove(force=True)
    return name


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    """With conda-forge's Slurm and munge under a prefix of the site's, with dnf and without."""
    if not shutil.which("micromamba"):
        pytest.skip("conda-forge's Slurm needs micromamba")
    if connect("docker").host_facts().cgroup_version != 1:
        pytest.skip("conda-forge builds Slurm without cgroup v2")
    engine, folder = docker.from_env(timeout=600), tmp_path_factory.mktemp("conda") / "slurm"

    def debian():
        recipe = load_recipe("debian", architecture_for(api.ClusterSpec()))
        files = flattened([each.path for each in layers_of(recipe, Progress())])
        engine.api.import_image_from_data(files, "slxc-test/debian", VERSION)
        return f"slxc-test/debian:{VERSION}"

    def slurm():
        create = ["micromamba", "create", "-qy", "-c", "conda-forge", "--always-copy", "-p", folder]
        subprocess.run([*create, "--relocate-prefix", PREFIX, "slurm=22.05"], check=True)
        for plugin in (folder / "lib/slurm").glob("*_*.so"):
            allow_missing_symbols(plugin)
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
            archive.add(folder, PREFIX[1:])
        shutil.rmtree(folder)
        return packed.getvalue()

    with_dnf = derived(engine, debian, "rhel-like", RESHAPE.read_text(), slurm)
    yield {
        "dnf": with_dnf,
        "bare": derived(engine, lambda: with_dnf, "rhel-bare", "rm /usr/bin/dnf*"),
        "unfit": derived(engine, lambda: with_dnf, "rhel-unfit", "rm /usr/bin/dnf* /usr/bin/cc"),
    }
    engine.close()


@pytest.mark.parametrize("backend", ["docker", "lxd"])
def test_sites_image_runs_as_it_is(slxc, name, write, images, main_job):
    write(f"{FOR_CONDA}\nbase_image = '{images['bare']}'")
    assert "with Slurm 22.05" in slxc("up").stdout
    cluster = api.attach(name)
    assert out(cluster, "realpath $(command -v srun)") == f"{PREFIX}/bin/srun"
    assert main_job() == "/marker\n" * 2
    step = cluster.srun(
        ["nvidia-smi", "-L"],
        gpus=1,
        container_image="registry.test#debian",
        export="ALL,NVIDIA_VISIBLE_DEVICES=all",
    )
    assert step.stdout.startswith("GPU 0: ")
    assert "user1 (1001)" in out(cluster, "munge -n | unmunge")
    assert "# slxc" in out(cluster, "cat /etc/pki/tls/certs/ca-bundle.crt")
    assert slxc("up", "--dry-run").stdout.startswith("Nothing")


def test_group_of_nodes_gets_packages_from_dnf_beside_a_debian(slxc, name, write, images):
    own = f"[[nodes]]\nnames = 'el1'\ncpus = 1\nbase_image = '{images['dnf']}'"
    write(f"{NO_MUNGE}\nslurm.version = '22.05'\n[[nodes]]\nnames = 'deb1'\n{own}")
    slxc("up")
    cluster = api.attach(name)
    systems = cluster.srun(["sh", "-c", ". /etc/os-release; echo $ID"], nodes=2).stdout
    assert sorted(systems.split()) == ["debian", "rocky"]
    assert out(cluster, "curl; luac5.1", "el1") == "curl-minimal from baseos\nlua from baseos"
    cluster.srun(["true"], nodes=2, container_image="/srv/images/debian.sqsh")


def test_packages_and_an_rpm_of_a_plugin(slxc, name, write, images):
    keys = f"{FOR_CONDA}\nbase_image = '{images['dnf']}'"
    write(f"{keys}\npackages = ['absent']")
    assert "Check the names in `packages`" in slxc.error("up")
    write(f"{keys}\npackages = ['Site_tool']\npyxis.source = 'none'")
    slxc("plugin", "new", "hello")
    assert "Use --format rpm" in slxc.error("plugin", "package", "hello.py")
    rpm, _ = slxc("plugin", "package", "hello.py", "--format=rpm", "--version=2.1").stdout.split()
    assert rpm.startswith("dist/slxc-hello-2.1-1.slurm22.05.")
    slxc("up")
    cluster = api.attach(name)
    assert cluster.srun(["site-tool"]).stdout == "Site_tool from crb\n"

    cluster.controller.put(slxc.folder / rpm, "/shared/hello.rpm")
    assert "libpython3.13" in out(cluster, "rpm -qp --requires /shared/hello.rpm")
    for node in cluster.nodes:  # whose Python is Debian's, and unknown to rpm
        out(cluster, "rpm --install --nodeps /shared/hello.rpm", node.name, user="root")
    assert "--hello" in out(cluster, "srun --help")
    cluster.srun(["true"], hello="Ada")
    out(cluster, "rpm --erase slxc-hello; ! ls /usr/lib/slxc/hello", user="root")
    assert "--hello" not in out(cluster, "srun --help")


def test_step_that_is_not_launched_is_no_success(slxc, name, write, images):
    write(f"{NO_MUNGE}\nbase_image = '{images['bare']}'\nnodes = [{{cpus = 4096, memory = '8G'}}]")
    assert "A Slurm without hwloc" in slxc.error("up")


def test_unfit_image_is_refused_before_anything_is_made(slxc, name, write, images, objects_of):
    write(f"base_image = '{images['unfit']}'\nservices.accounting = true")
    said = slxc.error("up")
    assert all(each in said for each in ("Slurm with munge", "a C compiler", "MariaDB")), said
    assert "openssh" not in said
    assert objects_of(name) == []
