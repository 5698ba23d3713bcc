"""From the command's start to the first finished step, with images cached."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import slxc
from benchmarks.report import report
from slxc.backends import connect
from slxc.backends.docker.images import reference
from slxc.cluster.images import ensure_node_image
from slxc.progress import Progress

ROUNDS = 7


def timed(command: list[str], cluster: str) -> float:
    with tempfile.TemporaryDirectory() as without_cluster_file:
        try:
            began = time.perf_counter()
            subprocess.run(command, cwd=without_cluster_file, check=True, capture_output=True)
            return time.perf_counter() - began
        finally:
            slxc.down(cluster)


def main() -> None:
    name, image = f"bench-{os.getpid()}", reference(ensure_node_image(connect(), Progress()))
    bare = str(Path(__file__).with_name("bare_docker.py"))
    commands = {
        "bare docker SDK script": [sys.executable, bare, image, name],
        "slxc up": [str(Path(sys.executable).with_name("slxc")), "up", "--offline", "--name", name],
    }
    seconds: dict[str, list[float]] = {label: [] for label in commands}
    for _ in range(1 + ROUNDS):
        for label, command in commands.items():
            seconds[label].append(timed(command, name))
    warm = {label: samples[1:] for label, samples in seconds.items()}
    report(f"Start of ctl and two nodes, {ROUNDS} interleaved rounds", warm, {"slxc up": 2})


if __name__ == "__main__":
    main()
