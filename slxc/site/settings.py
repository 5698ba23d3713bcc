"""slurm.conf's cluster-wide settings become [slurm.conf], and cgroup.conf [cgroup.conf]."""

import re

from slxc.render import render
from slxc.site import keys
from slxc.site.copying import Copier
from slxc.site.draft import Draft
from slxc.site.folder import SLURM_FOLDER
from slxc.site.secrets import line_with_secret
from slxc.site.syntax import Row, Setting
from slxc.spec.plugins import SLURM_KEYS

PROMPT_SCHEDULING = "batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1"
NO_BINDING = "tasks cannot be bound to more cores than the host has"
_NO_PLUGIN = "nodes lack that plugin or its configuration"
_ROWS = ("nodename", "partitionname", "nodeset")
# slxc sets these, and a site that does not has Slurm's default.
_UNSET = ("DefMemPerCPU", "SelectTypeParameters", "TaskPlugin")
_UNSET_WITH_ACCOUNTING = ("AccountingStorageEnforce", "AccountingStorageTRES")
# Each key with the items of its list that cannot stay, and why.
_UNWANTED_ITEMS = {
    "SchedulerParameters": (
        r"(batch_sched_delay|sched_min_interval|sched_interval|bf_interval)=.*|defer(_batch)?",
        "a job starts at once, not after the delays that suit a busy site",
    ),
    "SelectTypeParameters": (r"(other_cons|nhc)_.*", "Slurm 24.11 no longer has it"),
    "AccountingStorageEnforce": (r"wckeys?", "the site's wckeys are in its database"),
    "TaskPlugin": (r"(?!(task/)?(cgroup|none)$).*", NO_BINDING),
    "MpiDefault": (r"(?!(mpi/)?(none|pmi2)$).*", "for PMIx, set mpi = true under [services]"),
    "SchedulerType": (r"(?!(sched/)?(backfill|builtin)$).*", _NO_PLUGIN),
    "PriorityType": (r"(?!(priority/)?(basic|multifactor)$).*", _NO_PLUGIN),
    "PreemptType": (r"(?!(preempt/)?(none|partition_prio|qos)$).*", _NO_PLUGIN),
    "JobAcctGatherType": (r"(?!(jobacct_gather/)?(none|linux|cgroup)$).*", _NO_PLUGIN),
    "JobSubmitPlugins": (
        r"(?!(job_submit/)?(lua|all_partitions|partition|pbs|require_timelimit|throttle)$).*",
        _NO_PLUGIN,
    ),
    "CliFilterPlugins": (r"(?!(cli_filter/)?(lua|syslog|user_defaults)$).*", _NO_PLUGIN),
    **dict.fromkeys(
        ("AccountingStorageTRES", "PriorityWeightTRES", "TRESBillingWeights"),
        (r"bb/.*", "nodes lack the site's hardware"),
    ),
}
_LIMITS = ("ConstrainCores", "ConstrainDevices", "ConstrainRAMSpace", "ConstrainSwapSpace")
_CGROUP_KEPT = keys.by_key(
    {
        "text": "AllowedRAMSpace AllowedSwapSpace MaxRAMPercent MaxSwapPercent",
        "number": "MinRAMSpace MemorySwappiness",
        "switch": "SignalChildrenProcesses",
    }
)


def cluster_wide(rows: list[Row]) -> list[Setting]:
    settings: list[Setting] = []
    for row in rows:
        first = next(iter(row))
        if first in ("downnodes", "frontendname"):
            settings.append(row[first])
        elif first not in _ROWS:
            settings += (each for each in row.values() if each.value)
    return settings


