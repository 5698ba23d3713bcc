"""Slurm from a mirror of SchedMD's releases. Each takes a whole build, unless it is cached."""

import bz2
import gzip
import json
import re
import shutil
from pathlib import Path

import pytest
from live_clusters import out
from slurm_mirror import slurm_mirror

import slxc as api
from slxc import cache
from slxc.imaging import fallback
from slxc.imaging.in_engine import architecture_for, recipe_of
from slxc.imaging.schedmd import VARIABLE
from slxc.spec import releases

pytestmark = pytest.mark.slow
PLUGINS = Path(__file__).parents[2] / "scenarios/plugins"
SERVICES = """
[services]
accounting = true
slurmrestd = true
mpi = true
ssh.adopt = true

[[plugins]]
type = "job_submit"
source = "names"
output = "out/job_submit_names.so"
"""


@pytest.fixture
def mirror(cluster, slxc, monkeypatch):
    """It has the release of the `cluster`, from the source package in its nodes."""
    version = out(cluster, "srun --version").split()[1]
    original = cluster.controller.run(["sh", "-c", "cat /usr/src/slurm-package/*.orig.tar.gz"])
    with slurm_mirror() as mirror:
        mirror.version, mirror.name = version, f"slurm-{version}.tar.bz2"
        mirror.add(mirror.name, bz2.compress(gzip.decompress(original.stdout_bytes), 1))
        slxc.env[VARIABLE] = mirror.url
        monkeypatch.setenv(VARIABLE, mirror.url)
        yield mirror


@pytest.mark.cluster(slurm={"version": "24.11"})
def test_release_is_built_once_with_all_that_the_services_need(slxc, name, write, mirror, main_job):
    shutil.copytree(PLUGINS / "names", slxc.folder / "names")
    write(f"slurm.version = '{mirror.version}'\n{SERVICES}")
    slxc("up")
    built = api.attach(name)
    assert out(built, "srun --version") == f"slurm {mirror.version}"  # Debian's is slurm-wlm
    assert main_job() == "/marker\n" * 2
    assert len(built.srun(["mpi-hello"], nodes=2).stdout.splitlines()) == 2
    assert "choose another" in built.srun(["true"], job_name="forbidden", check=False).stderr
    assert "mpi-hello" in out(built, "sacct -nPX --format=jobname")
    ping = 'curl -sH "X-SLURM-USER-TOKEN: $SLURM_JWT" localhost:6820/slurm/v0.0.41/ping'
    assert json.loads(out(built, f"export $(scontrol token); {ping}"))["pings"][0]["pinged"] == "UP"
    assert "no active jobs" in built.controller.run(["ssh", "cn1", "true"], check=False).stderr

    slxc("image", "save", "saved.tar")
    slxc("down")
    mirror.asked.clear()
    slxc.env["SLXC_CACHE_DIR"] = str(slxc.folder / "cache")
    slxc("image", "load", "saved.tar")
    (slxc.folder / "saved.tar").unlink()
    assert re.search(rf"node-{mirror.version} +\w+ +\d+ MiB", slxc("image", "list").stdout)
    assert mirror.asked == []
    shutil.rmtree(slxc.folder / "cache")


@pytest.mark.cluster(slurm={"version": "22.05"})
def test_release_is_built_where_debian_has_moved_on(new_name, mirror, monkeypatch, tmp_path):
    monkeypatch.setitem(releases._CHANGES, "22.05", {"packaged_in": "trixie"})
    (tmp_path / "job_submit.lua").write_text(
        "function slurm_job_submit(job) job.comment = 'seen' return 0 end\n"
        "function slurm_job_modify() return 0 end"
    )
    plugins = [{"type": "job_submit", "source": tmp_path / "job_submit.lua"}]
    spec = api.ClusterSpec(name=new_name(), slurm={"version": "22.05"}, plugins=plugins)
    try:
        built = api.up(spec)
    finally:
        recipe = recipe_of(spec, architecture_for(spec))
        cache.cached_path(fallback.note_name(recipe)).unlink(missing_ok=True)
    assert out(built, "srun --version") == f"slurm {mirror.version}"
    script = "squeue -h -j $SLURM_JOB_ID -o %k"
    assert built.srun(["sh", "-c", script]).stdout == "seen\n"
    built.srun(["true"], nodes=2, container_image="registry.test#debian")
