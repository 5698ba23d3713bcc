"""Saving and restoring a cluster, beside a fresh start. And 1 GB in homes, beside tar and zstd."""

import os
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import slxc
from benchmarks.report import report

ROUNDS = 5
NAME = f"bench-{os.getpid()}"
# A thousand files that compress to about three quarters.
_FILL = "head -c 750M /dev/urandom | base64 | split -b 1M"
_BARE = f"docker exec slxc.{NAME}.ctl tar -cC / home | zstd -q >bare.tar.zst"


def timed(command: list[str], folder: str, seconds: list[float]) -> int:
    """Gives the most memory that it had, in MB."""
    began = time.perf_counter()
    quiet = subprocess.DEVNULL
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, stdout=quiet).pid, 0)
    if status:
        sys.exit(f"{command} failed")
    seconds.append(time.perf_counter() - began)
    return usage.ru_maxrss // 1000


def main() -> None:
    os.environ["SLXC_CLUSTER"] = NAME
    command = [sys.executable, "-m", "slxc"]
    save = [*command, "snapshot", "save", "--yes", "-o", "a.slxc"]
    restore = [*command, "snapshot", "restore", "--yes", "a.slxc"]
    small: dict[str, list[float]] = defaultdict(list)
    large: dict[str, list[float]] = defaultdict(list)
    with TemporaryDirectory() as folder:
        try:
            for _ in range(ROUNDS):
                slxc.down()
                timed([*command, "up"], folder, small["a fresh slxc up"])
                timed(save, folder, small["save"])
                slxc.down()
                timed(restore, folder, small["restore"])
                timed(restore, folder, small["restore over a cluster"])
            size = Path(folder, "a.slxc").stat().st_size
            slxc.attach().login.run(["sh", "-c", _FILL], timeout=None)
            for _ in range(3):
                timed(["sh", "-c", _BARE], folder, large["tar | zstd"])
                to_save = timed(save, folder, large["save"])
            slxc.down()
            to_restore = timed(restore, folder, large["restore"])
        finally:
            slxc.down()
    report(
        f"Snapshots, {ROUNDS} rounds",
        small,
        {"save": 1, "restore": 1.5, "restore over a cluster": 1.5},
    )
    print(f"The file has {size / 1e6:.2f} MB. The target is 5.")
    report("With 1 GB in homes", large, {"save": 2, "restore": 2})
    print(f"Saving takes {to_save} MB of memory, and restoring {to_restore}. The target is 200.")


if __name__ == "__main__":
    main()
