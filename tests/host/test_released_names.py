"""Every released name stays: in Python, on the command line, in pytest and in cluster.toml."""

import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "scripts/list-public-names.py"
RELEASED = Path(__file__).with_name("released-names.txt")


def test_no_released_name_has_gone():
    released = RELEASED.read_text().splitlines()
    kinds = {each.partition(":")[0] for each in released}
    assert kinds == {"cluster.toml", "command", "pytest", "python"}
    present = subprocess.check_output([sys.executable, SCRIPT], text=True).splitlines()
    gone = [each for each in released if each not in present]
    assert not gone, "\n".join(["Users rely on these, so bring them back:", *gone])
