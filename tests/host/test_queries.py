"""scontrol's text, which is all that Slurm 22.05 has."""

import pytest

from slxc import Result
from slxc.slurm import queries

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


@pytest.mark.parametrize("comment", ["a b=c", "JobState=FAILED", "ends in a blank "])
def test_free_text_arrives_as_it_was_given(comment):
    def scontrol(command):
        if "--json" in command:
            return Result(command, "ctl", "root", 1, b"", b"unrecognized option '--json'")
        return Result(command, "ctl", "root", 0, JOB.format(comment).encode(), b"")

    (job,) = queries.jobs(scontrol)
    assert (job.name, job.comment, job.state) == ("my job=1", comment, "RUNNING")
