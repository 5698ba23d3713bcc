"""From the daemons' text to a report's contents."""

import tomllib
from datetime import UTC, datetime

import pytest

from slxc.report import gathering, jobs, logs
from slxc.report.contents import Line, Report, Run
from slxc.report.job_sources import logged_runs, recorded_runs
from slxc.report.redaction import Redactor
from slxc.report.times import split_time

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("stamp", "offset"),
    [
        ("[2026-01-01T12:00:01.250]", 1.25),
        ("[2026-01-01T14:00:01.250+02:00]", 1.25),
        ('time="2026-01-01T12:00:01.250000000Z"', 1.25),
        ("2026-01-01  9:00:00", -3 * 3600),
        ("2026/01/01 12:00:01", 1),
        ("01/01/26 12:00:01", 1),
        ("Jan  1 12:00:01", 1),
        ("Dec 31 12:00:00", -86400),
    ],
)
def test_each_daemons_time(stamp, offset):
    assert split_time(f"{stamp} [1.0] said", NOON) == (NOON + offset, "[1.0] said")


def test_logs_merge_by_time_and_lines_without_one_stay_with_theirs():
    texts = {
        "munged": "Info: started",
        "slurmd": "[2026-01-01T12:00:01.5] first\n2026-13-45T12:00:09 more\nJan 1 12:00:03 last",
        "syslog": "Jan  1 12:00:02 cn1 between",
    }
    merged = logs.merged([logs.lines_of(text, "cn1", name, NOON) for name, text in texts.items()])
    said = [line.text.split(maxsplit=1)[-1] for line in merged]
    assert said == ["first", "more", "between", "last", "started"]


def record(job, state, start, end, *, name="x", nodes="cn1", count=1):
    return (
        f"JobId={job} UserId=user1(1001) GroupId=group1(2001) Name={name} JobState={state} "
        f"Partition=batch TimeLimit=UNLIMITED StartTime=2026-01-01T12:00:{start:02} "
        f"EndTime=2026-01-01T12:00:{end:02} NodeList={nodes} NodeCnt={count} ProcCnt=1 "
        "WorkDir=/home/a b ReservationName= DerivedExitCode=0:0 ExitCode=3:0 \n"
    )


def test_three_accounts_give_each_run_once():
    log = """\
[2026-01-01T12:00:00.250] sched/backfill: _start_job: Started JobId=1_4(2) in batch on cn[1-2]
[2026-01-01T12:00:00.500] _job_complete: JobId=1_4(2) WEXITSTATUS 3
[2026-01-01T12:00:02.000] Requeuing JobId=1_4(2)
[2026-01-01T12:00:03.500] sched: _slurm_rpc_allocate_resources JobId=3 NodeList=(null) usec=6
[2026-01-01T12:00:09.500] sched: Allocate JobId=1_4(2) NodeList=cn2 #CPUs=1 Partition=batch
[2026-01-01T12:00:10.500] _slurm_rpc_kill_job: REQUEST_KILL_JOB JobId=2 uid 1001
[2026-01-01T12:00:11.500] sched: _slurm_rpc_allocate_resources JobId=4 NodeList=cn1 usec=6
[2026-01-01T12:00:12.500] Time limit exhausted for JobId=4
[2026-01-01T12:00:13.500] sched: Allocate JobId=5 NodeList=cn1 #CPUs=1 Partition=batch"""
    name = "a JobState=X\nJobId=9 UserId=b"
    records = record(2, "FAILED", 0, 0, name=name, nodes="cn[1-2]")
    records += record(2, "PENDING", 0, 2, count=0) + record(3, "CANCELLED", 4, 4, nodes="(null)")
    queue = [Run(2, "RUNNING", ("cn2",), NOON + 9, name=name), Run(3, "CANCELLED", end=NOON + 4)]
    logged = logged_runs(logs.lines_of(log, "ctl", "slurmctld", NOON))
    runs = jobs.merged(logged, recorded_runs(records, NOON), queue)
    assert [(run.job, run.state, run.nodes, run.start, run.end, run.name) for run in runs] == [
        (2, "FAILED", ("cn1", "cn2"), NOON + 0.25, NOON + 0.5, name),
        (3, "CANCELLED", (), None, NOON + 4, "x"),
        (2, "RUNNING", ("cn2",), NOON + 9.5, None, name),
        (4, "TIMEOUT", ("cn1",), NOON + 11.5, NOON + 12.5, ""),
        (5, "UNKNOWN", ("cn1",), NOON + 13.5, NOON + 13.5, ""),
    ]


@pytest.mark.parametrize(("width", "kept"), [(1, 5000), (200, 100)])
def test_limits_keep_the_latest_and_say_so(width, kept):
    report = Report("dev", "docker", NOON, {})
    runs = [Run(job, "COMPLETED", ("cn1",) * width, job, job) for job in range(6000)]
    gathering._add_runs(report, [*runs, Run(6000, "PENDING")], cpus=8)
    chatty = [Line(n + 1, "ctl", "slurmctld", "") for n in range(30_000)]
    quiet = Line(1, "cn1", "slurmd", "")
    gathering._add_lines(report, [chatty, [quiet]])
    assert report.runs == runs[-kept:]
    assert report.lines == [quiet, *chatty[-19_999:]]
    assert report.omissions[0].startswith(f"{6001 - kept:,} of 6,001 runs of jobs are left out")
    assert report.omissions[1].startswith("10,001 of 30,001 log lines are left out")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("AccountingStoragePass=abc KillWait=5", "AccountingStoragePass=(hidden) KillWait=5"),
        ('storagepass = "a b"', "storagepass = (hidden)"),
        ("COMMAND=/bin/env API_KEY=abc run", "COMMAND=/bin/env API_KEY=(hidden) run"),
        ("https_proxy http://me:p@ss@proxy:80/", "https_proxy http://(hidden)@proxy:80/"),
        ("header eyJhbG.eyJle.c2ln-x sent", "header (hidden) sent"),
        ("login with s3(ret! failed", "login with (hidden) failed"),
        ("TrackWCKey=yes http://ctl:6820/a@b", "TrackWCKey=yes http://ctl:6820/a@b"),
    ],
)
def test_secrets_in_text(text, shown):
    assert Redactor({"registry": {"logins": {"ann": "s3(ret!"}}})(text) == shown


def test_secrets_in_settings():
    settings = {
        "registry": {"logins": {"ann": "opensesame"}},
        "slurm": {"conf": {"JobCompPass": 1234, "KillWait": 5}},
        "env": {"HF": "abc"},
        "plugins": [{"args": ["token=abc", "login=ann:opensesame", "fast"]}],
    }
    assert tomllib.loads(Redactor(settings).cluster_toml) == {
        "registry": {"logins": {"ann": "(hidden)"}},
        "slurm": {"conf": {"JobCompPass": "(hidden)", "KillWait": 5}},
        "env": {"HF": "(hidden)"},
        "plugins": [{"args": ["token=(hidden)", "login=ann:(hidden)", "fast"]}],
    }
