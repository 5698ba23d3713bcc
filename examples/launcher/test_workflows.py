"""More suites that know nothing of slxc: PSI/J, Parsl and Snakemake."""

import os
import subprocess
import sys
from datetime import timedelta

import parsl
import psij
import psij.executors.batch.slurm
from parsl.executors import HighThroughputExecutor
from parsl.providers import SlurmProvider


def test_psij_tells_success_from_failure():
    # It leaves each job's exit status in ~/.psij, so it needs a home that nodes share.
    config = psij.executors.batch.slurm.SlurmExecutorConfig(
        queue_polling_interval=1, initial_queue_polling_delay=1
    )
    executor = psij.JobExecutor.get_instance("slurm", config=config)
    jobs = [psij.Job(psij.JobSpec(executable=each)) for each in ("/bin/true", "/bin/false")]
    for job in jobs:
        executor.submit(job)
    states = [job.wait(timedelta(seconds=120)).state for job in jobs]
    assert states == [psij.JobState.COMPLETED, psij.JobState.FAILED]


def test_parsl_runs_an_app_on_a_worker_in_a_job(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{os.path.dirname(sys.executable)}")
    monkeypatch.setenv("PYTHONPATH", os.path.dirname(__file__))  # the worker imports this module
    pool = HighThroughputExecutor(
        provider=SlurmProvider(exclusive=False, mem_per_node=1),
        max_workers_per_node=1,
        address=os.environ.get("SLXC_HOST_ADDRESS"),
    )
    with parsl.load(parsl.Config([pool], run_dir=str(tmp_path), usage_tracking=0)):
        where = parsl.bash_app(lambda stdout: "hostname")
        where(stdout=str(tmp_path / "node")).result(timeout=180)
    assert (tmp_path / "node").read_text().startswith("cn")


def test_snakemake_runs_a_rule_as_a_job(tmp_path):
    (tmp_path / "Snakefile").write_text('rule:\n  output: "node"\n  shell: "hostname >{output}"\n')
    options = ["--executor=slurm", "--jobs=1", "--slurm-init-seconds-before-status-checks=5"]
    subprocess.run([sys.executable, "-m", "snakemake", *options], cwd=tmp_path, check=True)
    assert (tmp_path / "node").read_text().startswith("cn")
