"""docs/tutorial.md, run as it is written."""

import os
import re
import subprocess
from pathlib import Path

TUTORIAL = Path(__file__).parents[2] / "docs/tutorial.md"


def test_each_command_prints_what_the_page_shows(slxc, name):
    env = slxc.env | {"PATH": f"{Path(slxc.program).parent}:{os.environ['PATH']}"}
    blocks = re.findall(r"```console\n(.*?)```", TUTORIAL.read_text(), re.DOTALL)
    steps = [step for block in blocks for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]]
    assert steps[0].startswith("slxc plugin new")

    for step in steps:
        command, _, shown = (step, "", "") if "<<" in step else step.partition("\n")
        said = subprocess.run(
            ["bash", "-c", f"exec 2>&1\n{command}"],
            cwd=slxc.folder,
            env=env,
            stdout=subprocess.PIPE,
        ).stdout.decode()
        pieces = (re.escape(" ".join(each.split())) for each in shown.split("..."))
        assert re.fullmatch(".*".join(pieces), " ".join(said.split())), f"$ {command}\n{said}"
