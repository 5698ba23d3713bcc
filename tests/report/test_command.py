"""`slxc report` on real clusters."""

import pytest

from slxc.waiting import NotYet, wait_for

MARKUP = "</script><img src=x> JobState=FAILED\n& more"


@pytest.fixture
def report(slxc, cluster, open_page):
    def make():
        said = slxc("report", "--name", cluster.name).stdout
        assert said == f"Wrote {cluster.name}-report.html\n"
        return open_page(slxc.folder / f"{cluster.name}-report.html")

    return make


def submit(cluster, *options):
    command = ["sbatch", "--parsable", "--output=/dev/null", *options, "--wrap=sleep 300"]
    return cluster.controller.run(command).stdout.strip()


def wait_for_state(cluster, job, state):
    def check():
        if (now := cluster.controller.run(["squeue", "-hj", job, "-o%T"]).stdout.strip()) != state:
            raise NotYet(now)

    wait_for(f"job {job} to be {state}", check)


def runs_of(job, table):
    return [(row[1], row[3].split()[0], row[4]) for row in table if row[0].split()[0] == job]


@pytest.mark.parametrize(
    "_",
    [
        pytest.param(None, id="default"),
        pytest.param(None, id="lxd", marks=[pytest.mark.slow, pytest.mark.cluster(backend="lxd")]),
    ],
)
def test_jobs_faults_and_logs_also_without_the_controller(cluster, report, rows, _):
    running, held = submit(cluster, "-N2", "-J", MARKUP), submit(cluster, "--hold", "-J", "held")
    script = ["sh", "-c", 'logger -- "$1"; echo $SLURM_JOB_ID; exit 3', "sh", "<b>said</b>"]
    failed = cluster.srun(script, nodelist="cn2", job_name=MARKUP, check=False).stdout.strip()
    wait_for_state(cluster, running, "RUNNING")

    page = report()
    assert runs_of(running, rows(page, "jobs")) == [(MARKUP, "RUNNING", "cn[1-2]")]
    assert runs_of(failed, rows(page, "jobs")) == [(MARKUP, "FAILED", "cn2")]
    assert runs_of(held, rows(page, "jobs"))[0][:2] == ("held", "PENDING")
    assert page.locator("[data-node=cn1] .bar.running").count() == 1
    assert page.locator("img, b, #omissions").count() == 0
    assert f"ClusterName={cluster.name}" in page.text_content("#configuration")

    with cluster.faults.kill("cn2"), cluster.faults.freeze("ctl"):
        page = report()
    assert "since ctl is frozen" in page.text_content("#omissions")
    assert runs_of(running, rows(page, "jobs")) == [("", "RUNNING", "cn[1-2]")]
    assert runs_of(failed, rows(page, "jobs")) == [(MARKUP, "FAILED", "cn2")]
    assert page.get_attribute("[data-node=cn2] .band.open", "title") == "cn2 killed"
    page.fill("#logs-filter", "<b>")
    assert rows(page, "logs")[-1][1:] == ["cn2", "syslog", "user.notice user1: <b>said</b>"]


@pytest.mark.slow
def test_requeued_job_has_a_bar_for_each_run(cluster, report, rows):
    job = submit(cluster, "-J", "again", "--nodelist=cn1")
    wait_for_state(cluster, job, "RUNNING")
    cluster.controller.run(["scontrol", "requeue", job])
    wait_for_state(cluster, job, "PENDING")
    wait_for_state(cluster, job, "RUNNING")
    page = report()
    expected = [("again", "REQUEUED", "cn1"), ("again", "RUNNING", "cn1")]
    assert runs_of(job, rows(page, "jobs")) == expected
    assert page.locator(f"[data-node=cn1] .bar[title^='{job} again']").count() == 2


@pytest.mark.slow
@pytest.mark.cluster(
    slurm={"conf": {"JobCompType": False, "JobCompLoc": False, "JobCompPass": "swordfish"}},
    registry={"logins": {"ann": "opensesame"}},
    env={"HF": "abracadabra"},
)
def test_site_with_secrets_and_no_record_of_jobs(cluster, report, rows):
    script = ["sh", "-c", "logger tried opensesame; echo $SLURM_JOB_ID"]
    job = cluster.srun(script, nodelist="cn1").stdout.strip()
    with cluster.faults.stop_daemon("ctl", "slurmctld"):
        page = report()
    assert runs_of(job, rows(page, "jobs")) == [("", "COMPLETED", "cn1")]
    assert "JobCompType is not jobcomp/filetxt" in page.text_content("#omissions")
    assert "slurmctld is not running" in page.text_content("#omissions")
    source = page.content()
    assert "tried (hidden)" in source
    assert [each for each in ("swordfish", "opensesame", "abracadabra") if each in source] == []


def test_output_that_cannot_be_written_is_refused(slxc):
    assert "there is no folder no" in slxc.error("report", "-o", "no/page.html")
    assert ". is a folder" in slxc.error("report", "-o", ".")
