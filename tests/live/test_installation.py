"""slxc installed away from the checkout runs the README's first example."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]


def wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, CHECKOUT], check=True)
    return next(folder.glob("*.whl"))


def git_url(_):
    if not (CHECKOUT / ".git").exists():
        pytest.skip("this copy of slxc is not a git checkout")
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
@pytest.mark.slow
def test_readme_example(slxc, new_name, source):
    venv = slxc.folder / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-compile", source(slxc.folder)], check=True)

    slxc.program, slxc.env["SLXC_CLUSTER"] = venv / "bin/slxc", new_name()
    slxc("up")
    example = re.search(r"make cluster-up\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.S)[1]
    slxc.program = "bash"
    assert slxc("-c", example).stdout == "/marker\n/marker\n"
