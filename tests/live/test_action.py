"""action.yml, from its first step to a job in a later step of the workflow."""

import json
import sys

import pytest
from github_job import Job

from slxc import down


def output_of(job, script):
    done = job.run(script)
    assert done.returncode == 0, done
    return done.stdout


@pytest.mark.slow
def test_first_run_fills_the_cache_and_the_second_builds_nothing(tmp_path, new_name):
    name, caches = new_name(), tmp_path / "caches"
    first, second = (Job(tmp_path / each, caches) for each in ("first", "second"))
    # Not at the workspace's root, and with a release that the input overrides.
    inputs = {"file": "ci/$(touch ran) it's.toml", "slurm": "24.11"}
    for job in (first, second):
        (job.workspace / "ci").mkdir()
        (job.workspace / inputs["file"]).write_text(f"name = '{name}'\nslurm.version = '22.05'")
        job.env.pop("VIRTUAL_ENV", None)
    output_of(
        first,
        f'"{sys.executable}" -m venv --without-pip "$RUNNER_TEMP/theirs"\n'
        'echo "$RUNNER_TEMP/theirs/bin" >>"$GITHUB_PATH"',
    )
    python = "type -p python pip pytest || true; python -c 'import sys; print(sys.path)'"
    before = output_of(first, python)

    assert first.use(inputs), first.log
    assert output_of(first, python) == before
    assert [each.name for each in first.workspace.iterdir()] == ["ci"]
    assert output_of(first, "sinfo --version").startswith("slurm-wlm 24.11.")
    assert output_of(first, "srun -N2 hostname | sort") == "cn1\ncn2\n"
    assert output_of(first, "slxc status").startswith(f"{name}: running")
    prefix = output_of(first, "srun python -c 'import sys; print(sys.prefix)'")
    assert prefix == f"{first.temp}/theirs\n"
    output_of(first, "sbatch --wait --output=listing --wrap='ls -d ci'")
    assert (first.workspace / "listing").read_text() == "ci\n"
    down(name)

    second.env["SLXC_CACHE_DIR"] = str(tmp_path / "empty")
    assert second.use(inputs), second.log
    assert "Building" not in second.log
    # The engine still has the image, so only this shows that a new runner would have it too.
    images = json.loads(output_of(second, "slxc image list --json"))
    assert "node-24.11" in [each["name"] for each in images if each["size"]]
    assert output_of(second, "srun hostname") == "cn1\n"
    assert len(list(caches.iterdir())) == 1
