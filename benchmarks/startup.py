"""From the command's start to the first finished step, with images cached."""

import os
import subprocess
import sys
import time
from pathlib import Path

import slxc
from benchmarks.bare_image import bare_image
from benchmarks.report import report
from slxc.backends import NAMES, connect

ROUNDS = 7
LIBRARIES = {"docker": "docker SDK", "lxd": "pylxd"}


def timed(command: list[str], cluster: str) -> float:
    try:
        began = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - began
    finally:
        slxc.down(cluster)


def compare(backend: str) -> None:
    name = f"bench-{os.getpid()}"
    image = bare_image(connect(backend))
    options = ["--file", os.devnull, "--offline", "--backend", backend, "--name", name]
    bare = [sys.executable, "-m", f"benchmarks.bare_{backend}", image, name]
    commands = {
        f"bare {LIBRARIES[backend]} script": bare,
        "slxc up": [str(Path(sys.executable).with_name("slxc")), "up", *options],
    }
    seconds: dict[str, list[float]] = {label: [] for label in commands}
    for _ in range(1 + ROUNDS):
        for label, command in commands.items():
            seconds[label].append(timed(command, name))
    warm = {label: samples[1:] for label, samples in seconds.items()}
    title = f"Start of ctl and two nodes on {backend}, {ROUNDS} interleaved rounds"
    report(title, warm, {"slxc up": 2})


if __name__ == "__main__":
    for each in sys.argv[1:] or NAMES:
        compare(each)
