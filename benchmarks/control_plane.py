"""What a login node, a backup controller and a node for the database add to a start."""

import os
import time
from pathlib import Path
from typing import Any

import slxc
from benchmarks.report import report
from slxc.spec import parse_spec

ROUNDS = 3
APART = "with login, ctl2 and db"
CLUSTERS: dict[str, dict[str, Any]] = {
    "with accounting": {"services": {"accounting": True}},
    APART: {
        "controller": {"backup": True},
        "services": {"login": True, "accounting": {"own_node": True}},
    },
}


def seconds_to_start(keys: dict[str, Any]) -> float:
    spec = parse_spec({"name": f"bench-{os.getpid()}", **keys}, Path(), origin="the benchmark")
    began = time.perf_counter()
    with slxc.up(spec):
        return time.perf_counter() - began


def main() -> None:
    seconds_to_start(CLUSTERS["with accounting"])  # which may build the image
    seconds: dict[str, list[float]] = {label: [] for label in CLUSTERS}
    for _ in range(ROUNDS):
        for label, keys in CLUSTERS.items():
            seconds[label].append(seconds_to_start(keys))
    report(f"Start on Docker, {ROUNDS} interleaved rounds", seconds, {APART: 2})


if __name__ == "__main__":
    main()
