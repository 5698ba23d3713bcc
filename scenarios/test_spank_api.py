"""The whole of SPANK from Python, through a plugin that evaluates what each test asks."""

from ast import literal_eval

import pytest

PLUGINS = [{"source": "plugins/flaky.py", "required": False}, {"source": "plugins/probe.py"}]
pytestmark = [
    pytest.mark.cluster(plugins=PLUGINS),
    pytest.mark.usefixtures("nodes_stay_in_service"),
]


@pytest.fixture
def outcomes(sh):
    """What the probe has evaluated, once all jobs are over."""
    sh("rm -f /shared/probe.*", user="root")
    script = (
        'while [ -n "$(squeue -h)" ]; do sleep 0.05; done; cat /shared/probe.*; rm /shared/probe.*'
    )
    return lambda: sorted(map(literal_eval, sh(script, user="root").stdout.splitlines()))


@pytest.fixture
def probe(cluster, outcomes):
    def run(callback, expression, command=("true",), **options):
        request = f"{callback}:{expression}"
        cluster.srun(command, probe=request, env={"PROBE": request}, check=False, **options)
        return outcomes()

    return run


@pytest.mark.parametrize(
    ("callback", "seen"),
    [
        ("init", [("local", 1001), ("remote", 0)]),
        ("init_post_opt", [("local", 1001), ("remote", 0)]),
        ("local_user_init", [("local", 1001)]),
        ("job_prolog", [("job_script", 0)]),
        ("user_init", [("remote", 1001)]),
        ("task_init_privileged", [("remote", 0)]),
        ("task_post_fork", [("remote", 0)]),
        ("task_init", [("remote", 1001)]),
        ("task_exit", [("remote", 0)]),
        ("exit", [("local", 1001), ("remote", 0)]),
        ("job_epilog", [("job_script", 0)]),
    ],
)
def test_each_callback_runs_where_and_as_whom_it_should(probe, callback, seen):
    assert probe(callback, "spank.context, os.geteuid()") == seen


def test_items_of_the_step(probe):
    items = """(spank.node_id, spank.node_count, spank.local_task_count, spank.total_task_count,
        spank.cpu_count, spank.cpus_per_task, spank.job_memory, spank.step_memory, spank.uid,
        spank.gid, spank.groups, spank.step_id, spank.argv[1:], spank.array_job_id,
        spank.job_cores, spank.step_cores, spank.global_id_of(1))"""
    options = {"nodes": 2, "ntasks": 4, "cpus_per_task": 2, "mem": "300M"}
    same = (2, 2, 4, 4, 2, 300, 300, 1001, 2001, [2001], 0, ["a b"], None, "0-3", "0-3")
    seen = probe("user_init", " ".join(items.split()), ["true", "a b"], **options)
    assert seen == [(0, *same, 1), (1, *same, 3)]


def test_items_of_each_task(probe):
    items = """(spank.global_task_id, spank.task_id, os.WEXITSTATUS(spank.task_exit_status),
        spank.global_id_of_pid(spank.task_pid), spank.local_id_of_pid(spank.task_pid),
        spank.local_id_of(spank.global_task_id))"""
    command = ["sh", "-c", "exit $((SLURM_PROCID + 10))"]
    seen = probe("task_exit", " ".join(items.split()), command, nodes=2, ntasks_per_node=2)
    assert seen == [(rank, rank % 2, rank + 10, rank, rank % 2, rank % 2) for rank in range(4)]


def test_items_of_an_array(cluster, outcomes):
    items = "spank.array_task_id, spank.array_job_id, spank.restart_count"
    job = cluster.sbatch("true", array="3-4", probe=f"user_init:{items}")
    assert outcomes() == [(3, job.id, 0), (4, job.id, 0)]


def test_version_and_what_it_supports(probe, sh):
    version = sh("srun --version").stdout.split()[1]
    asked = "spank.slurm_version_info, spank.supports('task_exit'), spank.supports('flying')"
    assert probe("user_init", asked) == [(tuple(map(int, version.split("."))), True, False)]


def test_task_runs_under_another_command_where_slurm_can(cluster, sh):
    wrap = "task_init:spank.prepend_task_argv(['/usr/bin/env', 'WRAPPED=a b'])"
    step = cluster.srun(["printenv", "WRAPPED"], probe=wrap, check=False)
    if " 22.05" in sh("srun --version").stdout:
        assert "prepend_task_argv needs Slurm 23.11" in step.stderr
    else:
        assert step.stdout == "a b\n"


@pytest.mark.parametrize("callback", ["local_user_init", "job_prolog", "task_post_fork"])
def test_options_can_be_asked_for(probe, callback):
    asked = "[spank.option('probe-flag'), spank.option('absent')]"
    assert probe(callback, asked, probe_flag=True) == [["", None]]


