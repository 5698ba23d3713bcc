"""scontrol's text, which is all that Slurm 22.05 has, and all that slxc reads of 23.02."""

import json

import pytest

from slxc import Result
from slxc.slurm import queries
from slxc.slurm.info import StepInfo

JOB = """JobId=7 JobName=my job=1
   UserId=user1(1001) GroupId=group1(2001) MCS_label=N/A
   Priority=1 Nice=0 Account=(null) QOS=(null)
   JobState=RUNNING Reason=None Dependency=(null)
   Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=0:0
   RunTime=00:00:01 TimeLimit=1-00:05:00 TimeMin=N/A
   Partition=batch AllocNode:Sid=ctl:1
   NodeList=cn[1-2]
   NumNodes=2 NumCPUs=2 NumTasks=2
   Comment={}\x20
"""
STEP = """StepId={} UserId=1001 StartTime=2023-02-28T10:00:00 TimeLimit=UNLIMITED
   State=RUNNING Partition=batch NodeList=cn1
   Nodes=1 CPUs=1 Tasks=1 Name=work Network=(null)
"""
# The fields that differ from later releases', as data_parser/v0.0.39 writes them.
JSON_OF_23_02 = {
    "meta": {
        "plugins": {"data_parser": "data_parser/v0.0.39"},
        "Slurm": {"version": {"major": 23, "micro": 7, "minor": 2}, "release": "23.02.7"},
    },
    "jobs": [{"job_state": "RUNNING", "exit_code": {"set": True, "infinite": False, "number": 0}}],
    "steps": [{"state": "RUNNING", "id": {"job_id": 7, "step_id": "0"}}],
}


def scontrol_of(release, **texts):
    def scontrol(command):
        if "--json" not in command:
            return Result(command, "ctl", "root", 0, texts[command[-1]].encode(), b"")
        if release == "22.05":
            return Result(command, "ctl", "root", 1, b"", b"unrecognized option '--json'")
        return Result(command, "ctl", "root", 0, json.dumps(JSON_OF_23_02).encode(), b"")

    return scontrol


@pytest.mark.parametrize("comment", ["a b=c", "JobState=FAILED", "ends in a blank "])
def test_free_text_arrives_as_it_was_given(comment):
    (job,) = queries.jobs(scontrol_of("22.05", jobs=JOB.format(comment)))
    assert (job.name, job.comment, job.state) == ("my job=1", comment, "RUNNING")


def test_json_of_23_02_is_passed_over():
    scontrol = scontrol_of("23.02", jobs=JOB.format(""), steps=STEP.format("7.0"))
    assert [(each.id, each.state) for each in queries.jobs(scontrol)] == [(7, "RUNNING")]
    assert queries.steps(scontrol) == [StepInfo(7, "0", "work", "RUNNING", ("cn1",), 1)]


def test_step_of_an_arrays_task_has_that_tasks_job_id():
    task = JOB.format("").replace("JobId=7", "JobId=8 ArrayJobId=7 ArrayTaskId=1")
    scontrol = scontrol_of("22.05", jobs=task, steps=STEP.format("7_1.batch"))
    assert [(each.job_id, each.id) for each in queries.steps(scontrol)] == [(8, "batch")]


@pytest.mark.parametrize(
    ("array", "pattern", "name"),
    [
        ("", "o-%J-%3J-%s", "o-7-007-batch"),
        ("ArrayJobId=5 ArrayTaskId=12", "%A-%a-%b", "5-12-2"),
        ("", "%a-%b", "4294967294-4"),
        ("", "%12j", "0000000007"),
    ],
)
def test_output_path_is_the_one_that_slurmstepd_opens(array, pattern, name):
    text = JOB.format("").replace("JobId=7", f"JobId=7 {array}")
    text += f"   WorkDir=/d\n   StdErr={pattern}\n   StdOut={pattern}\n"
    (job,) = queries.jobs(scontrol_of("22.05", jobs=text))
    assert job.output_path == f"/d/{name}"
