"""A launcher's own suite. It knows nothing of slxc, and runs wherever Slurm's commands do."""

import socket
import sys
from operator import add, truediv
from pathlib import Path

import pytest
import submitit
from dask.distributed import Client
from dask_jobqueue import SLURMCluster


@pytest.fixture
def logs(request):
    """In the working directory, which jobs can see."""
    return Path("logs", request.node.name).absolute()


def test_submitit_returns_results_and_failures(logs):
    executor = submitit.SlurmExecutor(logs)
    executor.update_parameters(time=5)
    passing, failing = executor.submit(add, 2, 3), executor.submit(truediv, 1, 0)
    assert passing.result() == 5
    assert "ZeroDivisionError" in str(failing.exception())


def test_dask_computes_on_a_worker_in_a_job(logs):
    options = {"cores": 1, "memory": "500MB", "log_directory": str(logs), "python": sys.executable}
    with SLURMCluster(**options) as pool:
        pool.scale(1)
        with Client(pool) as client:
            client.wait_for_workers(1, timeout=90)
            assert client.submit(socket.gethostname).result().startswith("cn")
