"""slurm.conf's cluster-wide settings become [slurm.conf], and cgroup.conf [cgroup.conf]."""

import re

from slxc.site import keys
from slxc.site.copying import Copier
from slxc.site.draft import Draft
from slxc.site.programs import add_programs
from slxc.site.releases import drop_if_lacking, why_lacking
from slxc.site.secrets import line_with_secret
from slxc.site.syntax import Row, Setting
from slxc.spec.plugins import SLURM_KEYS

PROMPT_SCHEDULING = "batch_sched_delay=0,sched_interval=1,sched_min_interval=0,bf_interval=1"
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
    "SelectTypeParameters": (r"(other_cons|nhc)_.*", keys.NO_HARDWARE),
    "SlurmctldParameters": (
        r"cloud_dns|cloud_reg_addrs|power_save_\w*interval=.*|reboot_from_controller",
        keys.OWN_POWER,
    ),
    "LaunchType": (r"(?!(launch/)?slurm$).*", _NO_PLUGIN),
    "AccountingStorageEnforce": (r"wckeys?", "the site's wckeys are in its database"),
    "TaskPlugin": (r"(?!(task/)?(cgroup|none)$).*", NO_BINDING),
    "MpiDefault": (r"(?!(mpi/)?(none|pmi2)$).*", keys.FOR_PMIX),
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
        (r"bb/.*", keys.NO_HARDWARE),
    ),
}
_RENAMED = {"sbcastparameters": "bcastparameters"}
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


def has_cloud(draft: Draft) -> bool:
    return any(group.get("cloud") for group in draft.table["nodes"])


def add_settings(settings: list[Setting], copier: Copier, draft: Draft) -> None:
    conf = draft.section("slurm", "conf")
    add_programs([each for each in settings if each.key.lower() in keys.PROGRAMS], copier, draft)
    kept = keys.KEPT | (keys.POWER if has_cloud(draft) else {})
    for setting in settings:
        lower = _RENAMED.get(setting.key.lower(), setting.key.lower())
        if lower in kept:
            key, form = kept[lower]
            if value := _adapted(
                key, kept_value(key, form, setting, draft), setting, copier, draft
            ):
                conf[key] = int(value) if re.fullmatch("[1-9][0-9]{0,17}|0", value) else value
        elif lower.startswith(("suspend", "resume")) and not has_cloud(draft):
            draft.dropped(setting.place, setting.key, keys.NO_CLOUD)
        elif lower not in keys.PROGRAMS:
            draft.dropped(setting.place, setting.key, keys.why_dropped(setting.key, draft.release))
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
    if drop_if_lacking(key, setting.place, draft):
        return ""
    value = setting.checked(form)
    if form != "text" or key == "SelectType":
        return value
    lacking = [e for e in setting.items if drop_if_lacking(f"{key}={e}", setting.place, draft)]
    if key not in _UNWANTED_ITEMS and not lacking:
        return value
    pattern, reason = _UNWANTED_ITEMS.get(key, ("", ""))
    unwanted = [each for each in setting.items if re.fullmatch(pattern, each, re.IGNORECASE)]
    if unwanted:
        draft.dropped(setting.place, f"{key}={','.join(unwanted)}", reason)
    return ",".join(each for each in setting.items if each not in unwanted + lacking)


def _adapted(key: str, value: str, setting: Setting, copier: Copier, draft: Draft) -> str:
    if key == "SelectType" and (
        not value.lower().endswith(("linear", "cons_tres", "cons_res"))
        or why_lacking(f"{key}=select/{value.rpartition('/')[2]}", draft.release)
    ):
        draft.changed(setting.place, str(setting), "select/cons_tres has taken its place")
        return "select/cons_tres"
    if key == "SchedulerParameters":
        return value and f"{value},{PROMPT_SCHEDULING}"
    if key == "SlurmctldParameters":  # `configless` brings that word
        return ",".join(each for each in value.split(",") if each.lower() != "enable_configless")
    if key == "SuspendTime" and value and not value.isdigit():
        draft.dropped(setting.place, key, "it would turn power saving off, which cloud nodes need")
        return ""
    if key == "TopologyParam" and "TopologyPlugin" not in draft.section("slurm", "conf"):
        draft.dropped(setting.place, key, "the cluster has no topology")
        return ""
    if key == "Licenses":
        return value.replace("*", ":")
    for kind, plugins_key in SLURM_KEYS.items():
        names = [each.removeprefix(f"{kind}/") for each in value.split(",")]
        if key == plugins_key and "lua" in names and not copier.lua_plugin(kind):
            draft.dropped(setting.place, f"{key}=lua", f"no {kind}.lua was copied")
            return ",".join(each for each in names if each != "lua")
    return value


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
            if not drop_if_lacking(key, setting.place, draft):
                conf[key] = setting.checked(form)
        else:
            draft.dropped(setting.place, setting.key, "a node's init prepares its cgroups")
