"""From saving a file to the end of a step that shows the change."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import slxc
from benchmarks.report import report
from slxc.backends import connect
from slxc.cache import cached_path
from slxc.cluster.lifecycle import bring_up
from slxc.progress import Progress
from slxc.spec import parse_spec

PLUGINS = Path(__file__).parents[1] / "scenarios/plugins"
SLXC = str(Path(sys.executable).with_name("slxc"))
NAME = f"bench-{os.getpid()}-edits"
STAMP = ["srun", "--nodes=2", "--stamp=x", "printenv", "STAMP"]
COMPILE = "cc -shared -fPIC -g -Og -Wall -o /tmp/stamp.so /opt/slxc/plugins/stamp/stamp.c"


class Stopwatch(Progress):
    def __init__(self) -> None:
        self.steps: dict[str, float] = {}

    def step(self, text: str) -> None:
        self.steps[text] = time.perf_counter()

    def seconds_of(self, start: str) -> float:
        began = next(when for text, when in self.steps.items() if text.startswith(start))
        return min(when for when in self.steps.values() if when > began) - began


def start(folder: Path, progress: Progress, **keys: Any) -> slxc.Cluster:
    spec = parse_spec({"name": NAME, "internet": False, **keys}, folder, origin="the benchmark")
    return bring_up(connect("docker"), spec, progress, keep=False)


def time_edit(file: Path, text: str, shown: str, step: Callable[[], str]) -> float:
    time.sleep(1.1)  # nobody saves twice a second, and runit holds back a daemon that young
    began = time.perf_counter()
    if text != file.read_text(encoding="utf-8"):
        file.write_text(text, encoding="utf-8")
    if shown not in (output := step()):
        sys.exit(f"the step does not show {shown}:\n{output}")
    return time.perf_counter() - began


def command(*words: str) -> str:
    return subprocess.run([SLXC, *words], capture_output=True, text=True, check=True).stdout


@contextmanager
def watching(step: list[str]) -> Iterator[Callable[[], str]]:
    """Gives a function that waits for the end of the next round."""
    watch = [SLXC, "watch", "--", *step]
    with subprocess.Popen(
        watch, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as run:

        def next_round() -> str:
            assert run.stdout
            said = ""
            while "Waiting for a save" not in said:
                said += run.stdout.readline() or sys.exit(said)
            return said

        try:
            next_round()
            yield next_round
        finally:
            run.terminate()


def plugins(folder: Path, rounds: int) -> None:
    python, c = (Path(shutil.copy(PLUGINS / name, folder)) for name in ("greet.py", "stamp.c"))
    python_text, c_text = python.read_text(encoding="utf-8"), c.read_text(encoding="utf-8")
    listed = [{"source": python, "args": ["Hi"]}, {"source": c}]
    with start(folder, Progress(), plugins=listed) as cluster:
        cluster.controller.put(Path(__file__).with_name("timer.py"), "/tmp")

        def greet() -> str:
            return cluster.srun(["printenv", "GREETING"], nodes=2, greet="Ada").stdout

        def words() -> Iterator[str]:  # new ones, so that no build is in the cache
            return (f"w{time.time_ns()}" for _ in range(rounds))

        in_python: dict[str, list[float]] = defaultdict(list)
        for word in words():
            unedited = python.read_text(encoding="utf-8")
            in_python["the step, unedited"].append(time_edit(python, unedited, "Hi", greet))
            edited = python_text.replace("from job", word)
            in_python["save, and the step"].append(time_edit(python, edited, word, greet))
        cluster.reload()

        in_c: dict[str, list[float]] = defaultdict(list)
        for word in words():
            timer = cluster.controller.run(
                ["python3", "/tmp/timer.py"], input=json.dumps([COMPILE.split()])
            )
            in_c["the compile alone"] += json.loads(timer.stdout)
            in_c["save, slxc reload, slxc exec"].append(
                time_edit(
                    c,
                    c_text.replace("first", word),
                    word,
                    lambda: command("reload") + command("exec", "--", *STAMP),
                )
            )
        with watching(STAMP) as next_round:
            for word in words():
                edited = c_text.replace("first", word)
                in_c["save, under slxc watch"].append(time_edit(c, edited, word, next_round))
                in_c["the step, unedited"].append(
                    time_edit(c, edited, word, lambda: cluster.login.run(STAMP).stdout)
                )

    report("A plugin in Python", in_python, {"save, and the step": 2})
    compile, step = (median(in_c[each]) for each in ("the compile alone", "the step, unedited"))
    targets = {
        "save, slxc reload, slxc exec": 1 + 2 / compile,
        "save, under slxc watch": 1 + 2 * step / compile,
    }
    report("One C file; the targets are the compile, and 2 s or two steps", in_c, targets)


def slurm(folder: Path, rounds: int) -> None:
    with start(folder, Progress()) as cluster:
        unpack = "dpkg-source --extract /usr/src/slurm-package/*.dsc /tmp/slurm"
        cluster.controller.run(["sh", "-c", unpack])
        cluster.controller.get("/tmp/slurm", folder)
    slurmd = folder / "slurm/src/slurmd/slurmd/slurmd.c"
    text, stopwatch = slurmd.read_text(encoding="utf-8"), Stopwatch()
    saved_before = set(cached_path("").glob("slurm-build-*"))
    # A variable of no meaning keeps it from starting with a saved build.
    source = {"source": "slurm", "configure": [f"BENCHMARK={time.time_ns()}"]}
    try:
        with start(folder, stopwatch, slurm=source):

            def step() -> str:
                log = ["sudo", "grep", "-h", "edit-", "/var/log/slurm/slurmd.log"]
                return command("reload") + command("exec", "--", "srun", "--nodes=2", *log)

            edits = [
                time_edit(slurmd, text.replace("version %s started", f"%s {word}"), word, step)
                for word in (f"edit-{number}" for number in range(rounds))
            ]
    finally:
        for saved in set(cached_path("").glob("slurm-build-*")) - saved_before:
            saved.unlink()
    full = [stopwatch.seconds_of("Building Slurm from nothing")]
    seconds = {"the full build, once": full, "save, slxc reload, slxc exec": edits}
    report("One file of slurmd", seconds, {"save, slxc reload, slxc exec": 0.1})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["plugins", "slurm"])
    parser.add_argument("--rounds", type=int, default=7)
    choices = parser.parse_args()
    os.environ["SLXC_CLUSTER"] = NAME
    for benchmark in (plugins, slurm):
        if choices.only in (None, benchmark.__name__):
            with tempfile.TemporaryDirectory() as folder:
                benchmark(Path(folder), choices.rounds)


if __name__ == "__main__":
    main()
