"""1,000 submissions under one rule, written in Lua and in Python."""

import os
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import slxc
from benchmarks.report import report
from slxc.render import example_plugin
from slxc.spec import parse_spec

SUBMIT = """
began=$(date +%s%N)
for _ in $(seq 1000); do sbatch --quiet --hold --wrap=true; done
echo $(($(date +%s%N) - began))
"""


def seconds_with(kind: str, suffix: str, folder: Path) -> float:
    (source, text), _ = example_plugin("rule", kind, suffix).own.items()
    (folder / source).write_text(text, encoding="utf-8")
    keys = {
        "name": f"bench-{os.getpid()}-submissions",
        "internet": False,
        "plugins": [{"source": source, "type": kind}],
    }
    with slxc.up(parse_spec(keys, folder, origin="the benchmark")) as cluster:
        return int(cluster.login.run(["sh", "-ec", SUBMIT], timeout=600).stdout) / 1e9


def main() -> None:
    rounds = int(sys.argv[1]) if sys.argv[1:] else 3
    for kind in ("job_submit", "cli_filter"):
        seconds = defaultdict(list)
        with tempfile.TemporaryDirectory() as folder:
            for language, suffix in [("Lua", ".lua"), ("Python", ".py")] * rounds:
                seconds[language].append(seconds_with(kind, suffix, Path(folder)))
        report(f"1,000 calls of sbatch with a {kind} plugin", seconds, {"Python": 1.2})


if __name__ == "__main__":
    main()
