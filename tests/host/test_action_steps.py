"""The steps of action.yml that need no engine. tests/live/test_action.py runs them all."""

import shutil
import site
import subprocess
import venv
from pathlib import Path

import pytest
from github_job import ROOT, STEPS, Job


@pytest.fixture
def action(tmp_path):
    """A copy, whose set-up of the host only says what it was asked for."""
    copy = tmp_path / "action"
    for each in ("scripts", "slxc", "images", "templates"):
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / each, copy / each, symlinks=True, ignore=ignore)
    (copy / "scripts/setup-host.sh").write_text('#!/bin/sh\necho "set up for $*"\n')
    return copy


@pytest.fixture
def job(tmp_path, action):
    return Job(tmp_path, tmp_path / "caches", action)


@pytest.fixture
def installed(job):
    """The job with an environment like that of the step `install`, which would need an index."""
    venv.create(folder := job.temp / "slxc/venv", symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "slxc.pth").write_text("\n".join([str(ROOT), *site.getsitepackages()]))
    return job


def fake(job, command, script):
    (program := job.temp / command).write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    job.env["PATH"] = f"{job.temp}:{job.env['PATH']}"


def key_of(job, **inputs):
    assert job.use(inputs, "key"), job.log
    return job.context["steps.key.outputs.key"]


def test_no_expression_is_part_of_a_script():
    assert [name for name, step in STEPS.items() if "${{" in step.get("run", "")] == []


@pytest.mark.parametrize("name", ["slurm", "file", "registry"])
@pytest.mark.parametrize("end", ["\n", "\r"])
def test_input_of_two_lines_sets_no_variable(job, name, end):
    assert not job.use({name: f"24.11{end}SECOND=line"}, "install")
    assert f"the input {name} has a line break. Write it on one line" in job.log
    assert "SECOND" not in job.env


def test_missing_file_is_explained(job):
    assert not job.use({"file": "$(touch ran).toml"}, "install")
    assert "names $(touch ran).toml, which is no file" in job.log
    assert "Run actions/checkout first" in job.log
    assert list(job.workspace.iterdir()) == []


def test_other_system_is_explained(job):
    fake(job, "uname", "echo Darwin")
    assert not job.use({}, "install")
    assert "needs a Linux runner. Write runs-on" in job.log


def test_outside_a_workflow(action):
    done = subprocess.run(
        [action / "scripts/action.sh", "key"],
        env={"PATH": "/usr/bin:/bin"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "GITHUB_WORKSPACE is not set" in done.stderr


def test_runner_is_set_up_for_the_files_back_end(installed):
    (installed.workspace / "-a b.toml").write_text("backend = 'lxd'")
    assert installed.use({"file": "-a b.toml"}, "host"), installed.log
    assert installed.log == "set up for lxd\n"


def test_unknown_release_is_explained_before_the_runner_is_changed(installed):
    installed.env["SLXC_SLURM"] = "23.05"
    assert not installed.use({}, "host")
    assert "Choose from 22.05, 23.02" in installed.log
    assert "correct the input slurm" in installed.log
    assert "Traceback" not in installed.log
    assert "set up" not in installed.log


def test_key_follows_release_file_architecture_slxc_and_suffix(job, action):
    keys = [key_of(job), key_of(job, **{"cache-suffix": "2"})]
    job.env["SLXC_SLURM"] = "22.05"
    keys.append(key_of(job))
    for text in ("packages = ['jq']", "packages = ['bc']"):
        (job.workspace / "cluster.toml").write_text(text)
        keys.append(key_of(job))
    (job.workspace / "other.toml").write_text("packages = ['ed']")
    keys.append(key_of(job, file="other.toml"))
    for each in ("slxc/guest/new.py", "images/recipes.toml", "templates/new.j2"):
        (action / each).write_text("changed")
        keys.append(key_of(job))
    fake(job, "uname", "echo another")
    keys.append(key_of(job))
    assert len(set(keys)) == len(keys), keys


def test_key_is_the_same_for_a_new_download_on_another_runner(job, action, tmp_path):
    again = Path(shutil.copytree(action, tmp_path / "again", True, copy_function=shutil.copy))
    (again / "slxc/__pycache__").mkdir()
    assert key_of(Job(tmp_path / "other", tmp_path / "caches", again)) == key_of(job)


def test_damaged_cache_does_not_fail_the_workflow(job):
    (job.temp / "slxc/bin").mkdir(parents=True)
    (job.temp / "slxc/bin/slxc").symlink_to(shutil.which("false"))
    (job.temp / "slxc/images.tar").touch()
    assert job.use({}, "images"), job.log
    assert "Change the input cache-suffix" in job.log
