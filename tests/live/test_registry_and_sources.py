"""`image add`, [ready], and builds of pyxis and enroot that the user supplies."""

import gzip
import os
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from oci_images import write_archive

from slxc.guest.enroot.importing import provide_tree
from slxc.guest.enroot.settings import Settings

# Enough of a plugin for Slurm to judge and load it.
STAND_IN = """
#include <slurm/spank.h>
const char plugin_name[] = "pyxis", plugin_type[] = "spank";
const unsigned plugin_version = VERSION, spank_plugin_version = 1;
int slurm_spank_task_init(spank_t s, int c, char **v)
{ return spank_setenv(s, "WHO", "supplied", 1); }
"""


@pytest.fixture
def engine_image(engine, root_tar):
    engine.api.import_image_from_data(
        root_tar, "slxc-test/app", "1", changes=["ENV A=engine", "WORKDIR /opt"]
    )
    yield "slxc-test/app:1"
    engine.images.remove("slxc-test/app:1")


def output_in(cluster, reference, script):
    return cluster.srun(["sh", "-c", script], container_image=reference.strip()).stdout


@pytest.mark.slow
def test_add_takes_each_kind_of_source(slxc, cluster, root_tar, engine_image):
    add = partial(slxc, "image", "add", "--name", cluster.name)
    cluster.controller.get("/srv/images/debian.sqsh", slxc.folder / "team+squashed+2.sqsh")
    (slxc.folder / "Root.tar.gz").write_bytes(gzip.compress(root_tar, 1))
    write_archive(slxc.folder / "x.tar", cluster.controller, [{"opt/packages": ""}])

    for arguments, reference in [
        (["team+squashed+2.sqsh"], "registry.test#team/squashed:2\n"),
        (["Root.tar.gz"], "registry.test#root:latest\n"),
        (["x.tar", "mirror.test/from/oci:v1"], "registry.test#from/oci:v1\n"),
        ([engine_image], "registry.test#slxc-test/app:1\n"),
    ]:
        assert add(*arguments).stdout == reference
        assert output_in(cluster, reference, "ls /opt") == "packages\n"
    assert output_in(cluster, reference, "echo $A $PWD") == "engine /opt\n"


def test_add_mistakes(slxc, cluster):
    error = partial(slxc.error, "image", "add", "--name", cluster.name)
    (slxc.folder / "notes").write_text("just text")
    assert "not a whole squashfs, tar, OCI archive" in error("notes")
    assert "cannot name an image" in error("notes", "../up")
    assert "neither a file nor an image in the Docker engine" in error("absent.sqsh")
    assert "slxc-upload" not in cluster.controller.run(["ls", "/local"]).stdout


@pytest.mark.parametrize("scheme", ["dockerd", "podman"])
def test_import_from_an_engine(tmp_path, engine_image, scheme):
    """On the host, since nodes have no engine. The two commands take the same arguments."""
    (tmp_path / "podman").write_text('#!/bin/sh\nexec docker "$@"\n')
    (tmp_path / "podman").chmod(0o755)
    environ = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "ENROOT_CACHE_PATH": str(tmp_path)}
    tree = Path(
        provide_tree(f"{scheme}://{engine_image}", Settings(os.environ | environ, None), print).path
    )
    assert (tree / "etc/environment").read_text() == "A=engine\n"
    assert (tree / "opt/packages/hello.deb").exists()
    assert not (tree / ".dockerenv").exists()


@pytest.mark.slow
def test_policy_that_refuses_the_first_job_keeps_the_cluster(slxc, new_name):
    slxc.env["SLXC_CLUSTER"] = new_name()
    no_default = "[slurm.conf]\nPartitionName = 'long Nodes=ALL'\n"
    (slxc.folder / "cluster.toml").write_text(no_default)
    message = slxc.error("up")
    assert "No partition specified or system default partition" in message
    assert "The cluster was kept" in message

    for ready, jobs in [
        ("enabled = false", ""),
        ("options = ['--partition=long']", "slxc-ready\n"),
    ]:
        (slxc.folder / "cluster.toml").write_text(f"{no_default}[ready]\n{ready}")
        slxc("up")
        assert slxc("exec", "--", "squeue", "-h", "--states=completed", "-o%j").stdout == jobs


