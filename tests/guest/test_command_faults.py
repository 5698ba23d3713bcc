"""Which calls of Slurm's commands meet a fault."""

import json
import os
import shutil
import subprocess

import pytest

from slxc import paths
from slxc.guest.commands.faults import suffer


@pytest.fixture
def is_refused(tmp_path):
    """Under a fault that hits once."""
    (tmp_path / "counts").mkdir()
    fault = {"kind": "fail-command", "times": 1, "error": "No", "folder": f"{tmp_path}/counts"}
    (tmp_path / "listing").write_text(json.dumps([fault]))

    def call(line):
        try:
            suffer(f"{tmp_path}/listing", f"/usr/bin/{line}".split(), {})
        except SystemExit:
            return True
        return False

    return call


@pytest.mark.parametrize(
    "line",
    [
        *("sbatch --version", "sbatch -h", "srun -v --usage", "srun --mpi=list", "sinfo -V"),
        *("squeue -u me --help", "sacct --helpformat", "sacct -e", "scontrol version"),
        *("scontrol show hostnames cn[1-2]", "scontrol -o show hostlist cn1,cn2"),
    ],
)
def test_call_that_asks_no_daemon_leaves_the_fault_for_the_next(is_refused, line):
    assert not is_refused(line)
    assert is_refused(line.split()[0])


@pytest.mark.parametrize(
    "line",
    [
        *("srun python --version", "srun -l python -V", "sbatch job.sh --help", "srun -- -V"),
        *("squeue -h", "sbatch -e log job.sh", "scontrol show job", "scontrol show node version"),
    ],
)
def test_call_that_only_looks_like_one_is_hit(is_refused, line):
    assert is_refused(line)


@pytest.mark.parametrize("gone", ["counts", "listing"])
def test_fault_that_is_being_undone_is_none(is_refused, tmp_path, gone):
    (tmp_path / gone).rename(tmp_path / "elsewhere")
    assert not is_refused("squeue")


@pytest.mark.parametrize(
    ("context", "task", "is_spared"),
    [
        ("", "python", False),
        ("prolog_task", "python", False),
        ("prolog_srun", "python", False),
        ("epilog_slurmctld", "python", False),  # a job that such an epilog has submitted
        ("prolog_task", "slurmstepd", True),
        ("epilog_task", "python", True),
        ("prolog_slurmd", None, True),
    ],
)
def test_prolog_is_spared_and_the_task_after_it_is_not(tmp_path, context, task, is_spared):
    text = (paths.PACKAGE / "guest/boot/slurm-command").read_text()
    text = text.replace("/opt/slxc/bin/slurm-command", shutil.which("false"))
    (script := tmp_path / "true").write_text(text.replace("/var/log/slxc-calls", str(tmp_path)))
    (program := tmp_path / (task or "other")).symlink_to(shutil.which("bash"))
    with subprocess.Popen([program, "-c", "read"], stdin=subprocess.PIPE) as process:
        env = {"PATH": os.defpath, "SLURM_SCRIPT_CONTEXT": context}
        env |= {"SLURM_TASK_PID": str(process.pid)} if task else {}
        done = subprocess.run(["bash", script], env=env, capture_output=True)
    assert (done.returncode == 0, done.stderr) == (is_spared, b"")
