"""The recipe of docs/debugging.md, as it is written there."""

import re
import shlex
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs/debugging.md"


@pytest.mark.slow
@pytest.mark.cluster(packages=["gdb"])
def test_backtrace_of_a_running_step(slxc, cluster):
    (line,) = re.findall("(?m)^slxc exec .*gdb -batch.*", PAGE.read_text())
    slxc.env["SLXC_CLUSTER"] = cluster.name
    cluster.sbatch("echo started; sleep 600", nodelist="cn1").wait_for_output("started")
    assert re.search(r"#\d+ .* in main ", slxc(*shlex.split(line)[1:]).stdout)
