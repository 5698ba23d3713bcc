"""What the kernel lets a node do. Each check tries it in one, wherever the engine runs."""

import shlex

from slxc import paths
from slxc.connection import agent
from slxc.connection.node import NodeConnection
from slxc.doctor.finding import Finding
from slxc.errors import SlxcError, last_lines
from slxc.slurm import DEFAULT_TIMEOUT, DEFAULT_USER

# Making a namespace is not enough: AppArmor allows that and then refuses the mapping.
_AS_CONTAINER = ["unshare", "--user", "--map-root-user", "--mount"]
USER_NAMESPACE_TEST = [*_AS_CONTAINER, "true"]

_APPARMOR_SWITCH = "kernel.apparmor_restrict_unprivileged_userns"
_USER_NAMESPACE_SWITCHES = {
    "user.max_user_namespaces": 15000,
    "kernel.unprivileged_userns_clone": 1,
}
_LEAST_FREE_MIB = 1024


class NoUserNamespaces(SlxcError):
    def __init__(self, evidence: str) -> None:
        super().__init__(
            "nodes cannot make user namespaces, so no container would start", details=evidence
        )


def setting(node: NodeConnection, name: str) -> int | None:
    """A sysctl, or None if the node does not see one of that name."""
    answer = node.run(["sysctl", "-n", name], user="root", check=False)
    return int(answer.stdout) if answer.ok else None


def check_cgroups(node: NodeConnection) -> Finding:
    try:
        version, controllers = node.call("kernel.cgroups", timeout=DEFAULT_TIMEOUT)
    except agent.AgentError as error:
        return Finding(
            "cgroups",
            "problem",
            f"A node cannot manage its cgroups: {last_lines(error.details, 1)}",
            "Use an engine that runs as root. If it runs in a container, make that privileged.",
        )
    needed = {"cpu", "cpuset", "memory"} if version == 2 else {"devices", "freezer"}
    if missing := sorted(needed - set(controllers)):
        return Finding(
            "cgroups",
            "problem",
            f"Slurm needs these controllers of cgroup v{version}: {', '.join(missing)}.",
            "Remove them from `cgroup_disable=` on the kernel's command line. "
            "If the engine runs in a container, delegate them to it.",
        )
    return Finding("cgroups", "ok", f"v{version}, with {', '.join(controllers)}")


def check_user_namespaces(node: NodeConnection, backend: str) -> Finding:
    if (answer := node.run(USER_NAMESPACE_TEST, check=False)).ok:
        is_restricted = setting(node, _APPARMOR_SWITCH)
        text = "restricts them, but not in nodes" if is_restricted else "does not restrict them"
        return Finding("user namespaces", "ok", f"users can make them; AppArmor {text}")
    text = f"No container can start: {answer.stderr.strip()}"
    return Finding("user namespaces", "problem", text, user_namespace_cure(node, backend))


def user_namespace_cure(node: NodeConnection, backend: str) -> str:
    for name, value in _USER_NAMESPACE_SWITCHES.items():
        if setting(node, name) == 0:
            return f"On the engine's host, run: sudo sysctl -w {name}={value}"
    if setting(node, _APPARMOR_SWITCH):
        if backend == "lxd":
            return (
                "AppArmor restricts them on this host, and the engine's own profile does not allow "
                f"them. Upgrade LXD or Incus, or run: sudo sysctl -w {_APPARMOR_SWITCH}=0"
            )
        profile = shlex.quote(str(paths.IMAGES / "slxc-node.apparmor"))
        return (
            "AppArmor restricts them. Install slxc's profile, here and on the engine's host if "
            "that is another, then try again:\n"
            f"  sudo install -m 644 {profile} /etc/apparmor.d/slxc-node\n"
            "  sudo apparmor_parser -r /etc/apparmor.d/slxc-node"
        )
    return (
        "No sysctl forbids them, so a seccomp filter or a security profile does. "
        "Lift it from the engine, or from the slurmd that your files start."
    )


def _failure_in_container(node: NodeConnection, function: str, **arguments: object) -> str:
    """Calls the agent as a user, in namespaces like a container's. Empty if that succeeds."""
    command, request = agent.command_for(function), agent.request(function, arguments)
    done = node.ask([*_AS_CONTAINER, *command], request, user=DEFAULT_USER, timeout=DEFAULT_TIMEOUT)
    try:
        agent.result_of(function, done)
    except agent.AgentError as error:
        return error.details
    return ""


def check_overlay(node: NodeConnection) -> Finding:
    if not (failure := _failure_in_container(node, "kernel.mount_overlay")):
        return Finding("overlay", "ok", "users can mount one")
    return Finding(
        "overlay",
        "warning",
        f"Every container will be a copy of its image: {last_lines(failure, 2)}",
        "Use Linux 5.11 or later, run `sudo modprobe overlay`, and keep the engine's volumes on "
        "ext4, XFS or btrfs.",
    )


def check_fuse(node: NodeConnection) -> Finding:
    image = "/srv/images/debian.sqsh"
    if not (failure := _failure_in_container(node, "kernel.mount_squashfs", image=image)):
        return Finding("FUSE", "ok", "users can mount a squashfs")
    return Finding(
        "FUSE",
        "warning",
        f"use_squashfuse and `enroot start IMAGE` will fail: {last_lines(failure, 1)}",
        "On the engine's host, run: sudo modprobe fuse",
    )


def check_disk(node: NodeConnection) -> Finding:
    lines = node.run(["df", "--block-size=1M", "--output=avail", "/", "/local"]).stdout.split()
    if (free := min(map(int, lines[1:]))) >= _LEAST_FREE_MIB:
        return Finding("disk", "ok", f"nodes have {free >> 10} GiB free")
    return Finding(
        "disk",
        "warning",
        f"Nodes have only {free} MiB free on the engine's disk.",
        "Remove a cluster (`slxc ls`), run `slxc prune`, or give the engine more space.",
    )
