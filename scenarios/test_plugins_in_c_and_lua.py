"""SPANK, job_submit and cli_filter plugins together, with the two examples in Python."""

import pytest

from slxc import CommandError, SlxcError

PLUGINS = [
    {"source": "plugins/stamp.c"},
    {"source": "plugins/picky.c", "required": False},
    {"source": "plugins/shy.py", "required": False},
    {"source": "../examples/private_tmp.py"},
    {"source": "../examples/task_report.py"},
    {"type": "job_submit", "source": "plugins/job_submit.lua"},
    {"type": "cli_filter", "source": "plugins/cli_filter.lua"},
    {"type": "cli_filter", "source": "plugins/cli_filter_polite.c"},
]
pytestmark = pytest.mark.cluster(plugins=PLUGINS)


def test_spank_plugin_in_c_has_its_option(cluster, image):
    step = cluster.srun(["printenv", "STAMP"], stamp="class", nodes=2, container_image=image)
    assert step.stdout == "first class\n" * 2


@pytest.mark.parametrize("option", ["picky", "shy"], ids=["C", "Python"])
def test_optional_plugin_that_rejects_an_option_ends_srun(cluster, option):
    step = cluster.srun(["echo", "ran"], check=False, **{option: "no"})
    assert (step.returncode, step.stdout) == (255, "")
    assert f"Invalid --{option} argument: no" in step.stderr


@pytest.mark.parametrize("minutes", [61, 90])
def test_long_job_is_rejected_and_logged(cluster, minutes):
    with pytest.raises(CommandError) as rejection:
        cluster.sbatch("true", time=minutes)
    assert "at most 60 minutes, please" in rejection.value.result.stderr

    log = cluster.controller.recent_log("slurmctld", until=f"refused {minutes} minutes")
    assert log.count("refused") == 1  # and not what the other test caused


def test_waiting_for_a_line_that_never_comes_shows_the_log(cluster):
    cluster.srun(["true"], time=60)
    with pytest.raises(SlxcError, match=r"(?s)waiting for 'refused' in the log.*JobId"):
        cluster.controller.recent_log("slurmctld", until="refused", timeout=0.2)


def test_both_filters_act(cluster):
    show = ["sh", "-c", "squeue -hj $SLURM_JOB_ID -o %k"]
    assert cluster.srun(show).stdout == "from the filter\n"
    assert "please share" in cluster.srun(["true"], exclusive=True, check=False).stderr


def test_each_job_has_a_tmp_of_its_own(cluster, sh, name):
    with cluster.salloc(nodelist="cn1") as job:
        job.srun(["touch", f"/tmp/{name}"])
        assert job.srun(["ls", "/tmp"]).stdout == f"{name}\n"
        assert cluster.srun(["ls", "/tmp"], nodelist="cn1").stdout == ""
        assert name not in sh("ls /tmp", "cn1").stdout
    assert not cluster.node("cn1").host.file(f"/local/job-tmp/{job.id}").exists


def test_report_names_the_task_that_failed(cluster):
    fail = ["sh", "-c", "exit $((SLURM_PROCID * 3))"]
    everything = cluster.srun(fail, nodes=2, task_report=True, check=False).stderr
    assert "task 0 on cn1 ended with status 0" in everything
    failed = cluster.srun(fail, nodes=2, task_report="failed", check=False).stderr
    assert "task 1 on cn2 ended with status 3" in failed
    assert "task 0 on" not in failed
