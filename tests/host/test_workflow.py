"""The project's workflows, the ones that users copy, and the action, as actionlint sees them."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from github_job import ACTION, ROOT

from slxc.paths import cache_dir
from slxc.spec.releases import PACKAGED_RELEASES

EXAMPLE = (ROOT / "examples/github-workflow.yml").read_text()
[MANUALS] = re.findall(r"(?s)```yaml\n(on:.*?)```", (ROOT / "docs/ci.md").read_text())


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


@pytest.fixture
def findings(actionlint, tmp_path):
    """On the project's workflows and one more, in which the action is the local one."""
    (tmp_path / ".git").mkdir()  # by which actionlint knows the root
    shutil.copytree(ROOT / ".github", tmp_path / ".github")
    shutil.copy(ROOT / "action.yml", tmp_path)
    shellcheck = Path(sys.executable).with_name("shellcheck")

    def check(text):
        local = text.replace("OWNER/slxc@VERSION", "./")
        (tmp_path / ".github/workflows/checked.yml").write_text(local)
        command = [actionlint, f"-shellcheck={shellcheck}", "-oneline"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == bool(done.stdout), done
        return done.stdout

    return check


@pytest.mark.parametrize("text", [EXAMPLE, MANUALS], ids=["example", "manual"])
def test_workflows_are_accepted_and_a_mistyped_input_is_not(findings, text):
    assert findings(text) == ""
    assert '"slrum" is not defined' in findings(text.replace("  slurm: $", "  slrum: $"))


def test_steps_of_the_action_are_accepted_and_a_mistyped_step_is_not(findings):
    """actionlint does not read an action's steps, so they become those of a workflow."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: each["value"] for name, each in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-24.04", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    text = yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}})
    assert findings(text) == ""
    assert '"kye" is not defined' in findings(text.replace("steps.key.", "steps.kye."))


def test_every_release_is_published():
    publish = yaml.safe_load((ROOT / ".github/workflows/publish.yml").read_text())
    assert publish["jobs"]["images"]["strategy"]["matrix"]["slurm"] == list(PACKAGED_RELEASES)
