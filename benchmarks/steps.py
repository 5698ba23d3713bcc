"""Container steps, interleaved with a plain `srun true` on a cluster whose plugstack is empty.

With --pyxis and --enroot, which name NVIDIA's builds, it adds a cluster that runs those.
"""

import argparse
import json
import os
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

import slxc
from benchmarks.report import report
from slxc.spec import parse_spec

SMALL, BIG, PULLED = "/srv/images/debian.sqsh", "/local/big.sqsh", "registry.test#debian"
BASELINE = "plain step, empty plugstack"
GPU = ["--gpus=1", "--export=ALL,NVIDIA_VISIBLE_DEVICES=all,NVIDIA_DRIVER_CAPABILITIES=all"]
UNNAMED = [f"--container-image={SMALL}"]
WARM = {
    "no container": ([], 1.1),
    "unnamed, small image": (UNNAMED, 1.8),
    "unnamed, 1 GB image": ([f"--container-image={BIG}"], 1.8),
    "reused, small image": (["--container-name=small"], 1.8),
    "reused, 1 GB image": (["--container-name=big"], 1.8),
    "attached": (["--container-name=running:exec"], 1.8),
    "unnamed, with a GPU": ([f"--container-image={SMALL}", *GPU], 1.8),
    "unnamed, registry image": ([f"--container-image={PULLED}"], 2.2),
}
MANY = ["--ntasks=64", "--overcommit"]
RENAMES = """perl -e 'mkdir "/many"; chdir "/many"; open(F, ">$_") for 1..100000;
    use POSIX; $began = (POSIX::times)[0]; rename($_, "$_.new") or die for 1..100000;
    print(((POSIX::times)[0] - $began) / 100)'"""
COLD = {
    "first use, small image": [f"--container-image={SMALL}"],
    "first use, 1 GB image": [f"--container-image={BIG}"],
    "first use, registry image": [f"--container-image={PULLED}"],
    "new named, small image": [f"--container-image={SMALL}", "--container-name=new"],
    "new named, 1 GB image": [f"--container-image={BIG}", "--container-name=new"],
}
PREPARE = f"""
unsquashfs -q -n -d /local/tree {SMALL}
head -c 4M /dev/urandom >/local/part
for n in $(seq 230); do cp /local/part /local/tree/opt/part$n; done
mksquashfs /local/tree {BIG} -quiet -no-progress -noI -noD -noF -no-duplicates
rm -r /local/tree
"""
FORGET = "enroot remove -f pyxis_new; rm -rf /local/enroot/cache/*/*; sync"

Seconds = dict[str, list[float]]


def start(clusters: ExitStack, label: str, **keys: Any) -> slxc.Cluster:
    nodes = [{"names": "cn1", "memory": "8G", "gpus": 1}]
    table = {"name": f"bench-{os.getpid()}-{label}", "internet": False, "nodes": nodes, **keys}
    cluster = clusters.enter_context(slxc.up(parse_spec(table, Path.cwd(), origin="the options")))
    cluster.controller.put(Path(__file__).with_name("timer.py"), "/tmp")
    return cluster


def prepare(cluster: slxc.Cluster) -> None:
    cluster.node("cn1").run(["sh", "-ec", PREPARE])
    for name, image in (("small", SMALL), ("big", BIG), ("running", SMALL)):
        cluster.srun(["true"], container_image=image, container_name=name)
    cluster.sbatch("srun --container-name=running sh -c 'echo; sleep 3600' >running")
    cluster.controller.run(["sh", "-c", "until [ -s running ]; do sleep 0.1; done"])


def time_steps(cluster: slxc.Cluster, cases: dict[str, list[str]], into: Seconds) -> None:
    commands = [["srun", *options, "true"] for options in cases.values()]
    done = cluster.controller.run(["python3", "/tmp/timer.py"], input=json.dumps(commands))
    for name, seconds in zip(cases, json.loads(done.stdout), strict=True):
        into[name].append(seconds)


def time_renames(cluster: slxc.Cluster) -> Seconds:
    seconds: Seconds = defaultdict(list)
    for case, overlay in [("a plain copy", "n"), ("an overlay", "y")] * 3:
        env = {"ENROOT_ROOTFS_OVERLAY": overlay}
        step = cluster.srun(["sh", "-c", RENAMES], container_image=SMALL, env=env, mem="2G")
        seconds[case].append(float(step.stdout))
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pyxis", help="NVIDIA's spank_pyxis.so or .deb")
    parser.add_argument("--enroot", help="NVIDIA's .deb files or installed tree")
    parser.add_argument("--rounds", type=int, default=15)
    choices = parser.parse_args()
    if bool(choices.pyxis) != bool(choices.enroot):
        parser.error("give both --pyxis and --enroot, or neither")

    with ExitStack() as clusters:
        empty = start(clusters, "empty", pyxis={"source": "none"})
        contenders = {"": start(clusters, "ours")}
        if choices.pyxis:
            sources = {"pyxis": {"source": choices.pyxis}, "enroot": {"source": choices.enroot}}
            contenders["NVIDIA: "] = start(clusters, "nvidia", **sources)
        for cluster in contenders.values():
            prepare(cluster)

        cold: Seconds = defaultdict(list)
        for _ in range(max(2, choices.rounds // 3)):
            time_steps(empty, {BASELINE: []}, cold)
            for name, options in COLD.items():
                for prefix, cluster in contenders.items():
                    cluster.node("cn1").run(["sh", "-c", FORGET])
                    time_steps(cluster, {prefix + name: options}, cold)

        warm: Seconds = defaultdict(list)
        for round in range(1 + choices.rounds):
            into: Seconds = warm if round else defaultdict(list)  # the first only warms up
            for name, (options, _) in WARM.items():
                time_steps(empty, {BASELINE: []}, into)
                for prefix, cluster in contenders.items():
                    time_steps(cluster, {prefix + name: options}, into)

        many: Seconds = defaultdict(list)
        for _ in range(max(2, choices.rounds // 3)):
            time_steps(empty, {"64 plain tasks": MANY}, many)
            for prefix, cluster in contenders.items():
                time_steps(cluster, {f"{prefix}in a container": [*MANY, *UNNAMED]}, many)
        renames = time_renames(contenders[""])

    report("64 tasks on one node", many, {"in a container": 1.5})
    report("Renaming 100,000 files in an unnamed container", renames, {})
    targets = {name: target for name, (_, target) in WARM.items()}
    report("Steps, once the image has been used on the node", warm, targets)
    baseline = median(cold[BASELINE])
    upstreams = {name: cold.get(f"NVIDIA: {name}") for name in COLD}
    targets = {name: median(times) / baseline for name, times in upstreams.items() if times}
    report("Steps that unpack; the target is NVIDIA's ratio", cold, targets)


if __name__ == "__main__":
    main()
