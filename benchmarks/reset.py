"""What the fixture does between two tests, beside a new cluster. And what services cost a start."""

import os
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import slxc
from benchmarks.report import report
from slxc.services.shared_packages import SERVICE_PACKAGES
from slxc.spec import parse_spec
from slxc.testing.reset import Baseline

ROUNDS = 7
FRESH = "a fresh slxc.up, default cluster"
UNUSED = "with the services installed and off"
STARTS: dict[str, dict[str, Any]] = {
    UNUSED: {"packages": SERVICE_PACKAGES},
    "with accounting, slurmrestd and SSH on": {
        "services": {"accounting": True, "slurmrestd": True, "ssh": True}
    },
}


def tidy_test(cluster: slxc.Cluster) -> None:
    cluster.srun(["true"], nodes=2)


def untidy_test(cluster: slxc.Cluster) -> None:
    cluster.srun(["true"], nodes=2, container_image="/srv/images/debian.sqsh", container_name="c")
    cluster.sbatch("sleep 600", nodes=2).wait_until_running()
    cluster.controller.run(["sudo", "scontrol", "update", "node=cn1", "state=drain", "reason=test"])


def timed_start(keys: dict[str, Any], into: list[float]) -> slxc.Cluster:
    table = {"name": f"bench-{os.getpid()}", "internet": False, **keys}
    began = time.perf_counter()
    cluster = slxc.up(parse_spec(table, Path.cwd(), origin="the benchmark"))
    into.append(time.perf_counter() - began)
    return cluster


def main() -> None:
    tests = {"reset after a step": tidy_test, "reset of a job, a container, a drain": untidy_test}
    seconds: dict[str, list[float]] = defaultdict(list)
    for _ in range(1 + ROUNDS):
        with timed_start({}, seconds[FRESH]) as cluster:
            baseline = Baseline(cluster, is_shared=False)
            for name, test in tests.items():
                test(cluster)
                began = time.perf_counter()
                baseline.restore()
                seconds[name].append(time.perf_counter() - began)
        for name, keys in STARTS.items():
            timed_start(keys, seconds[name]).down()
    warm = {name: samples[1:] for name, samples in seconds.items()}
    # A start varies by a tenth from run to run.
    targets = {**dict.fromkeys(tests, 1 / 3), UNUSED: 1.1}
    report(f"Resets and services, {ROUNDS} interleaved rounds", warm, targets)


if __name__ == "__main__":
    main()
