"""What a test may have changed on a node, and undoing that."""

import os
import pwd
import re
import zlib

from slxc.guest.agent import daemons, gpus, packed
from slxc.guest.agent.layout import LAYOUT, script
from slxc.guest.agent.node import sizes
from slxc.guest.agent.system import attempt, names_in, read

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

Fact = tuple[str, ...]
"""Its kind, then its words."""
_NODES_OWN = ("slxc-init", "slurmstepd", "bindfs", "gluster", "containerd")
_IN_SERVICE = ("idle", "mixed", "allocated", "completing", "planned", "reserved", "maint")


def facts(logs: list[str], cloud_nodes: list[str] | None) -> dict[str, object]:
    """Only the controller is asked of Slurm, and gets `cloud_nodes`."""
    users = _users()
    found: list[Fact] = [("stopped", each) for each in daemons.stopped()]
    found += [("process", pid) for pid in _stray_processes({each.pw_uid for each in users})]
    found += [("reading", path) for path in gpus.readings()]
    others = [_configuration(), *_containers(users), *_of_other_daemons()]
    others += [] if cloud_nodes is None else _of_slurm(cloud_nodes)
    used = [node.name for node in packed.nodes() if _may_hold_something(node)]
    return {"facts": [*found, *others], "log_sizes": sizes(logs), "used_nodes": used}


def facts_in_pack() -> list[Fact]:
    """Those of one node that its container cannot see."""
    return [*(("reading", path) for path in gpus.readings()), *_containers(_users())]


def cut_back(patterns: list[str], limits: dict[str, int]) -> None:
    """Shortens each file to its limit. One that has none becomes empty."""
    for path, size in sizes_of(patterns).items():
        os.truncate(path, min(size, limits.get(path, 0)))


def sizes_of(patterns: list[str]) -> dict[str, int]:
    import glob

    return sizes([path for each in patterns for path in glob.glob(each) if os.path.isfile(path)])


def undo(commands: list[tuple[str, list[str]]]) -> None:
    """Each command with its user. What fails is found by the next survey."""
    for user, command in commands:
        attempt(*(command if user == "root" else _as_user(user, *command)))


def _may_hold_something(node: packed.Node) -> bool:
    if node.state != "running":
        return False
    if any(".reading." in name for name in names_in(node.path(LAYOUT["gpu_settings"]))):
        return True
    if not any(map(os.path.exists, [node.path("/run/enroot"), f"/local/{node.name}/enroot"])):
        return False  # no job has run there
    if not (stem := _usual_data_path()):
        return True
    parent = f"/proc/{node.init}/root{os.path.dirname(stem)}"
    return any(name[0] != "." for user in names_in(parent) for name in names_in(f"{parent}/{user}"))


def _users() -> list[pwd.struct_passwd]:
    return [each for each in _all_users() if each.pw_dir.startswith("/home/") or not each.pw_uid]


def _all_users() -> "Iterator[pwd.struct_passwd]":
    yield from pwd.getpwall()
    if os.path.exists(LAYOUT["ldap"]):  # which sssd does not list
        for name, uid, _, group, *_ in map(str.split, read(LAYOUT["user_list"]).splitlines()):
            gid = int(group.partition(":")[2])
            yield pwd.struct_passwd((name, "*", int(uid), gid, "", f"/home/{name}", ""))


def _as_user(user: str, *command: str) -> list[str]:
    return [script("run-as"), user, "", "--", *command]


def _runs(daemon: str) -> bool:
    return os.path.exists(daemons.service(daemon))


def _checksum(*texts: str) -> str:
    return str(zlib.crc32(os.fsencode("\0".join(texts))))


def _configuration() -> Fact:
    folders = (
        each for top in ("/etc/slurm", "/etc/enroot") for each in os.walk(top, followlinks=True)
    )
    paths = sorted(f"{folder}/{name}" for folder, _, names in folders for name in names)
    return "configuration", _checksum(
        *(path + read(path) for path in filter(os.path.isfile, paths))
    )