def test_job_control_environment_reaches_the_prolog(cluster, sh, name):
    site_script = f"/etc/slurm/prolog.d/{name}"
    record = f'#!/bin/sh\necho "$SPANK_A,$SPANK_B" >/shared/{name}'
    sh(f"install -D /dev/stdin {site_script}", "cn1", user="root", input=record)
    calls = """[spank.job_control_setenv('A', 'x y'), spank.job_control_setenv('B', 'gone'),
        spank.job_control_setenv('A', 'late', overwrite=False), spank.job_control_unsetenv('B'),
        spank.notice(str([spank.job_control_getenv(each) for each in 'AB']))]"""
    try:
        request = f"allocator.init_post_opt:{' '.join(calls.split())}"
        job = sh(f'sbatch -w cn1 --parsable --probe="{request}" --wrap true')
        sh(f"until [ -s /shared/{name} ]; do sleep 0.05; done", timeout=20)
    finally:
        sh(f"rm {site_script}", "cn1", user="root")
    assert "['x y', None]" in job.stderr
    assert sh(f"cat /shared/{name}").stdout == "x y,\n"


def test_plugins_run_in_the_order_given(cluster):
    request = "user_init:spank.setenv('ORDER', spank.getenv('ORDER') + ' probe')"
    assert cluster.srun(["printenv", "ORDER"], probe=request).stdout == "flaky probe\n"
    request = "user_init:spank.setenv('ORDER', 'probe', overwrite=False)"
    assert cluster.srun(["printenv", "ORDER"], probe=request).stdout == "flaky\n"


def test_each_level_of_logging(cluster):
    levels = "spank.info('I'), spank.verbose('V'), spank.debug('D1'), spank.debug('D2', 2)"
    said = cluster.srun(["true"], probe=f"local_user_init:{levels}", verbose=True).stderr
    assert "probe: I\n" in said
    assert "probe: V\n" in said
    assert "probe: D1\n" not in said
    said = cluster.controller.run(["srun", "-vvv", f"--probe=local_user_init:{levels}", "true"])
    assert "debug2: probe: D2\n" in said.stderr


def test_failure_of_an_optional_plugin_is_shown_and_passed_over(cluster):
    step = cluster.srun(["echo", "ran"], env={"FLAKY": "1"})
    assert step.stdout == "ran\n"
    assert "TimeoutError: the licence server is slow" in step.stderr


@pytest.mark.parametrize(
    "callback",
    [
        "local.init",
        "local_user_init",
        "job_prolog",
        "remote.init",
        "remote.init_post_opt",
        "user_init",
        "task_init_privileged",
        "task_post_fork",
        "task_init",
    ],
)
def test_exception_fails_the_step_with_its_traceback(cluster, callback):
    request = f"{callback}:1 / 0"
    step = cluster.srun(["echo", "ran"], probe=request, env={"PROBE": request}, check=False)
    assert not step.ok
    assert step.stdout == ""
    assert 'probe.py", line' in step.stderr
    assert step.stderr.count("ZeroDivisionError: division by zero") == 1


@pytest.mark.parametrize("callback", ["job_prolog", "task_post_fork"])
def test_exception_fails_a_batch_job_and_does_not_requeue_it(cluster, callback):
    job = cluster.sbatch("echo ran", probe=f"{callback}:1 / 0")
    assert "ZeroDivisionError" in job.wait(check=False).stdout
    assert job.state == "FAILED"


def test_exception_after_the_tasks_is_reported(cluster):
    assert "ZeroDivisionError" in cluster.srun(["true"], probe="task_exit:1 / 0").stderr
    cluster.mark_logs()
    cluster.srun(["true"], probe="job_epilog:[][0]", nodelist="cn1")
    cluster.node("cn1").recent_log("slurmd", until="IndexError: list index out of range")


def test_exception_in_slurmd_is_logged_and_it_runs_on(cluster, sh):
    cn2 = cluster.node("cn2")
    sh("touch /local/probe-slurmd", "cn2")
    cn2.stop_daemon("slurmd")
    cn2.start_daemon("slurmd")
    sh("rm /local/probe-slurmd", "cn2")
    assert "cannot get job_id here" in cn2.recent_log("slurmd", until='probe.py", line')
    assert cluster.srun(["hostname"], nodelist="cn2").stdout == "cn2\n"


def test_deliberate_refusal_in_the_epilog_drains_the_node(cluster, sh):
    cluster.srun(["true"], probe="job_epilog:refuse('the disk is failing')", nodelist="cn2")
    sh("until sinfo -hR | grep cn2; do sleep 0.05; done", timeout=20)
    sh("sudo scontrol update node=cn2 state=resume")
    assert "probe: the disk is failing" in cluster.node("cn2").recent_log("slurmd")


@pytest.mark.cluster(
    plugins=[{"source": "plugins/chatty.py"}], slurm={"conf": {"PrologFlags": "Contain"}}
)
@pytest.mark.slow
def test_print_in_an_extern_step_does_not_fail_the_job(cluster):
    assert {"task_init remote", "ran"} <= set(cluster.srun(["echo", "ran"]).stdout.splitlines())
