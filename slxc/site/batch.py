"""A cluster that accepts a batch script's header."""

import re
import shlex
from collections import defaultdict
from itertools import count, islice

from slxc.site.access import add_accounting
from slxc.site.demands import Demand
from slxc.site.draft import FILES_FOLDER, Copy, Draft, Place
from slxc.site.settings import NO_BINDING
from slxc.site.syntax import Row
from slxc.spec import CONTROLLER
from slxc.spec.hostlist import MAX_CONTAINERS, fold
from slxc.spec.nodes import MAX_GPUS
from slxc.spec.site import Partition
from slxc.spec.users import STOCK_USERS

_DEFAULT_MAX_ARRAY_SIZE, _DEFAULT_MAX_JOB_COUNT, _DEFAULT_MAX_TASKS = 1001, 10000, 512
_MAX_ARRAY_INDEX = 4_000_000
_LEFT_TO_YOU = {
    "container-image": "nodes must reach that image. See `slxc image add` and [[files]]",
    "dependency": "the jobs that it names must exist",
    **dict.fromkeys(
        ("container-mounts", "chdir", "input", "nodefile", "export-file"),
        "nodes must have that path. Add it under [[mounts]] or [[files]]",
    ),
    **dict.fromkeys(
        ("clusters", "cluster-constraint", "bb", "bbf", "container", "uid", "gid"),
        "the cluster cannot provide that. Take it out of the script",
    ),
}


def add_job(parts: list[Row], script: Place, draft: Draft) -> None:
    demands = [Demand(each, script) for each in parts]
    excluded = list(dict.fromkeys(name for each in demands for name in each.excluded))
    if (total := sum(each.nodes for each in demands) + len(excluded)) > MAX_CONTAINERS:
        sizing = (parts[0][key] for key in ("nodes", "ntasks", "exclude") if key in parts[0])
        raise next((each.place for each in sizing), script).error(
            f"the job needs {total} nodes, and a script's cluster has at most {MAX_CONTAINERS}",
            "Ask for fewer in a copy of the script.",
        )
    if draft.max_nodes and total > draft.max_nodes:
        cause = f"the job needs {total} nodes, and --max-nodes is {draft.max_nodes}"
        raise script.error(cause, "Raise it, or leave it out.")
    taken = {*excluded, *(name for each in demands for name in each.named)}
    fresh = (name for number in count(1) if (name := f"cn{number}") not in taken)
    partitions: dict[str, list[str]] = defaultdict(list)
    for options, demand in zip(parts, demands, strict=True):
        names = [*demand.named, *islice(fresh, demand.nodes - len(demand.named))]
        # Slurm refuses to exclude a node that it does not know.
        names += excluded if options is parts[0] else []
        kind = demand.kind()
        if (gpus := sum(each.amount for each in kind.resources if each.name == "gpu")) > MAX_GPUS:
            raise script.error(f"it needs {gpus} GPUs in a node, which has at most {MAX_GPUS}")
        draft.append("nodes", kind.group(names, draft))
        if kind.cpus > _DEFAULT_MAX_TASKS:
            draft.section("slurm", "conf")["MaxTasksPerNode"] = 4096
        option = options.get("partition")
        for name in option.items if option else ["batch"]:
            (option.place if option else script).check(Partition, {"name": name})
            partitions[name] += names
        _report_what_is_left(options, draft)
    for name, names in partitions.items():
        draft.append("partitions", {"name": name, "nodes": fold(names)})

    draft.section("slurm", "conf")["TaskPlugin"] = "task/cgroup"
    draft.changed(script, "TaskPlugin has no task/affinity", NO_BINDING)
    _add_limits(parts, draft)
    accounts, qos = (_items(parts, key) for key in ("account", "qos"))
    if accounts or qos:
        add_accounting(accounts, ["normal", *qos], script, draft)
    if reservations := _items(parts, "reservation"):
        _add_reservation(reservations[0], draft)


def _items(parts: list[Row], key: str) -> list[str]:
    return [item for options in parts if key in options for item in options[key].items]


def _add_limits(parts: list[Row], draft: Draft) -> None:
    conf = draft.section("slurm", "conf")
    licenses: dict[str, int] = defaultdict(int)
    for options in parts:
        for key in {"time", "time-min"} & options.keys():
            options[key].checked("time")
        if option := options.get("licenses"):
            option.place.refuse_large_numbers(option.key, option.value, 9)
            for item in re.split(r"[,;|]", option.value):
                if not (found := re.fullmatch(r"([\w.@-]+)(?:[:*]([0-9]{1,9}))?", item, re.ASCII)):
                    raise option.place.error(f"{item!a} is not a license such as matlab:2")
                licenses[found[1]] += int(found[2] or 1)
        if option := options.get("array"):
            option.place.refuse_large_numbers(option.key, option.value, 9)
            if not re.fullmatch(r"[0-9]+([-,:%][0-9]+)*", option.value):
                raise option.place.error(f"--array must be such as 0-99%4, not {option.value!a}")
            size = max(map(int, re.findall(r"[0-9]+", option.value.partition("%")[0]))) + 1
            if size - 1 > _MAX_ARRAY_INDEX:
                cause = f"--array is too large, and Slurm's limit is the index {_MAX_ARRAY_INDEX}"
                raise option.place.error(cause)
            if size > _DEFAULT_MAX_ARRAY_SIZE:
                conf |= {"MaxArraySize": size, "MaxJobCount": size + _DEFAULT_MAX_JOB_COUNT}
    if licenses:
        conf["Licenses"] = ",".join(f"{name}:{number}" for name, number in licenses.items())


def _add_reservation(name: str, draft: Draft) -> None:
    """It holds every node, so that any job that names it fits."""
    words = [f"ReservationName={name}", "StartTime=now", "Duration=infinite", "Nodes=ALL"]
    words += ["Flags=magnetic", f"Users={','.join(STOCK_USERS)}"]
    script = f"#!/bin/sh\nscontrol create reservation {shlex.join(words)}\n"
    draft.files["reserve.sh"] = Copy(script.encode(), is_program=True)
    draft.append("setup", {"source": str(FILES_FOLDER / "reserve.sh"), "nodes": CONTROLLER})
    draft.section("ready")["options"] = [f"--reservation={name}"]


def _report_what_is_left(options: Row, draft: Draft) -> None:
    for key, option in options.items():
        if key in _LEFT_TO_YOU:
            draft.add_outcome("Left to you", option.place, option.key, _LEFT_TO_YOU[key])
        elif key in ("output", "error") and "/" in option.value.removeprefix("./"):
            reason = "its folder must exist in nodes, or the job fails with no output"
            draft.add_outcome("Left to you", option.place, option.key, reason)
