"""What the kernel lets a node do. Each check tries it in one, wherever the engine runs."""

import shlex

from slxc import paths
from slxc.cluster.doctor.finding import Finding
from slxc.cluster.node import Node
from slxc.errors import SlxcError, last_lines

# Making a namespace is not enough: AppArmor allows that and then refuses the mapping.
_AS_CONTAINER = ["unshare", "--user", "--map-root-user", "--mount"]
USER_NAMESPACE_TEST = [*_AS_CONTAINER, "true"]

_APPARMOR_SWITCH = "kernel.apparmor_restrict_unprivileged_userns"
_USER_NAMESPACE_SWITCHES = {
    "user.max_user_namespaces": 15000,
    "kernel.unprivileged_userns_clone": 1,
}
_LEAST_FREE_MIB = 1024
# Prints the cgroup version, then the controllers in which a group can be made.
_CGROUPS = """
/usr/libexec/slxc/prepare-cgroups
cd /sys/fs/cgroup
[ ! -e cgroup.controllers ] || { echo 2; exec cat system.slice/cgroup.subtree_control; }
echo 1
for each in cpuset devices freezer memory; do
    [ ! -e $each/tasks ] || { mkdir $each/slxc-probe; rmdir $each/slxc-probe; echo $each; }
done
"""
_OVERLAY = """
cd "$(mktemp -d)" && mkdir lower upper work merged
mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work,userxattr overlay merged
touch merged/file
"""
_FUSE = 'cd "$(mktemp -d)" && squashfuse /srv/images/debian.sqsh "$PWD" && umount --lazy "$PWD"'


class NoUserNamespaces(SlxcError):
    def __init__(self, evidence: str) -> None:
        super().__init__(
            "nodes cannot make user namespaces, so no container would start", details=evidence
        )


def setting(node: Node, name: str) -> int | None:
    """A sysctl, or None if the node does not see one of that name."""
    answer = node.run(["sysctl", "-n", name], user="root", check=False)
    return int(answer.stdout) if answer.ok else None


def check_cgroups(node: Node) -> Finding:
    answer = node.run(["sh", "-ec", _CGROUPS], user="root", check=False)
    if not answer.ok:
        return Finding(
            "cgroups",
            "problem",
            f"A node cannot manage its cgroups: {last_lines(answer.stderr, 1)}",
            "Use an engine that runs as root. If it runs in a container, make that privileged.",
        )
    version, *controllers = answer.stdout.split()
    needed = {"cpu", "cpuset", "memory"} if version == "2" else {"devices", "freezer"}
    if missing := sorted(needed - set(controllers)):
        return Finding(
            "cgroups",
            "problem",
            f"Slurm needs these controllers of cgroup v{version}: {', '.join(missing)}.",
            "Remove them from `cgroup_disable=` on the kernel's command line. "
            "If the engine runs in a container, delegate them to it.",
        )
    return Finding("cgroups", "ok", f"v{version}, with {', '.join(controllers)}")


def check_user_namespaces(node: Node, backend: str) -> Finding:
    if (answer := node.run(USER_NAMESPACE_TEST, check=False)).ok:
        is_restricted = setting(node, _APPARMOR_SWITCH)
        text = "restricts them, but not in nodes" if is_restricted else "does not restrict them"
        return Finding("user namespaces", "ok", f"users can make them; AppArmor {text}")
    text = f"No container can start: {answer.stderr.strip()}"
    return Finding("user namespaces", "problem", text, user_namespace_cure(node, backend))


def user_namespace_cure(node: Node, backend: str) -> str:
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


def check_overlay(node: Node) -> Finding:
    if (answer := node.run([*_AS_CONTAINER, "sh", "-ec", _OVERLAY], check=False)).ok:
        return Finding("overlay", "ok", "users can mount one")
    return Finding(
        "overlay",
        "warning",
        f"Every container will be a copy of its image: {last_lines(answer.stderr, 2)}",
        "Use Linux 5.11 or later, run `sudo modprobe overlay`, and keep the engine's volumes on "
        "ext4, XFS or btrfs.",
    )


def check_fuse(node: Node) -> Finding:
    if (answer := node.run([*_AS_CONTAINER, "sh", "-ec", _FUSE], check=False)).ok:
        return Finding("FUSE", "ok", "users can mount a squashfs")
    return Finding(
        "FUSE",
        "warning",
        f"use_squashfuse and `enroot start IMAGE` will fail: {last_lines(answer.stderr, 1)}",
        "On the engine's host, run: sudo modprobe fuse",
    )


def check_disk(node: Node) -> Finding:
    lines = node.run(["df", "--block-size=1M", "--output=avail", "/", "/local"]).stdout.split()
    if (free := min(map(int, lines[1:]))) >= _LEAST_FREE_MIB:
        return Finding("disk", "ok", f"nodes have {free >> 10} GiB free")
    return Finding(
        "disk",
        "warning",
        f"Nodes have only {free} MiB free on the engine's disk.",
        "Remove a cluster (`slxc ls`), run `slxc prune`, or give the engine more space.",
    )
