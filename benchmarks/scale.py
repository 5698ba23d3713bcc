"""Start, an `up` with nothing to change, idle memory and tear-down, as a cluster grows.

usage: python -m benchmarks.scale [COUNT...]
"""

import os
import subprocess
import sys
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from statistics import median

import docker

import slxc
from benchmarks.bare_image import bare_image
from benchmarks.report import report
from slxc.backends import connect

ROUNDS = {2: 3, 20: 3, 200: 1}
NAME = f"bench-{os.getpid()}"
SLXC = str(Path(sys.executable).with_name("slxc"))
MOST_MB = 25
Seconds = dict[str, list[float]]


def timed(*command: str) -> float:
    began = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return time.perf_counter() - began


def idle_megabytes(count: int) -> float:
    """The median of some nodes' cgroups, less the files that the kernel could drop."""
    api, used = docker.from_env().api, []
    for number in range(1, count + 1, max(1, count // 10)):
        memory = api.stats(f"slxc.{NAME}.cn{number}", stream=False, one_shot=True)["memory_stats"]
        files = memory["stats"]["inactive_file"] + memory["stats"]["active_file"]
        used.append((memory["usage"] - files) / 1e6)
    return float(median(used))


def available_megabytes() -> float:
    lines = Path("/proc/meminfo").read_text(encoding="ascii").splitlines()
    return (
        next(int(each.split()[1]) for each in lines if each.startswith("MemAvailable")) * 1.024e-3
    )


def measure(count: int, image: str) -> Seconds:
    found: Seconds = defaultdict(list)
    bare = [sys.executable, "-m", "benchmarks.bare_docker"]
    up = [SLXC, "up", "--file", os.devnull, "--offline", "--name", NAME, "--nodes", str(count)]
    for _ in range(ROUNDS.get(count, 1)):
        try:
            found["bare start"].append(timed(*bare, image, NAME, str(count)))
            found["bare tear-down"].append(timed(*bare, "--remove", NAME))
            before = available_megabytes()
            found["slxc up"].append(timed(*up))
            found["slxc up again"].append(timed(*up))
            found["host"].append((before - available_megabytes()) / (count + 1))
            found["cgroup"].append(idle_megabytes(count))
            found["slxc down"].append(timed(SLXC, "down", "--name", NAME))
        finally:
            slxc.down(NAME)
    return found


def show(count: int, found: Seconds) -> None:
    def compare(*labels: str, target: float | None) -> None:
        seconds = {label: found[label] for label in labels}
        report(f"{count} nodes", seconds, {labels[1]: target} if target else {})

    compare("bare start", "slxc up", target=1.5 if count == 200 else None)
    compare("bare tear-down", "slxc down", target=1.5 if count == 200 else None)
    compare("slxc up", "slxc up again", target=0.2 if count == 20 else None)
    own, host = median(found["cgroup"]), median(found["host"])
    verdict = "met" if own <= MOST_MB else "MISSED"
    print(f"An idle node holds {own:.1f} MB (at most {MOST_MB}: {verdict}).", end=" ")
    print(f"With ctl and the engine's share, the host has {host:.0f} MB less for each.", flush=True)


def main(counts: list[int]) -> None:
    image = bare_image(connect("docker"))
    slxc.up(slxc.load_spec(os.devnull, name=NAME)).down()  # which builds the software
    found = {}
    for count in counts:
        found[count] = measure(count, image)
        show(count, found[count])
    print("\nCost of each node, in ms: of all with ctl, and of those added since the last size")
    for label in ("bare start", "slxc up", "bare tear-down", "slxc down"):
        times = {count: 1000 * median(found[count][label]) for count in counts}
        whole = [f"{times[count] / (count + 1):.0f} at {count}" for count in counts]
        added = [f"{(times[b] - times[a]) / (b - a):.0f} up to {b}" for a, b in pairwise(counts)]
        print(f"{label:16}{', '.join(whole)}; {', '.join(added)}")


if __name__ == "__main__":
    main([int(each) for each in sys.argv[1:]] or list(ROUNDS))
