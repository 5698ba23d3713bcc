"""Building, saving and loading the default image, each time with an empty cache."""

import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import slxc
from benchmarks.report import report
from slxc.backends import connect
from slxc.imaging.in_engine import named_recipes

ROUNDS = 3
SLXC = str(Path(sys.executable).with_name("slxc"))
BARE = (
    *("mmdebstrap", "--variant=apt", '--aptopt=Acquire::Check-Valid-Until "false"'),
    *("--include=slurmctld,slurmd,slurm-client,munge,python3", "trixie", "bare.tar"),
)


def one_round(folder: Path, name: str) -> dict[str, float]:
    def timed(command: Sequence[str], cache: str = "built") -> float:
        env = {**os.environ, "SLXC_CACHE_DIR": str(folder / cache), "SLXC_CLUSTER": name}
        os.sync()  # the last case's writes are not this one's cost
        began = time.perf_counter()
        subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
        return time.perf_counter() - began

    def up(cache: str) -> float:
        try:
            return timed([SLXC, "up"], cache)
        finally:
            slxc.down(name)

    seconds = {"bare mmdebstrap": timed(BARE), "first build": timed([SLXC, "image", "build"])}
    (folder / "more.toml").write_text("packages = ['tree']", encoding="utf-8")
    seconds["one more package"] = timed([SLXC, "image", "build", "--file", "more.toml"])

    # With a package of its own, its image is one that no cluster uses, and can leave the engine.
    (folder / "more.toml").rename(folder / "cluster.toml")
    images = connect("docker").images
    image = slxc_image(folder)
    if image in images.names():
        images.remove(image)
    timed([SLXC, "image", "save", "saved.tar"])
    images.remove(image)
    engines_import = timed(["docker", "load", "--input", "saved.tar"])
    timed(["docker", "rmi", f"slxc-saved:{image}"])
    seconds["slxc image load and up"] = timed([SLXC, "image", "load", "saved.tar"], "loaded")
    seconds["slxc image load and up"] += up("loaded")
    seconds["docker load and a warm up"] = engines_import + up("loaded")
    images.remove(image)
    return seconds


def slxc_image(folder: Path) -> str:
    spec = slxc.load_spec(folder / "cluster.toml")
    return named_recipes(["node"], spec)[0].engine_name


def main() -> None:
    seconds: dict[str, list[float]] = defaultdict(list)
    for _ in range(int(sys.argv[1]) if sys.argv[1:] else ROUNDS):
        with TemporaryDirectory() as folder:
            for case, taken in one_round(Path(folder), f"bench-{os.getpid()}").items():
                seconds[case].append(taken)
    builds = {each: seconds[each] for each in list(seconds)[:3]}
    report("The default image", builds, {"first build": 1.5, "one more package": 0.4})
    loads = {each: seconds[each] for each in reversed(list(seconds)[3:])}
    report("From a saved file to a running cluster", loads, {"slxc image load and up": 2})


if __name__ == "__main__":
    main()
