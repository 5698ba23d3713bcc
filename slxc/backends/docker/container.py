"""A NodePlan in Docker's terms."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from docker import APIClient
from docker.errors import APIError
from docker.types import Mount

from slxc.addresses import hardware_address
from slxc.backends.docker import backup, labels, podman
from slxc.backends.docker.images import reference
from slxc.backends.protocol import NodePlan, volume_key
from slxc.errors import SlxcError

# SYS_ADMIN for cgroups and mounts; Slurm renices jobs and reads their /proc entries.
_CAPABILITIES = ["SYS_ADMIN", "SYS_NICE", "SYS_PTRACE"]
# Docker gives these anyway, and Podman does not.
_DOCKERS_CAPABILITIES = ["AUDIT_WRITE", "MKNOD", "NET_RAW"]
# A rule and not a device, which would have to exist on the host. The node's init makes it.
_FUSE_RULE = "c 10:229 rwm"
_APPARMOR_PROFILE = Path("/etc/apparmor.d/slxc-node")
_LOCAL_SOCKET = "http+docker://localhost"
_NOT_SHARED = ("bind source path does not exist", "mounts denied")


def create_container(api: APIClient, cluster: str, plan: NodePlan, network: str | None) -> str:
    """Even an engine behind a local socket may have a filesystem of its own."""
    if plan.host_folders and api.base_url == _LOCAL_SOCKET:
        try:
            return _create(api, cluster, plan, network)
        except APIError as error:
            if not any(words in str(error.explanation).lower() for words in _NOT_SHARED):
                raise
    return _create(api, cluster, replace(plan, host_folders={}), network)


def _create(api: APIClient, cluster: str, plan: NodePlan, network: str | None) -> str:
    volumes = {
        path: labels.object_name(cluster, volume_key(path, owner))
        for path, owner in plan.volumes.items()
    }
    _create_volumes(api, cluster, set(volumes.values()))

    mounts = [
        Mount(path, name, no_copy=True, labels=labels.of_cluster(cluster))
        for path, name in volumes.items()
    ]
    mounts += [backup.mount(cluster)] if plan.address else []
    of_host = {**plan.host_files, **plan.host_folders}
    mounts += [Mount(path, str(source), "bind", True) for path, source in of_host.items()]
    mounts += [Mount(path, str(each), "bind") for path, each in plan.writable_folders.items()]
    rules = [_FUSE_RULE]
    devices: list[Any] = []
    for path, device in plan.devices.items():
        if isinstance(device, Path):
            devices.append(
                {"PathOnHost": str(device), "PathInContainer": path, "CgroupPermissions": "rwm"}
            )
        else:  # one rule each, since on cgroup v1 a child cannot narrow a wildcard
            rules.append(f"c {device[0]}:{device[1]} rwm")

    profile = _APPARMOR_PROFILE.name if _APPARMOR_PROFILE.exists() else "unconfined"
    host_config = api.create_host_config(
        cap_add=sorted({*_CAPABILITIES, *_DOCKERS_CAPABILITIES, *plan.capabilities}),
        # The default filter and profile forbid user namespaces, mounts and pivot_root.
        security_opt=["seccomp=unconfined", f"apparmor={profile}"],
        cgroupns="private",
        device_cgroup_rules=rules,
        devices=devices,
        shm_size=plan.shm_mib << 20,
        mounts=mounts,
        network_mode="none",
        pids_limit=-1,
    )
    # A user namespace may mount sysfs only where nothing masks it. /proc/sys stays read-only.
    host_config["MaskedPaths"] = []
    if podman.serves(api):
        host_config["SecurityOpt"].append(podman.UNMASK)

    networking: Any = None
    mac = None
    if plan.address:
        host_config["NetworkMode"] = network
        mac = hardware_address(plan.address)
        endpoint = api.create_endpoint_config(ipv4_address=plan.address, mac_address=mac)
        networking = {"EndpointsConfig": {network: endpoint}}

    created = api.create_container(
        reference(plan.image),
        list(plan.command),
        name=labels.object_name(cluster, plan.name),
        hostname=plan.name,
        labels=labels.of_cluster(cluster) | {labels.NODE: plan.name},
        host_config=host_config,
        networking_config=networking,
        mac_address=mac,  # where engines before 25 look for it
        use_config_proxy=False,
    )
    return str(created["Id"])


def _create_volumes(api: APIClient, cluster: str, names: set[str]) -> None:
    """A mount would take an existing volume whoever made it, and Podman would label no new one."""
    for name in names:
        try:
            volume = api.create_volume(name, labels=labels.of_cluster(cluster))
        except APIError as error:
            if podman.VOLUME_MADE_MEANWHILE not in str(error.explanation):
                raise
            volume = api.inspect_volume(name)
        if (volume["Labels"] or {}).get(labels.CLUSTER) != cluster:
            raise SlxcError(
                f"the Docker volume {volume['Name']} exists, and slxc did not make it",
                cure="Give the cluster another name, or remove the volume.",
            )