def add_settings(settings: list[Setting], copier: Copier, draft: Draft) -> None:
    conf = draft.section("slurm", "conf")
    for setting in settings:
        lower = setting.key.lower()
        if lower in keys.PROGRAMS:
            _add_program(keys.PROGRAMS[lower][0], setting, copier, draft)
        elif lower == "accountingstoragetype" and not setting.value.lower().endswith("none"):
            draft.section("services", "accounting")
            draft.changed(setting.place, str(setting), "the cluster starts a database of its own")
        elif lower in keys.KEPT:
            key, form = keys.KEPT[lower]
            if value := _adapted(
                key, kept_value(key, form, setting, draft), setting, copier, draft
            ):
                conf[key] = int(value) if re.fullmatch("[1-9][0-9]{0,17}|0", value) else value
        elif lower != "plugstackconfig":
            draft.dropped(setting.place, setting.key, keys.why_dropped(setting.key))
    has_accounting = "accounting" in draft.table.get("services", {})
    for setting in () if has_accounting else settings:
        key = keys.KEPT.get(setting.key.lower(), ("", ""))[0]
        if key in _UNSET_WITH_ACCOUNTING and conf.pop(key, None):
            draft.dropped(setting.place, key, "the site has no accounting database")
    for key in (*_UNSET, *(_UNSET_WITH_ACCOUNTING if has_accounting else ())):
        conf.setdefault(key, False)


def kept_value(key: str, form: str, setting: Setting, draft: Draft) -> str:
    """Less what the cluster cannot have. It may be empty."""
    if line_with_secret(setting.value):
        draft.dropped(setting.place, key, "keys and passwords are never copied")
        return ""
    value = setting.checked(form)
    if key not in _UNWANTED_ITEMS:
        return value
    pattern, reason = _UNWANTED_ITEMS[key]
    unwanted = [each for each in setting.items if re.fullmatch(pattern, each, re.IGNORECASE)]
    if unwanted:
        draft.dropped(setting.place, f"{key}={','.join(unwanted)}", reason)
    return ",".join(each for each in setting.items if each not in unwanted)


def _adapted(key: str, value: str, setting: Setting, copier: Copier, draft: Draft) -> str:
    if key == "SelectType" and not value.lower().endswith(("linear", "cons_tres")):
        draft.changed(setting.place, str(setting), "select/cons_tres has taken its place")
        return "select/cons_tres"
    if key == "SchedulerParameters":
        return value and f"{value},{PROMPT_SCHEDULING}"
    if key == "Licenses":
        return value.replace("*", ":")
    for kind, plugins_key in SLURM_KEYS.items():
        names = [each.removeprefix(f"{kind}/") for each in value.split(",")]
        if key == plugins_key and "lua" in names and not copier.lua_plugin(kind):
            draft.dropped(setting.place, f"{key}=lua", f"no {kind}.lua was copied")
            return ",".join(each for each in names if each != "lua")
    return value


def _add_program(key: str, setting: Setting, copier: Copier, draft: Draft) -> None:
    conf = draft.section("slurm", "conf")
    if not (program := copier.programs(setting)):
        return
    if key == "TaskProlog":
        reason = "it runs inside a step's container, so enroot's mounts.d must put it there"
        draft.add_outcome("Left to you", setting.place, key, reason)
    if key not in ("Prolog", "Epilog"):
        conf[key] = program
        return
    if key not in conf:
        # slxc's own may be replaced by the site's, and would run its prolog.d a second time.
        name = key.lower()
        script = render(f"slurm/{name}", {}).replace(
            f"{SLURM_FOLDER}/{name}.d", f"/etc/slxc/{name}.d"
        )
        copier.generate(f"/etc/slxc/{name}", script)
        conf[key] = [f"/etc/slxc/{name}"]
        draft.changed(setting.place, key, "slxc's own script runs as well, which containers need")
    conf[key].append(program)


def add_cgroup_settings(rows: list[Row], draft: Draft) -> None:
    """A limit that is on is left to slxc, which knows whether the host can enforce it."""
    conf = draft.section("cgroup", "conf")
    settings = {key: each for row in rows for key, each in row.items()}
    for key in _LIMITS:
        if not ((limit := settings.pop(key.lower(), None)) and limit.is_on):
            conf[key] = "no"
    for lower, setting in settings.items():
        if lower in _CGROUP_KEPT:
            key, form = _CGROUP_KEPT[lower]
            conf[key] = setting.checked(form)
        else:
            draft.dropped(setting.place, setting.key, "a node's init prepares its cgroups")
