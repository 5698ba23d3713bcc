"""It takes a whole build of Slurm, unless one is in the cache."""

import shutil
from pathlib import Path

import pytest

import slxc as api

PLUGINS = Path(__file__).parents[2] / "scenarios/plugins"
START = 'info("slurmd version %s started"'
SPEC = """
[slurm]
source = "slurm"

[[plugins]]
type = "job_submit"
source = "names"
output = "out/job_submit_names.so"
"""


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["docker", "lxd"])
def test_edit_reaches_every_node(slxc, name, cluster, main_job, backend):
    tree = slxc.folder / "slurm"
    cluster.controller.run(["sh", "-c", f"dpkg-source -x /usr/src/slurm-package/*.dsc /tmp/{name}"])
    cluster.controller.get(f"/tmp/{name}", tree)
    shutil.copytree(PLUGINS / "names", slxc.folder / "names")
    files = sorted(tree.rglob("*"))
    (slxc.folder / "cluster.toml").write_text(SPEC)
    slxc("up", "--backend", backend)
    built = api.attach(name)
    assert main_job() == "/marker\n" * 2
    assert "choose another" in built.srun(["true"], job_name="forbidden", check=False).stderr
    assert slxc("reload").stdout == "Nothing to reload\n"

    slurmd = tree / "src/slurmd/slurmd/slurmd.c"
    original = slurmd.read_text()
    slurmd.write_text(original.replace(START, START.replace("started", "was edited")))
    assert slxc("reload").stdout == "Reloaded Slurm; restarted slurmd on cn[1-2]\n"
    for node in built.nodes[1:]:
        node.recent_log("slurmd", until="was edited")

    slurmd.write_text(f"{original}\nnot C")
    assert "slurmd.c:" in slxc.error("reload")
    assert main_job() == "/marker\n" * 2

    slurmd.write_text(original)
    built.mark_logs()
    built.reload()
    assert "was edited" not in built.node("cn1").recent_log("slurmd", until="started")

    job = built.sbatch("sleep 60", nodelist="cn1")
    job.wait_until_running()
    gdb = 'gdb -batch -p "$(pgrep -f "^slurmstepd: .*batch")" -ex backtrace -ex "list job_manager"'
    session = built.node("cn1").run(["sh", "-c", gdb], user="root").stdout
    assert "slurmstepd/mgr.c:" in session
    assert "job_manager(stepd_step_rec_t *step)" in session
    assert sorted(tree.rglob("*")) == files
