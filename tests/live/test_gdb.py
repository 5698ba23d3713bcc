"""The recipes of docs/sandbox.md, as they are written there."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SECTION = (ROOT / "docs/sandbox.md").read_text().split("## gdb on")[1].split("\n## ")[0]
KEYS, ATTACH, FOLLOW, BACKTRACE = re.findall(r"```\w+\n(.*?)```", SECTION, re.DOTALL)
STAMP = {"source": ROOT / "scenarios/plugins/stamp.c"}
pytestmark = [pytest.mark.slow, pytest.mark.cluster(**tomllib.loads(KEYS), plugins=[STAMP])]


def arguments(line):
    return [word for word in shlex.split(line)[1:] if word != "--tty"]


def test_breakpoint_in_a_plugin(slxc, cluster):
    slxc.env["SLXC_CLUSTER"] = cluster.name
    with slxc.start(*arguments(ATTACH)) as gdb:
        gdb.stdin.write(f"{FOLLOW}print stamp\nlist\nquit\n")
        gdb.stdin.close()
        assert any("Breakpoint 1 at" in line for line in gdb.stdout)
        step = cluster.srun(["printenv", "STAMP"], nodelist="cn1", stamp="x")
        session = gdb.stdout.read()
    assert re.search(r'"slurmstepd" hit Breakpoint 1.* at stamp.c:', session, re.DOTALL)
    assert '$1 = "first x"' in session
    assert "int slurm_spank_task_init(spank_t spank" in session
    assert step.stdout == "first x\n"
    assert cluster.srun(["hostname"], nodelist="cn1").stdout == "cn1\n"


def test_backtrace_of_a_running_step(slxc, cluster):
    slxc.env["SLXC_CLUSTER"] = cluster.name
    job = cluster.sbatch("echo started; sleep 600", nodelist="cn1")
    started = f"until grep -qs started slurm-{job.id}.out; do sleep 0.1; done"
    cluster.controller.run(["sh", "-c", started], timeout=30)
    assert re.search(r"#\d+ .* in main ", slxc(*arguments(BACKTRACE)).stdout)
