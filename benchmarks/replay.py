"""The memory and time that reading 100,000 rows of sacct takes."""

import resource
import tempfile
import time
from pathlib import Path

from slxc.replay import read_trace

ROWS, TARGET_MB = 100_000, 200


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "jobs.txt")).open("w", encoding="utf-8") as file:
            file.write("Submit|Elapsed|Timelimit|AllocTRES|User|Account|Partition\n")
            for n in range(ROWS):
                size = f"cpu={1 + n % 999},mem={n}M,node=2"
                file.write(
                    f"{1_700_000_000 + n}|01:00:00|1-00:00:00|{size}|u{n % 900}|a{n % 90}|p\n"
                )
        began = time.perf_counter()
        jobs = read_trace(path).jobs
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    verdict = "met" if peak < TARGET_MB else "MISSED"
    print(
        f"\n{len(jobs):,} rows take {time.perf_counter() - began:.1f} s, and the process {peak} MB"
    )
    print(f"The target is {TARGET_MB} MB: {verdict}")


if __name__ == "__main__":
    main()
