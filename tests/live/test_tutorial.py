"""The pages of the first ten minutes, run as they are written."""

import os
import re
import subprocess
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
END = "end of a step, with status"


@pytest.mark.parametrize(
    "page",
    [
        "tutorial.md",
        pytest.param("tutorial-administrator.md", marks=pytest.mark.slow),
        pytest.param("tutorial-launcher.md", marks=pytest.mark.slow),
    ],
)
def test_each_command_prints_what_the_page_shows(slxc, name, page):
    blocks = re.findall(r"```console\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    texts = [text for block in blocks for text in re.split(r"(?m)^\$ ", block)[1:]]
    steps = [(text, "", "") if "<<" in text else text.partition("\n") for text in texts]
    # One shell for all, as the reader has.
    script = "".join(f"{command}\necho {END} $?\n" for command, _, _ in steps)
    output = subprocess.run(
        ["bash", "-c", f"exec 2>&1 </dev/null\n{script}"],
        cwd=slxc.folder,
        env=slxc.env | {"PATH": f"{Path(slxc.program).parent}:{os.environ['PATH']}"},
        stdout=subprocess.PIPE,
    ).stdout.decode()

    answers = re.findall(rf"(?s)(.*?){END} (\d+)\n", output)
    assert len(answers) == len(steps) > 5
    for (command, _, shown), (said, status) in zip(steps, answers, strict=True):
        pieces = (re.escape(" ".join(each.split())) for each in shown.split("..."))
        assert re.fullmatch(".*".join(pieces), " ".join(said.split())), f"$ {command}\n{said}"
        assert status == "0" or re.search("Error|exceeds|failed", shown), f"$ {command}\n{said}"
