"""Other Python plugins, beside pyxis."""

import pytest

pytestmark = pytest.mark.cluster(
    plugins=[
        {"source": "plugins/greet.py", "args": ["Hello"]},
        {"source": "plugins/shy.py"},
        {"source": "plugins/eager.py"},
    ]
)


def test_both_offer_their_options(cluster):
    help_text = cluster.controller.run(["srun", "--help"]).stdout
    assert "--greet=NAME" in help_text
    assert "--container-image" in help_text


def test_both_act_on_one_step(cluster, image):
    with cluster.salloc(nodes=2) as job:
        script = ["sh", "-c", "echo $GREETING in $(ls /opt/packages)"]
        result = job.srun(script, greet="Ada", container_image=image)
    assert result.stdout == f"Hello Ada, from job {job.id} in hello.deb\n" * 2


def test_plugin_on_demand_acts_only_with_its_option_or_variable(cluster, sh):
    def shy(**options):
        return cluster.srun(["sh", "-c", "echo $SHY"], **options).stdout.strip()

    assert "--shy=WORD" in sh("sbatch --help").stdout
    assert [shy(), shy(shy=True), shy(shy="a b"), shy(env={"SHY_1": ""})] == [
        "",
        "''",
        "'a b'",
        "None",
    ]
    assert cluster.sbatch("srun printenv SHY", shy="batch").wait().stdout == "'batch'\n"


def test_callbacks_that_waited_for_a_preload_have_their_usual_ids(cluster, image):
    step = cluster.srun(["printenv", "EAGER"], eager="word", container_image=image)
    assert step.stdout == "word (0, 0) True True\n"


def test_srun_starts_python_only_for_options_that_need_a_check(sh):
    def is_checked(options):
        return "eager: checked" in sh(f"srun {options} /bin/true").stderr

    assert not is_checked("--eager=a --eager-too --export=ALL,A=1")
    for options in ("--eager=A", "--eager=a --eager=b", "--eager-too", "--eager=a --export=NONE"):
        assert is_checked(options), options
    refused = sh("srun --eager-too --eager=1 true", check=False).stderr
    assert "srun: error: eager: not a number" in refused


def test_bad_option_stops_srun(cluster):
    assert "greet: R2D2 is not a name" in cluster.srun(["true"], greet="R2D2", check=False).stderr


def test_exception_fails_the_job_with_its_traceback_and_spares_the_node(cluster):
    result = cluster.sbatch("echo ran", greet="Nobody").wait(check=False)
    assert not result.ok
    assert "ran\n" not in result.stdout
    assert 'raise LookupError("a bug in the plugin")' in result.stdout
    assert cluster.controller.run(["sinfo", "-hR"]).stdout == ""


def test_jobs_environment_does_not_steer_the_interpreter(cluster, image, name):
    cluster.controller.run(["sh", "-c", f"mkdir {name}; echo 'raise SystemExit' >{name}/ctypes.py"])
    env = {"PYTHONPATH": f"/home/user1/{name}", "PYTHONHOME": "/nowhere"}
    assert (
        cluster.srun(["printenv", "PYTHONHOME"], env=env, container_image=image).stdout
        == "/nowhere\n"
    )


@pytest.mark.differs("pyxis")
def test_only_needed_job_scripts_are_exported(cluster):
    symbols = cluster.controller.host.check_output("nm -D /usr/local/lib/slurm/*.so")
    assert symbols.count("slurm_spank_task_init\n") == 4
    assert "slurm_spank_job_" not in symbols
