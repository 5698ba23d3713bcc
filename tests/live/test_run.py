"""`slxc run`, and the ways in which pytest gives a whole suite one cluster."""

import re
import shutil
import signal
import sys
from pathlib import Path

import pytest

import slxc as api
from slxc.paths import cache_dir

EXAMPLES = Path(__file__).parents[2] / "examples/launcher"
SUITE = """
import getpass, os, shutil, subprocess, tempfile
from pathlib import Path

assert shutil.which("sbatch")  # as a suite that skips without Slurm would look


def output_of(*words):
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def test_job_is_an_ordinary_users_and_shares_folders(tmp_path):
    Path("name").write_text(os.environ["SLXC_CLUSTER"])
    assert output_of("srun", "id", "-u") != "0\\n"
    files = [tmp_path / "a", Path.home() / "b", Path(tempfile.mkdtemp(), "c")]
    output_of("srun", "touch", *files)
    assert all(map(Path.exists, files))
    assert output_of("sacct", "-nX", "-u", getpass.getuser())


def test_that_fails():
    output_of("sbatch", "--wait", "--wrap", "echo $((6 * 7)) apples; exit 3")
"""


def shows_the_failure(output):
    assert "1 failed, 1 passed" in output
    assert re.search(r"\$ sbatch --wait --wrap .*  # status 3", output)
    assert re.search(r"job \d+ \(wrap\) is FAILED on cn.*\n42 apples", output)


def test_unchanged_suite_runs_and_leaves_a_report_and_no_cluster(slxc, objects_of):
    (slxc.folder / "test_it.py").write_text(SUITE)
    shows_the_failure(slxc("run", "--", sys.executable, "-m", "pytest", status=1).stdout)
    name = (slxc.folder / "name").read_text()
    page = (slxc.folder / f"slxc-{name}.html").read_text()
    assert "42 apples" in page
    assert "$ srun id -u" in page
    assert objects_of(name) == []
    assert not (cache_dir("clusters") / name).exists()


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["-n1"]])
def test_ini_option_does_the_same(suite, objects_of, options):
    suite.makeini("[pytest]\nslxc_env = true")
    suite.makepyfile(test_it=SUITE)
    result = suite.runpytest_subprocess(*options)
    shows_the_failure(result.stdout.str())
    (line,) = [each for each in result.outlines if each.startswith("slxc wrote")]
    assert "42 apples" in Path(line.rpartition(": ")[2]).read_text()
    assert objects_of((suite.path / "name").read_text()) == []


@pytest.mark.slow
def test_wider_fixtures_keep_a_job_from_test_to_test(suite):
    tests = """
        import subprocess, pytest

        @pytest.fixture(scope="{0}")
        def job(slxc_{0}_env):
            words = ["sbatch", "--parsable", "--wrap=sleep 600"]
            return slxc_{0}_env.job(subprocess.check_output(words, text=True))

        def test_first(job):
            job.wait_for("RUNNING")

        def test_second(job, cluster, tmp_path):
            assert cluster.job(job.id).state == "RUNNING"
            cluster.faults.fail_command("sinfo", error="Not now")
            subprocess.run(["srun", "touch", tmp_path / "made"], check=True)

        def test_third(job):
            subprocess.run(["sinfo"], check=True)
            assert job.state == "RUNNING"
    """
    suite.makepyfile(test_a=tests.format("module"), test_b=tests.format("session"))
    suite.runpytest_subprocess().assert_outcomes(passed=6)


@pytest.mark.slow
def test_run_takes_a_release_shares_the_real_home_and_passes_a_signal_on(slxc):
    (home := slxc.folder / "home").mkdir()
    (project := slxc.folder / "project").mkdir()
    (home / "mine").write_text("real\n")
    (project / "cluster.toml").write_text("[host]\nhome = true")
    slxc.folder, env = project, {"HOME": str(home), "SLXC_CACHE_DIR": str(cache_dir(""))}
    script = "srun sh -c 'cat ~/mine'; sinfo -V; echo $SLXC_CLUSTER; exec sleep 600"
    with slxc.start("run", "--slurm=22.05", "sh", "-c", script, env=env) as running:
        mine, version, name = (running.stdout.readline().strip() for _ in range(3))
        running.terminate()
        assert running.wait(120) == 128 + signal.SIGTERM
    assert (mine, "22.05" in version) == ("real", True)
    with pytest.raises(api.SlxcError, match="there is no cluster"):
        api.attach(name)
    assert (home / "mine").exists()


@pytest.mark.slow
def test_example_suites_pass(slxc):
    shutil.copytree(EXAMPLES, slxc.folder, dirs_exist_ok=True)
    # So that dask's scheduler listens on the cluster's network alone.
    script = """
        options="{'host': '$SLXC_HOST_ADDRESS', 'dashboard_address': '127.0.0.1:0'}"
        DASK_JOBQUEUE__SLURM__SCHEDULER_OPTIONS=$options exec "$0" -m pytest -ra"""
    said = slxc("run", "--", "sh", "-c", script, sys.executable).stdout
    assert re.search(r"= \d+ passed(, \d+ warnings?)? in", said)
