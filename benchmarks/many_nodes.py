"""Thousands of nodes that share containers: their start, idle cost, `status` and report.

usage: python -m benchmarks.many_nodes [COUNT[:IDLE_SECONDS]...]

A count of 200 is the baseline, with a container for each node.
"""

import os
import re
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import docker

import slxc
from benchmarks.scale import SLXC, timed

NAME = f"test-bench-{os.getpid()}"
BASELINE, TARGET, PER_CONTAINER = 200, 1000, 250
USUAL = ["200", "1000:600", "2000:60"]
MOST_MB, MOST_CORES = 4, 0.1
FILES = ("inactive_file", "active_file")


def usage() -> tuple[float, float]:
    """The packs' memory in MB, less cached files, and the CPU seconds of the whole cluster."""
    api, megabytes, seconds = docker.from_env().api, 0.0, 0.0
    for container in api.containers(filters={"label": f"slxc.cluster={NAME}"}):
        found = api.stats(container["Id"], stream=False, one_shot=True)
        seconds += found["cpu_stats"]["cpu_usage"]["total_usage"] / 1e9
        if ".pack-" in container["Names"][0]:
            memory = found["memory_stats"]
            files = (memory["stats"].get(f"total_{k}", memory["stats"][k]) for k in FILES)
            megabytes += (memory["usage"] - sum(files)) / 1e6
    return megabytes, seconds


def show(label: str, value: float, unit: str, most: float | None = None) -> None:
    verdict = "" if most is None else f"at most {most:.3g}: {'met' if value <= most else 'MISSED'}"
    print(f"  {label:40}{value:8.3g} {unit:7}{verdict}", flush=True)


def measure_idle(count: int, seconds: float) -> None:
    began, (_, before) = time.monotonic(), usage()
    time.sleep(seconds)
    megabytes, after = usage()
    cores, has_target = (after - before) / (time.monotonic() - began), count == TARGET
    show("memory of a node", megabytes / count, "MB", MOST_MB if has_target else None)
    show(f"CPU over {seconds:g} idle seconds", cores, "cores", MOST_CORES if has_target else None)
    log = slxc.attach(NAME).controller.log("slurmctld")
    show("lines that set nodes down", len(re.findall("(?i)setting DOWN|set to DOWN", log)), "", 0)


def measure(count: int, idle_seconds: float, baseline: float | None, folder: Path) -> float:
    """Gives the time of `up`."""
    size = 1 if count == BASELINE else PER_CONTAINER
    file = folder / "cluster.toml"
    file.write_text(f'[[nodes]]\nnames = "cn[1-{count}]"\nper_container = {size}\ngpus = 2\n')
    up = [SLXC, "up", "--file", str(file), "--offline", "--name", NAME]
    print(f"\n{count} nodes, {size} to a container, with a load of {os.getloadavg()[0]:.1f} before")
    try:
        show("slxc up", start := timed(*up), "s", baseline if count == TARGET else None)
        if size > 1:
            measure_idle(count, idle_seconds)
            step = [SLXC, "exec", "--name", NAME, "--", "srun", f"--nodelist=cn{count}", "true"]
            show("a step on the last node", timed(*step), "s")
            show("slxc up again", timed(*up), "s")
            show("slxc status", timed(SLXC, "status", "--name", NAME), "s")
            page = str(folder / "report.html")
            show("slxc report", timed(SLXC, "report", "--name", NAME, "--output", page), "s")
        show("slxc down", timed(SLXC, "down", "--name", NAME), "s")
    finally:
        slxc.down(NAME)
    return start


def main(cases: list[str]) -> None:
    slxc.up(slxc.load_spec(os.devnull, name=NAME)).down()  # which builds the software
    starts: dict[int, float] = {}
    with TemporaryDirectory() as folder:
        for count, _, idle in (each.partition(":") for each in cases):
            baseline = starts.get(BASELINE)
            starts[int(count)] = measure(int(count), float(idle or 60), baseline, Path(folder))


if __name__ == "__main__":
    main(sys.argv[1:] or USUAL)
