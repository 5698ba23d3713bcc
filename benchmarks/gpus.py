"""What a simulated GPU costs a step, and how long nvidia-smi takes."""

import json
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from benchmarks.report import report
from benchmarks.steps import GPU, UNNAMED, Seconds, start, time_steps

ROUNDS = 25


def main() -> None:
    plain: Seconds = defaultdict(list)
    contained: Seconds = defaultdict(list)
    with ExitStack() as clusters:
        cluster = start(clusters, "gpus")
        cluster.srun(["true"], container_image=UNNAMED[0].partition("=")[2])
        (node := cluster.node("cn1")).put(Path(__file__).with_name("timer.py"), "/tmp")
        for _ in range(ROUNDS):
            time_steps(cluster, {"without a GPU": [], "with one": GPU}, plain)
            time_steps(cluster, {"without a GPU": UNNAMED, "with one": UNNAMED + GPU}, contained)
            timed = node.run(["python3", "/tmp/timer.py"], input='[["nvidia-smi", "-L"]]')
            plain["nvidia-smi -L alone"] += json.loads(timed.stdout)
    report("A plain step", plain, {"with one": 1.1, "nvidia-smi -L alone": 0.2})
    report("A step in an unnamed container", contained, {"with one": 1.1})


if __name__ == "__main__":
    main()
