"""What Slurm says of jobs, steps and nodes, the same on every release."""

import pytest

from slxc import JobInfo, NodeInfo, StepInfo

WORDS = ["a b", "it's", '"quoted"', "$HOME", "`id`", "back\\slash", "", "*", "--", "-n", "é\n"]


def test_running_job_its_steps_and_its_nodes(cluster, sh, name):
    script = f"srun -J work -n2 sh -c 'touch {name}; sleep 600'"
    options = {"job_name": "my job=1", "comment": "a b=c", "time": "1-0:5", "nodes": 2}
    job = cluster.sbatch(script, **options)
    sh(f"until [ -e {name} ]; do sleep 0.05; done")

    both = ("cn1", "cn2")
    assert job.info == JobInfo(
        *(job.id, "my job=1", "user1", "RUNNING", "", "batch", "", job.info.qos),
        *(both, 2, 1445, 0, None, None, "a b=c"),
    )
    steps = {step.id: step for step in job.steps}
    assert steps["0"] == StepInfo(job.id, "0", "work", "RUNNING", both, 2)
    assert steps["batch"].nodes == ("cn1",)

    sh("sudo scontrol update node=cn2 state=drain reason='fan is loud'")
    node = cluster.node("cn2").info
    assert node.gres.startswith("gpu:a100:2")
    assert node == NodeInfo(
        "cn2", "MIXED", {"DRAIN"}, "fan is loud", 4, 1, 2048, (), node.gres, ("batch",)
    )


def test_waiting_failed_and_killed_jobs(cluster):
    held = cluster.sbatch("true", hold=True).info
    assert (held.state, held.reason, held.nodes, held.time_limit) == (
        "PENDING",
        "JobHeldUser",
        (),
        None,
    )

    array = cluster.sbatch("[ $SLURM_ARRAY_TASK_ID = 0 ] && exit 3; kill -9 $$", array="0-1")
    array.wait(check=False)
    tasks = {each.array_task_id: each for each in cluster.jobs() if each.array_job_id == array.id}
    assert {index: task.exit_code for index, task in tasks.items()} == {0: 3, 1: 137}


def test_arguments_arrive_unchanged(cluster):
    show = ["printf", "%s\\0", *WORDS]
    assert cluster.srun(show).stdout.split("\0")[:-1] == WORDS
    with cluster.salloc(comment=WORDS[2], env={"WORD": WORDS[3]}) as job:
        assert job.srun(show).stdout.split("\0")[:-1] == WORDS
        assert job.srun(["printenv", "WORD"]).stdout == "$HOME\n"


@pytest.mark.parametrize("user", ["user1", "root"])
def test_sacct_says_which_line_turns_accounting_on(sh, user):
    answer = sh("sacct", user=user, check=False)
    assert not answer.ok
    assert "under [services] in cluster.toml: accounting = true" in answer.stderr
