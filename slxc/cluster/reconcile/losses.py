"""What a plan would destroy: jobs, and files that no spec can bring back."""

import json
import os
import re
from collections.abc import Iterator

from slxc.cluster.blueprint import is_shared
from slxc.cluster.manifest import Manifest, content_hash
from slxc.cluster.reconcile.plan import Plan, old_manifest, some_of
from slxc.cluster.record import nodes_in
from slxc.cluster.stamps import RELEASE
from slxc.errors import SlxcError
from slxc.parallel import in_parallel
from slxc.slurm import JobInfo, queries
from slxc.spec import CONTROLLER
from slxc.spec.hostlist import fold

# The volumes stay, and these hold only what daemons and slxc write.
_NOT_THE_USERS = (
    *("/etc/group*", "/etc/gshadow*", "/etc/host*", "/etc/passwd*", "/etc/shadow*", "/etc/sub?id*"),
    *("/etc/.pwd.lock", "/etc/ld.so.cache", "/etc/resolv.conf", "/etc/slxc", "/etc/ssl/certs"),
    *("/etc/sudoers.d/slxc", "/opt/slxc", "/usr/local/lib/slurm", "/var/cache", "/var/log"),
    *("/var/lib/condor", "/var/lib/docker-registry", "/var/lib/mysql", "/var/lib/nginx"),
    *("/var/lib/munge", "/var/lib/sudo", "/var/spool", "*/__pycache__", "/root/.*_history"),
)
# No job outlives a change of these.
_VITAL_SETTINGS = (
    *("authtype", "credtype", "jobcontainertype", "proctracktype", "selecttype", "slurmctldport"),
    *("slurmdport", "slurmdspooldir", "statesavelocation", "switchtype"),
)
_LIVING = ("PENDING", "RUNNING", "SUSPENDED", "CONFIGURING")


def losses_of(plan: Plan) -> list[str]:
    files: dict[str, list[str]] = {}
    names = list(dict.fromkeys([*plan.removed, *plan.replaced, *plan.updates]))
    for name, lost in zip(names, in_parallel(lambda n: _files(plan, n), names), strict=True):
        if lost:
            files.setdefault(lost, []).append(name)
    lines = [f"{lost} on {fold(nodes)}" for lost, nodes in files.items()]
    placement = plan.blueprint.spec.placement
    if moved := [n for n in plan.replaced if plan.state.hosts.get(n) != placement.get(n)]:
        lines.append(f"/local and /tmp of {fold(moved)}, which stay on the old host")
    return [*_jobs(plan), *_databases(plan), *lines]


def keeps_slurms_state(plan: Plan) -> bool:
    return plan.stamps[CONTROLLER].versions.get(RELEASE) == plan.blueprint.spec.slurm.release


def _databases(plan: Plan) -> Iterator[str]:
    if CONTROLLER in plan.replaced:
        if not keeps_slurms_state(plan):
            yield "the queue and the job history, which another release of Slurm may not read"
        is_kept = keeps_slurms_state(plan) and plan.blueprint.spec.services.accounting
        if "mariadb" in nodes_in(plan.state.record)[CONTROLLER] and not is_kept:
            yield "the accounting database"


def _jobs(plan: Plan) -> Iterator[str]:
    disturbed = {name for name in plan.disturbed if plan.runs(name)}
    changes_slurm = any(each.changes_slurm for each in plan.updates.values())
    if not (disturbed or changes_slurm) or CONTROLLER not in plan.stamps:
        return
    try:
        jobs = queries.jobs(plan.cluster.controller._ask)
    except SlxcError:
        if disturbed:
            yield f"any job on {fold(disturbed)}, since Slurm cannot be asked"
        return
    ends_all = CONTROLLER in plan.replaced or _changes_vital_settings(plan)
    partitions = _partitions(plan)

    def is_lost(job: JobInfo) -> bool:
        is_homeless = partitions is not None and partitions.isdisjoint(job.partition.split(","))
        return ends_all or is_homeless or not disturbed.isdisjoint(job.nodes)

    if lost := [job for job in jobs if job.state in _LIVING and is_lost(job)]:
        yield some_of([f"job {job.id} of {job.user}" for job in lost])


def _changes_vital_settings(plan: Plan) -> bool:
    def vital(record: str) -> dict[str, object]:
        conf = json.loads(record)["settings"].get("slurm", {}).get("conf", {})
        return {key.lower(): value for key, value in conf.items() if key.lower() in _VITAL_SETTINGS}

    return vital(plan.state.record) != vital(plan.record)


def _partitions(plan: Plan) -> set[str] | None:
    """None if other files may hold more."""
    (conf,) = (each for each in plan.files(CONTROLLER) if each.path == "/etc/slurm/slurm.conf")
    with conf.open() as file:
        text = file.read().decode(errors="replace")
    if re.search(r"(?im)^\s*include\s", text):
        return None
    return set(re.findall(r"(?im)^\s*PartitionName=(\S+)", text))


def _files(plan: Plan, name: str) -> str:
    is_leaving = name in plan.removed or name in plan.replaced
    if not plan.runs(name):
        return "any files of yours outside the volumes" if is_leaving else ""
    update = plan.updates.get(name)
    old = update.old if update else old_manifest(plan, name)
    at_risk = [path for path in update.paths if path in old or is_shared(path)] if update else []
    if not is_leaving:
        lost = _edited(plan, name, at_risk, old)
        return f"your edits to {some_of(lost)}" if lost else ""
    at_risk += [path for path in old if not is_shared(path)]
    pruned = [word for path in _NOT_THE_USERS for word in ("-path", path, "-prune", "-o")]
    find = [
        "find",
        "/",
        "-xdev",
        *pruned,
        "!",
        "-type",
        "d",
        "-cnewer",
        "/etc/slxc/born",
        "-print0",
    ]
    written = os.fsdecode(plan.node(name)._ask(find).stdout_bytes).split("\0")
    lost = _edited(plan, name, at_risk, old) + [p for p in written if p and p not in old]
    return some_of(sorted(set(lost)))


def _edited(plan: Plan, name: str, paths: list[str], old: Manifest) -> list[str]:
    """Those whose content is neither what slxc put there nor what it is about to."""
    new = plan.updates[name].new if name in plan.updates else {}
    files = [path for path in paths if not content_hash(old.get(path, "")).startswith("link:")]
    command = ["xargs", "--null", "--no-run-if-empty", "sha256sum", "--zero", "--"]
    said = plan.node(name)._ask(command, os.fsencode("\0".join(files))).stdout_bytes
    hashes = (line.partition("  ") for line in os.fsdecode(said).split("\0") if line)
    return [
        path
        for found, _, path in hashes
        if found not in (content_hash(each.get(path, "")) for each in (old, new))
    ]
