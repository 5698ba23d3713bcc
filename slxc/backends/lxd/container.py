"""A NodePlan in LXD's terms."""

import os
import shlex
from pathlib import Path
from typing import Any

from slxc.backends.lxd import labels, nic
from slxc.backends.lxd.engine import Engine, create_once, on
from slxc.backends.lxd.network import bridge_of
from slxc.backends.protocol import HostFacts, NodePlan
from slxc.errors import SlxcError

SEED = "/.slxc-seed.tar"
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# It refuses user namespaces without a rule, which LXD 5.0 lacks and an older parser would reject.
# The snap has a parser of its own, and gained the rule together with it.
_APPARMOR_4 = Path("/etc/apparmor.d/abi/4.0")
# A privileged container has every other capability, and an unprivileged one has all.
_DROPPED = {"SYS_TIME", "SYS_MODULE", "SYS_RAWIO", "MAC_ADMIN", "MAC_OVERRIDE"}
# Volumes are there only once the node runs, so the node itself unpacks its files.
_UNPACK_SEED = (
    f"if test -e {SEED}; then "
    f"tar -xf {SEED} -C / --numeric-owner --overwrite --keep-directory-symlink; rm {SEED}; fi"
)


def create_container(engine: Engine, cluster: str, plan: NodePlan, facts: HostFacts) -> None:
    bridge = bridge_of(engine, cluster) if plan.address else None
    # Every member serves the API, so the one that slxc talks to may not be the controller's.
    member = plan.host or (bridge and bridge["config"].get(labels.MEMBER)) or engine.member
    devices: dict[str, Any] = {
        _device_name(path): ensure_volume(engine, cluster, owner, path, member)
        for path, owner in plan.volumes.items()
    }
    for path, device in {"/dev/fuse": (10, 229), **plan.devices}.items():
        devices[_device_name(path)] = _character_device(path, device)
    for index, (path, file) in enumerate(plan.host_files.items()):
        shared = {"type": "disk", "source": str(file), "path": path, "readonly": "true"}
        devices[f"host-file-{index}"] = shared
    for index, (path, folder) in enumerate(plan.host_folders.items()):
        shared = {"type": "disk", "source": str(folder), "path": path, "readonly": "true"}
        devices[f"host-folder-{index}"] = shared | {"required": "false"}
    for index, (path, folder) in enumerate(plan.writable_folders.items()):
        devices[f"writable-folder-{index}"] = {"type": "disk", "source": str(folder), "path": path}
    settings = [
        f"lxc.uts.name = {plan.name}",
        f"lxc.environment = PATH={PATH}",
        "lxc.signal.halt = SIGTERM",
        "lxc.mount.auto = cgroup:rw:force",
        f"lxc.mount.entry = shm dev/shm tmpfs nosuid,nodev,create=dir,size={plan.shm_mib}m 0 0",
    ]
    if facts.cgroup_version == 1:
        settings.append("lxc.cgroup.relative = 1")  # within whatever limits the engine runs under

    name_file = f"echo {shlex.quote(plan.name)} >/etc/hostname"
    start = ["unset START", name_file, _UNPACK_SEED, f"exec {shlex.join(plan.command)}"]
    if plan.address:
        assert bridge
        devices[nic.NAME] = nic.device(bridge, plan.address)
        settings += nic.settings(bridge, plan.address)
        if gateway := nic.gateway(bridge):
            start.insert(0, f"echo nameserver {gateway} >/etc/resolv.conf")
    # By way of a variable, since LXC splits the command at every blank.
    settings.append(f"lxc.environment = START={'; '.join(start)}")
    settings.append("lxc.init.cmd = /bin/sh -ec eval$IFS$START")

    is_privileged = facts.privileged or plan.manages_devices or plan.acts_as_host
    if is_privileged and _DROPPED.intersection(plan.capabilities):
        kept = " ".join(sorted(_DROPPED.difference(plan.capabilities))).lower()
        settings += ["lxc.cap.drop =", *([f"lxc.cap.drop = {kept}"] if kept else [])]

    config = labels.of_cluster(cluster) | {
        labels.NODE: plan.name,
        # On cgroup v2 BPF programs confine devices, and only the host's root may load them.
        # security.syscalls.intercept.bpf does not let Slurm's through.
        "security.privileged": str(is_privileged).lower(),
        "raw.lxc": "\n".join(settings),
    }
    if _APPARMOR_4.exists() and "snap" not in engine.socket.parts:
        config["raw.apparmor"] = "userns,"
    description = {
        "name": labels.object_name(cluster, plan.name),
        "source": {"type": "image", "properties": {labels.IMAGE: plan.image}},
        "profiles": [labels.HOME],
        "config": config,
        "devices": devices,
    }
    engine.finish(engine.project.instances.post(json=description, params=on(member)))


def _device_name(path: str) -> str:
    return path.strip("/").replace("/", "-")


def _character_device(path: str, device: Path | tuple[int, int]) -> dict[str, str]:
    common = {"type": "unix-char", "path": path, "mode": "0666"}
    if isinstance(device, Path):
        if device.is_relative_to("/dev"):  # LXD takes no other, and reads its numbers at each start
            return common | {"source": str(device)}
        number = device.stat().st_rdev
        device = (os.major(number), os.minor(number))
    return common | {"major": str(device[0]), "minor": str(device[1])}


def ensure_volume(
    engine: Engine, cluster: str, node: str | None, path: str, member: str | None
) -> dict[str, str]:
    """It has no key for its node, so that it outlives the node as a disk would."""
    place = f"{node}:{path}" if node else path
    name = labels.object_name(cluster, place)
    config = labels.of_cluster(cluster) | {labels.PATH: place}
    volumes = engine.project.storage_pools[labels.HOME].volumes.custom
    if not labels.is_ours(create_once(engine, volumes, {"name": name, "config": config}, member)):
        raise SlxcError(
            f"the LXD volume {name} exists, and slxc did not make it",
            cure="Give the cluster another name, or remove the volume.",
        )
    return {"type": "disk", "pool": labels.HOME, "source": name, "path": path}
