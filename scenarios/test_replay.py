"""A site's past jobs, replayed."""

import json
import random
import re
import subprocess
import sys

import pytest

import slxc


@pytest.fixture
def command(tmp_path):
    def run(*words):
        program = [sys.executable, "-m", "slxc", *map(str, words)]
        done = subprocess.run(program, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_jobs_run_as_their_users_with_their_sizes_and_times(cluster, command, tmp_path):
    (tmp_path / "jobs.txt").write_text(
        """\
User|Account|Partition|AllocTRES|Submit|Start|Elapsed|Timelimit
user3|a b;$(x)|batch|cpu=6,gres/gpu=2,node=2|2026-03-01T10:02:00|2026-03-01T11:00:00|03:00|2:30:00
alice|physics|long|cpu=1,mem=100M,node=1|2026-03-01T10:00:00|2026-03-01T10:00:00|00:00:30|00:00:45
user1|physics|batch||2026-03-01T10:00:30|None|00:00:00|01:00:00
user1|physics|batch|cpu=640,node=10|2026-03-01T10:01:00|2026-03-01T10:01:00|00:00:30|01:00:00
"""
    )
    before = {each.id for each in cluster.jobs()}
    said = command("replay", "jobs.txt", "--speed", 60, "--name", cluster.name)
    assert "1 from line 4 on: the job never started" in said
    assert "1 from line 3 on: the cluster lacks the user" in said
    if "24.11" in cluster.login.run(["sinfo", "--version"]).stdout:
        assert re.search("1 from line 5 on: Slurm refused it: .* try --size", said)
        assert "Replayed 2 of 4 rows" in said
    else:  # 22.05 and 26.05 queue a job that can never run
        assert "though the cluster is idle:\n  1: PartitionConfig\nReplayed 3 of 4 rows" in said

    ran = [each for each in cluster.jobs() if each.id not in before and each.state == "COMPLETED"]
    first, second = sorted(ran, key=lambda each: each.id)
    assert (first.account, first.cpus, first.time_limit) == ("physics", 1, 1)
    assert (second.user, second.account) == ("user3", "a b;$(x)")
    assert (len(second.nodes), second.cpus, second.gpus, second.time_limit) == (2, 6, 2, 3)
    ran_for = ["squeue", "--noheader", "--states=all", f"--jobs={second.id}", "--format=%M"]
    assert "0:03\n" <= cluster.login.run(ran_for).stdout < "1:00\n"


@pytest.mark.slow
@pytest.mark.cluster(services={"accounting": True})
def test_database_keeps_the_accounts_that_it_knows(cluster, command, tmp_path):
    rows = ["User|Account|QOS|Submit|Elapsed|NCPUS", "user1|users|normal|1|0|1", "user2|x|y|1|0|1"]
    (tmp_path / "jobs.txt").write_text("\n".join(rows))
    said = command("replay", "jobs.txt", "--name", cluster.name)
    assert "1 from line 3 on: the user lacks the account" in said
    assert "Replayed 2 of 2 rows" in said


@pytest.mark.slow
@pytest.mark.endurance
def test_comparison_shows_that_backfill_helps_small_jobs(command, tmp_path, name):
    def row(submitted, ran, cpus, limit):
        return f"1 {submitted} -1 {ran} {cpus} -1 -1 {cpus} {limit} -1 1 1 1 -1 -1 -1 -1 -1\n"

    seeded = random.Random(21)
    small = [row(seeded.randint(120, 300), seeded.randint(10, 40), 1, 60) for _ in range(12)]
    long, wide = row(0, 1200, 6, 36000), row(60, 60, 8, 36000)
    (tmp_path / "trace.swf").write_text("".join(["; Two large jobs first\n", long, wide, *small]))

    waits = {}
    for scheduler in ("backfill", "builtin"):
        conf = {"SchedulerType": f"sched/{scheduler}"}
        spec = slxc.ClusterSpec(name=f"test-{name}", internet=False, slurm={"conf": conf})
        with slxc.up(spec):
            command("replay", "trace.swf", "--speed", 60, "--name", spec.name)
            command("report", "-o", f"{scheduler}.html", "--name", spec.name)
        data = re.search('id="data">(.*?)</script>', (tmp_path / f"{scheduler}.html").read_text())
        waits[scheduler] = json.loads(data[1])["workload"]["waits"]["Size"]["1 CPU"]

    assert waits["backfill"]["jobs"] == waits["builtin"]["jobs"] == 12
    assert waits["backfill"]["median"] < waits["builtin"]["median"] / 2
    command("report", "--compare", "backfill.html", "builtin.html")
    cells = (rf"12<td>{waits[each]['median']:.1f} s<td>" for each in waits)
    small_jobs = re.search("(?s)>1 CPU<.*?</tr>", (tmp_path / "comparison.html").read_text())[0]
    assert re.search(".*".join(cells), small_jobs, re.DOTALL)
