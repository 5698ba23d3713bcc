"""Plugins on a cluster that has nothing of slxc's."""

import shutil
import tarfile
from pathlib import Path

import pytest

import slxc as api

PLUGINS = Path(__file__).parents[2] / "scenarios/plugins"
REMOVE_SLXC = (
    "/usr/libexec/slxc/live-code off; rm -r /opt/slxc/lib /usr/bin/enroot* /etc/enroot/*.d"
)


@pytest.mark.parametrize("form", ["deb", pytest.param("tar.gz", marks=pytest.mark.slow)])
def test_packages_run_side_by_side(slxc, name, form):
    shutil.copytree(PLUGINS, slxc.folder, dirs_exist_ok=True)
    (slxc.folder / "mine.toml").write_text('[[plugins]]\nsource = "greet.py"\nargs = ["Hello"]')
    made = [
        slxc("plugin", "package", *arguments).stdout.split()
        for arguments in ([], ["greet", "-f", "mine.toml", "--version", "2.1"], ["stamp.c"])
    ]
    (slxc.folder / "other.c").write_text('const char plugin_name[] = "a job_submit plugin";')
    assert "other.so is not a SPANK plugin" in slxc.error("plugin", "package", "other.c")
    assert made[1][0].startswith("dist/slxc-greet_2.1+slurm24.11_")
    assert name not in slxc("ls").stdout
    with tarfile.open(slxc.folder / made[0][1]) as tarball:
        assert not [each for each in tarball if each.isdir() or each.name.startswith("opt/")]
        texts = (tarball.extractfile(each).read() for each in tarball if each.isfile())
        assert not [each for each in texts if b"/opt/slxc/coverage" in each or b"record_in" in each]

    (slxc.folder / "cluster.toml").write_text('[pyxis]\nsource = "none"')
    slxc("up")
    cluster = api.attach(name)
    cluster.controller.put(slxc.folder / "dist", "/shared")
    install = {
        "deb": "dpkg --install /shared/dist/*.deb",
        "tar.gz": 'for file in /shared/dist/*.tar.gz; do tar -xf "$file" -C /; done',
    }
    for node in cluster.nodes:
        node.run(["sh", "-ec", f"{REMOVE_SLXC}; {install[form]}"], user="root")
    for node in cluster.nodes[1:]:
        node.stop_daemon("slurmd")
        node.start_daemon("slurmd")

    with cluster.salloc(nodes=2) as job:
        job.srun(["touch", "/marker"], container_image="registry.test#debian", container_name="c")
        script = ["sh", "-c", "echo $GREETING, $STAMP, $(ls /marker)"]
        step = job.srun(script, container_name="c", greet="Ada", stamp="class")
        assert step.stdout == f"Hello Ada, from job {job.id}, first class, /marker\n" * 2
        assert job.srun(["enroot", "list"]).stdout == "pyxis_c\n" * 2

    if form == "deb":
        cluster.controller.run(["sudo", "dpkg", "--purge", "slxc-greet", "slxc-pyxis"])
        assert cluster.controller.run(["ls", "/usr/lib/slxc"]).stdout == "stamp\n"
        assert "--container-image" not in cluster.controller.run(["srun", "--help"]).stdout
