"""Checks that need no node."""

import shutil
from collections.abc import Iterator

from slxc import cache
from slxc.backends import HostFacts
from slxc.doctor.finding import Finding
from slxc.errors import DISK_FULL_CURE, SlxcError
from slxc.gpus import hardware_of
from slxc.imaging import Recipe
from slxc.imaging.host import SPACE_NEEDED, obstacle
from slxc.imaging.layers import BaseImage
from slxc.spec import ClusterSpec
from slxc.spec.hostlist import fold
from slxc.spec.releases import release_named

# Its BPF program does not load if the kernel's log of it passes 8 KiB (SchedMD's bug 17210). That
# takes 23 GPUs on Linux 6.12, and more on others. The margin is for kernels that were not tried.
_MOST_GPUS_OF_22_05 = 16
_UNENFORCED = {
    "memory": (
        "Memory limits are not enforced: the engine's host has no memory cgroup.",
        "Boot it with `cgroup_enable=memory`.",
    ),
    "swap": (
        "A job may exceed its memory by swapping: the engine's host does not count swap.",
        "Boot it with `swapaccount=1`, or turn its swap off.",
    ),
    "cores": (
        "Jobs are not confined to their cores: the engine's host has no cpuset cgroup.",
        "Boot it with `cgroup_enable=cpuset`. If it is a container, delegate cpuset to it.",
    ),
}


def check_limits(facts: HostFacts) -> Iterator[Finding]:
    missing = [limit for limit, works in facts.limits.items() if not works]
    if not missing:
        yield Finding("job limits", "ok", "memory, swap and cores are enforced")
    for limit in missing:
        if limit != "swap" or "memory" not in missing:
            yield Finding("job limits", "warning", *_UNENFORCED[limit])


def check_gpu_limits(facts: HostFacts, spec: ClusterSpec) -> Iterator[Finding]:
    specs = spec.per_node()
    crowded = [
        name
        for group in spec.nodes
        if len(group.host_gpus or group.simulated_gpus) > _MOST_GPUS_OF_22_05
        for name in group.containers
        if not release_named(specs[name].slurm.release).confines_many_gpus
    ]
    if crowded and facts.cgroup_version == 2:
        text = (
            f"Jobs may be able to open every GPU of {fold(crowded)}: on cgroup v2, Slurm 22.05 "
            f"can fail to confine more than {_MOST_GPUS_OF_22_05} in a node."
        )
        yield Finding("job limits", "warning", text, "Give them fewer, or choose a later Slurm.")


def unenforced(facts: HostFacts, spec: ClusterSpec | None = None) -> list[str]:
    """What this host cannot enforce."""
    findings = [*check_limits(facts), *(check_gpu_limits(facts, spec) if spec else ())]
    return [each.text for each in findings if each.verdict != "ok"]


def check_privilege(facts: HostFacts, spec: ClusterSpec) -> Iterator[Finding]:
    if facts.privileged:
        yield Finding(
            "privilege",
            "warning",
            "Nodes are privileged containers, since no others may manage cgroup v1.",
            "For unprivileged ones, boot with `systemd.unified_cgroup_hierarchy=1`.",
        )
    elif spec.backend == "lxd" and spec.has_gpus:
        yield Finding(
            "privilege",
            "warning",
            "Nodes are privileged containers, since in no others can Slurm confine GPUs.",
            "For unprivileged ones, describe [[nodes]] without GPUs in cluster.toml.",
        )


def check_gpus(spec: ClusterSpec) -> Iterator[Finding]:
    try:
        real = {
            gpu.uuid
            for own in hardware_of(spec).values()
            if not own.is_simulated
            for gpu in own.gpus
        }
    except SlxcError as error:
        yield Finding("GPUs", "problem", f"{error.brief}\n{error.details}".strip(), error.cure)
    else:
        if real:
            yield Finding("GPUs", "ok", f"the host has the {len(real)} that host_gpus names")


def check_builder(recipe: Recipe) -> Finding:
    file = cache.cached_path(recipe.file_name)
    free = shutil.disk_usage(file.parent).free
    if free < SPACE_NEEDED:
        text = f"{file.parent} has {free >> 20} MiB free, and a build needs {SPACE_NEEDED >> 20}."
        return Finding("image builds", "warning", text, DISK_FULL_CURE)
    if isinstance(root := recipe.root, BaseImage):
        return Finding("image builds", "ok", f"in a container of {root.reference}")
    if in_the_way := obstacle(root.architecture):
        text = f"Images are built in a container, for which Docker needs debian:{root.suite}."
        return Finding("image builds", "warning", text, f"Or build on the host, where {in_the_way}")
    return Finding("image builds", "ok", f"on this host, which has {free >> 30} GiB free")
