import subprocess
import sys

import pytest

RUN = """
import pathlib, sys
from slxc.imaging.host import run_script

held = [open("/dev/null") for _ in range(int(sys.argv[1]))]
sys.exit(not run_script(["sh", "-c", sys.argv[2]], [], [pathlib.Path("out")], sys.stdout.write))
"""
LIST_OPEN = "for n in 0 1 2 3 4 5 6 7 8 9; do [ ! -e /proc/$$/fd/$n ] || echo $n; done"


@pytest.mark.parametrize("held", [0, 1, 4, 12])
def test_descriptors_that_sh_can_name_are_left_to_mmdebstrap(held, tmp_path):
    command = [sys.executable, "-c", RUN, str(held), LIST_OPEN]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["0", "1", "2"]
