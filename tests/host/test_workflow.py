"""The GitHub Actions workflow that users copy."""

import shutil
import subprocess
from pathlib import Path

import pytest

from slxc.paths import cache_dir

WORKFLOW = Path(__file__).parents[2] / "examples/github-workflow.yml"


@pytest.fixture
def actionlint():
    if found := shutil.which("actionlint"):
        return found
    if not shutil.which("micromamba"):
        pytest.skip("needs actionlint, or micromamba to install it from conda-forge")
    prefix = cache_dir("tools") / "actionlint"
    if not (prefix / "bin/actionlint").exists():
        install = ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "actionlint"]
        subprocess.run(install, check=True)
    return prefix / "bin/actionlint"


def test_actionlint_accepts_it_and_not_a_typo(actionlint):
    def findings(text):
        return subprocess.run([actionlint, "-"], input=text, capture_output=True, text=True)

    assert (clean := findings(WORKFLOW.read_text())).returncode == 0, clean.stdout
    assert "slrum" in findings(WORKFLOW.read_text().replace("matrix.slurm", "matrix.slrum")).stdout
