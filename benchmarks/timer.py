"""Runs on ctl: times each command of a JSON list, so that no engine call is in the figure."""

import json
import subprocess
import sys
import time


def seconds_of(command: list[str]) -> float:
    time.sleep(0.15)  # the last job's clean-up is not this one's cost
    began = time.perf_counter()
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{command}: {done.stderr}")
    return time.perf_counter() - began


if __name__ == "__main__":
    print(json.dumps([seconds_of(command) for command in json.load(sys.stdin)]))
