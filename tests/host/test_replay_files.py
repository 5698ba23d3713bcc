"""From a file of past jobs to calls of sbatch."""

from pathlib import Path

import pytest

from slxc import SlxcError
from slxc.replay import read_trace, sacct
from slxc.replay.fitting import Fitting

ROW = {
    "Submit": "2026-03-01T10:00:00",
    "Elapsed": "1-02:03:04",
    "Timelimit": "2-00:00:00",
    "AllocTRES": "billing=9,cpu=64,gres/gpu=8,gres/gpu:a100=8,mem=0.50T,node=2",
    "User": "user2",
    "Account": "physics",
}
SAME = {"ran": 93784, "limit": 172800, "cpus": 64, "nodes": 2, "memory": 512 << 10}


@pytest.fixture
def read(tmp_path):
    def read(*rows, text=None, **options):
        lines = ["|".join(rows[0]), *("|".join(each.values()) for each in rows)] if rows else []
        (tmp_path / "jobs").write_text(text or "\n".join(lines), **options)
        return read_trace(tmp_path / "jobs")

    return read


def without(*names):
    return {name: value for name, value in ROW.items() if name not in names}


@pytest.mark.parametrize(
    "row",
    [
        ROW,
        dict(reversed(ROW.items())),
        {name.upper(): f" {value} " for name, value in ROW.items()} | {"": ""},
        without("Elapsed", "Timelimit") | {"ElapsedRaw": "93784", "TimelimitRaw": "2880"},
        without("Elapsed") | {"Start": "1772400000", "End": "1772493784", "Timelimit": "2-0"},
        without("AllocTRES") | {"NCPUS": "64", "NNodes": "2", "ReqMem": "8Gc"},
        without("AllocTRES") | {"ReqCPUS": "64", "AllocCPUS": "0", "NNodes": "2", "ReqMem": "512G"},
    ],
)
def test_columns_in_any_order_and_form_give_the_same_job(read, row):
    (job,) = read(row, encoding="utf-8-sig", newline="\r\n").jobs
    assert {name: getattr(job, name) for name in SAME} == SAME
    assert job.submitted == 1772359200


def test_rows_that_cannot_be_used_are_counted_with_their_reason(read):
    rows = [
        ROW | {"JobID": "7", "JobName": "a", **more}
        for more in (
            {"Submit": "2026-03-01T11:00:00"},
            {"JobID": "7.batch"},
            {"JobName": "a|b"},
            {"Submit": "Ystday 10:00"},
            {"Elapsed": "INVALID"},
            {"JobID": "8.0"},
            {"AllocTRES": "cpu=many"},
            {},
        )
    ]
    trace = read(*rows)
    assert [each.line for each in trace.jobs] == [9, 2]
    reasons = ["2 from line 3 on: it is a step", "4 on: it has not", "5 on: a time", "6 on: a dur"]
    lines = trace.left_out.lines()
    assert all(
        reason in line for reason, line in zip([*reasons, "8 on: a size"], lines, strict=True)
    )


def test_standard_workload_format(read):
    rest = "1 7 3 -1 -1 -1 -1 -1"
    rows = f" 1 5 0 60.5 -1 -1 -1 16 90 2048 {rest}\n2 6 0 -1 4 -1 -1 4 9 -1 {rest}"
    trace = read(text=f"; A | comment\n\n{rows}")
    assert trace.jobs[0][1:] == (5, 60.5, 90, 16, 0, 32, 0, "user7", "group3", "", "")
    assert "1 from line 4 on: the job never started" in trace.left_out.lines()[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "is neither the output of sacct"),
        ("JobID  JobName\n------ -------", "is neither the output of sacct"),
        ("7|2026-03-01T10:00:00", "names no column Submit or Elapsed or AllocTRES"),
        ("Submit|Elapsed|NCPUS\n1|00:01|0", "has no job that can be replayed\n.*has no size"),
    ],
)
def test_file_that_cannot_be_replayed(read, text, message):
    with pytest.raises(SlxcError, match=message):
        read(text=text)


def test_job_is_scaled_in_time_and_size(read):
    (job,) = read(ROW | {"Partition": "gone,gpu", "QOS": "high"}).jobs
    users = ["user1", "user2", "user3"]
    known = {("user2", "physics"): ["high"]}
    user, options = Fitting(7200, 0.1, users, ["gpu"], known).call_for(job)
    assert (user, " ".join(options[2:])) == (
        "user2",
        "--nodes=1 --ntasks=32 --mem=262144 --gpus-per-node=4 --time=1 --account=physics "
        "--qos=high --partition=gpu --wrap=sleep 13.026",
    )
    fitting = Fitting(1, 1, users, [], {})
    assert not any("--account" in word for word in fitting.call_for(job)[1])
    assert "the user lacks the account" in fitting.changes.lines()[0]
    calls = [fitting.call_for(job._replace(user=each)) for each in ("a", "b", "a")]
    assert [user for user, _ in calls] == ["user1", "user2", "user1"]
    assert not any("--account" in word for _, options in calls for word in options)


def test_copy_from_a_terminal_without_allocations(read):
    text = """$ sacct -P
        sacct: warning: something
        User|State|Submit|Elapsed|Timelimit|NCPUS
        ann|COMPLETED|1|00:09|UNLIMITED|4
        |COMPLETED|1|00:09||4
        ann|CANCELLED by 0|2|00:00|10|4"""
    trace = read(text=text)
    assert [(each.ran, each.limit) for each in trace.jobs] == [(9, 0)]
    assert trace.left_out.counts.total() == 2
    with pytest.raises(SlxcError, match="UTF-16"):
        read(text=text, encoding="utf-16")


def test_manual_gives_the_command_that_errors_give():
    assert sacct.COMMAND in (Path(__file__).parents[2] / "docs/replay.md").read_text()


@pytest.mark.parametrize("option", ["--speed=0", "--speed=nan", "--size=-1"])
def test_factor_must_be_positive(slxc, option):
    assert "Give a factor" in slxc.error("replay", "jobs", option)
