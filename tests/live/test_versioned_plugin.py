import json
import shutil
from pathlib import Path

import pytest

STAMP = Path(__file__).parents[2] / "scenarios/plugins/stamp.c"
SPEC = """
[[plugins]]
source = "stamp"
build = "cc -shared -fPIC -Wl,--version-script=symbols -o stamp.so stamp.c"
output = "stamp.so"
"""


@pytest.mark.slow
def test_plugin_whose_symbols_have_a_version_runs_and_is_traced(slxc, name):
    (folder := slxc.folder / "stamp").mkdir()
    shutil.copy(STAMP, folder)
    (folder / "symbols").write_text("STAMP_1 { global: *; };")
    (slxc.folder / "cluster.toml").write_text(SPEC)
    slxc("up")
    done = slxc("trace", "--json", "--", "srun", "--stamp=x", "printenv", "STAMP")
    assert "first x\n" in done.stderr
    seen = {(each["plugin"], each["callback"]) for each in json.loads(done.stdout)}
    assert ("stamp", "task_init") in seen