ON_EACH_RELEASE = pytest.mark.parametrize(
    "release",
    ["24.11", *(pytest.param(each, marks=pytest.mark.slow) for each in ("22.05", "26.05"))],
)


@ON_EACH_RELEASE
@pytest.mark.slow
def test_node_without_the_plugin_is_reported(slxc, new_name, release):
    slxc.env["SLXC_CLUSTER"] = new_name()
    (slxc.folder / "empty").touch()
    files = "[[files]]\nsource = 'empty'\ntarget = '/etc/slurm/plugstack.conf'\nnodes = 'cn2'"
    (slxc.folder / "cluster.toml").write_text(f"slurm.version = '{release}'\n{files}")
    warning = "spank_pyxis.so is in the plugstack of ctl and not of cn2"
    assert warning in slxc("up").stderr
    assert warning in slxc("status").stderr


@pytest.fixture
def library(cluster):
    def build(version):
        script = f"cc -shared -fPIC -DVERSION={version} -xc - -o /tmp/$$.so && cat /tmp/$$.so"
        return cluster.controller.run(["sh", "-c", script], input=STAND_IN).stdout_bytes

    return build


def write_package(path, files):
    tree = path.with_suffix("")
    control = "Package: x\nVersion: 1\nArchitecture: all\nMaintainer: slxc\nDescription: x\n"
    for name, content in {"DEBIAN/control": control.encode(), **files}.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_bytes(content)
        (tree / name).chmod(0o755)
    (tree / "DEBIAN").chmod(0o755)
    subprocess.run(["dpkg-deb", "--build", tree, path], check=True, capture_output=True)


@ON_EACH_RELEASE
@pytest.mark.slow
def test_plugin_for_another_slurm_is_reported(slxc, new_name, library, release):
    (slxc.folder / "spank_pyxis.so").write_bytes(library("0x170208"))  # 23.02.8
    keys = f"slurm.version = '{release}'\npyxis.source = 'spank_pyxis.so'"
    (slxc.folder / "cluster.toml").write_text(keys)
    assert "Incompatible Slurm plugin" in slxc.error("up", "--name", new_name())


@pytest.mark.slow
def test_pyxis_from_a_package_and_enroot_from_a_release(slxc, new_name, library):
    write_package(
        slxc.folder / "p.deb", {"usr/lib/slurm/spank_pyxis.so": library("SLURM_VERSION_NUMBER")}
    )
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    hooks = {f"usr/share/enroot/hooks.d/50-slurm-{name}.sh": b"" for name in ("pmi", "pytorch")}
    write_package(
        slxc.folder / f"v0.0.1/enroot_0.0.1-1_{architecture}.deb",
        {"usr/bin/enroot": b"#!/bin/sh\necho 0.0.1", **hooks},
    )

    handler = partial(SimpleHTTPRequestHandler, directory=slxc.folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as releases:
        threading.Thread(target=releases.serve_forever, daemon=True).start()
        slxc.env |= {
            "SLXC_CLUSTER": new_name(),
            "SLXC_ENROOT_RELEASES": f"http://127.0.0.1:{releases.server_port}",
            "SLXC_CACHE_DIR": str(slxc.folder / "cache"),
        }
        (slxc.folder / "cluster.toml").write_text("enroot.version = '0.0.2'")
        assert "cannot download enroot 0.0.2" in slxc.error("up")
        (slxc.folder / "cluster.toml").write_text(
            "pyxis.source = 'p.deb'\nenroot.version = '0.0.1'"
        )
        slxc("up")
        releases.shutdown()
    assert (
        slxc("exec", "srun", "sh", "-c", "echo $WHO; enroot version").stdout == "supplied\n0.0.1\n"
    )
