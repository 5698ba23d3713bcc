"""Slurm's commands on the host, and `slxc exec`, against the engine's own `docker exec`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import slxc
from benchmarks.report import report
from slxc.spec import parse_spec

ROUNDS = 40
# As a launcher polls, and so that one command's clean-up is not the next one's cost.
PAUSE = 0.15


def seconds_of(command: list[str], env: dict[str, str]) -> float:
    time.sleep(PAUSE)
    began = time.perf_counter()
    subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return time.perf_counter() - began


def compare(commands: dict[str, list[str]], target: float, env: dict[str, str]) -> None:
    seconds: dict[str, list[float]] = {label: [] for label in commands}
    for _ in range(ROUNDS):
        for label, command in commands.items():
            seconds[label].append(seconds_of(command, env))
    report(f"On Docker, {ROUNDS} interleaved rounds", seconds, {list(commands)[-1]: target})


def main() -> None:
    name, program = f"bench-{os.getpid()}", str(Path(sys.executable).with_name("slxc"))
    docker = ["docker", "exec", f"slxc.{name}.ctl"]
    with tempfile.TemporaryDirectory() as project:
        spec = parse_spec({"name": name, "host": True}, Path(project), origin="the benchmark")
        with slxc.up(spec) as cluster:
            env = os.environ | cluster.host_environment()
            for _ in range(2):  # the first starts the relay, and the second waits for it
                seconds_of(["squeue"], env)
            # By its path, since nodes with [host] would record the call.
            squeue = {"docker exec squeue": [*docker, "/usr/bin/squeue"], "squeue": ["squeue"]}
            compare(squeue, 0.6, env)
            true = {
                "docker exec true": [*docker, "true"],
                "slxc exec": [program, "exec", "--", "true"],
            }
            compare(true, 2, env)


if __name__ == "__main__":
    main()