def _stray_processes(uids: set[int]) -> "Iterator[str]":
    """Users', and those that a command of root's left. Daemons and steps have a parent or title."""
    inits = {"1", *(str(node.init) for node in packed.nodes() if node.init)}
    of_packs = {*inits, *packed.slurmds().values()}
    for pid in set(filter(str.isdecimal, os.listdir("/proc"))) - of_packs:
        found = re.search(r"\nPPid:\t(\d+)\n.*?\nUid:\t(\d+)", read(f"/proc/{pid}/status"), re.S)
        if not found or (uid := int(found[2])) not in uids:
            continue
        if uid != 0:
            yield pid
        elif found[1] in inits and (command := read(f"/proc/{pid}/cmdline")):  # a zombie has none
            yield from [] if any(each in command for each in _NODES_OWN) else [pid]


def _usual_data_path() -> str:
    """enroot's, less the user's id. Empty if the site has chosen one of another form."""
    more = "/etc/enroot/enroot.conf.d"
    files = ["/etc/enroot/enroot.conf", *(f"{more}/{name}" for name in names_in(more))]
    places = re.findall(r"(?m)^\s*ENROOT_DATA_PATH\W(.*)", "\n".join(map(read, files)))
    ours = re.fullmatch(r"(/[a-z/]+/user-)\$\(id -u\)", "\n".join(places))
    return ours[1] if ours else ""


def _containers(users: list[pwd.struct_passwd]) -> "Iterator[Fact]":
    """Asking enroot takes a while, so look first, unless the site has chosen another place."""
    ours = _usual_data_path()
    for user in users:
        if ours:
            if all(name.startswith(".") for name in names_in(f"{ours}{user.pw_uid}")):
                continue
            # A node that has restarted lacks the user's folder in /run.
            ids = [f"SLURM_JOB_UID={user.pw_uid}", f"SLURM_JOB_GID={user.pw_gid}"]
            attempt("env", *ids, "sh", LAYOUT["enroot_paths"])
        elif user.pw_uid == 0:
            continue  # enroot would make the site's folders, and make them private
        names = attempt(*_as_user(user.pw_name, "enroot", "list")).stdout.splitlines()[1:]
        yield from (("container", user.pw_name, name) for name in names)


def _of_other_daemons() -> "Iterator[Fact]":
    if _runs("dockerd"):
        yield from (("docker", each) for each in attempt("docker", "ps", "-aq").stdout.split())
    if _runs("condor") and not _runs("slurmd"):
        jobs = attempt("condor_q", "-allusers", "-autoformat", "ClusterId").stdout.split()
        yield from (("condor", each) for each in jobs if each.isdecimal())


def _of_slurm(cloud_nodes: list[str]) -> "Iterator[Fact]":
    if (states := attempt(script("node-states"))).returncode != 0:
        yield "stopped", "slurmctld"
        return
    for line in states.stdout.splitlines():
        node, state, _ = line.split("|", 2)
        if node in cloud_nodes and not state.endswith("~"):
            yield "powered", node, state
        elif state.rstrip("-~") not in _IN_SERVICE:
            yield "node", node, state
    jobs = attempt("squeue", "--all", "--noheader", "--format=%F").stdout.split()
    yield from (("job", each) for each in jobs)

    partitions = attempt("scontrol", "--all", "--oneliner", "show", "partitions").stdout
    for found in re.finditer(r"(?m)^PartitionName=(\S+) (.*) State=(\S+)(.*)", partitions):
        yield "partition", found[1], found[3], found[2] + found[4]
    reservations = attempt("scontrol", "--oneliner", "show", "reservations").stdout
    names = re.findall(r"(?m)^ReservationName=(.*) StartTime=", reservations)
    yield from (("reservation", name) for name in names)

    nodes = attempt("sinfo", "--all", "--noheader", "--Node", "--format=%N %f %b %G %w").stdout
    tables = (
        ("associations", "qos") if os.path.exists(LAYOUT["database"]) or _runs("slurmdbd") else ()
    )
    limits = [attempt("sacctmgr", "-nP", "list", each).stdout for each in tables]
    yield "settings", _checksum(*sorted(set(nodes.splitlines())), *limits)
