"""What only some releases of Slurm have."""

import re

from slxc.site.draft import Draft, Place
from slxc.spec.releases import PACKAGED_RELEASES

# A key of any of Slurm's files, or a key with one item of its list.
_SINCE = {
    "23.02": r"""
        MaxBatchRequeue | PreemptParameters | SuspendExcStates | MaxCPUsPerSocket | PowerDownOnIdle
        | PrologFlags=ForceRequeueOnFail | AccountingStoreFlags=job_extra
        | HealthCheckNodeState=NONDRAINED_IDLE | ReconfigFlags=KeepPowerSaveSettings
        | SlurmctldParameters=(rl_\w+|validate_nodeaddr_threads) | TopologyParam=SwitchAsNodeRank
        | LaunchParameters=ulimit_pam_adopt | JobAcctGatherParams=DisableGPUAcct
        | ScronParameters=explicit_scancel
        | job_container\.conf:(Dirs|Shared)
        | oci\.conf:(DisableHooks|(RunTime)?EnvExclude|MountSpoolDir|Srun(Path|Args)|\w+Debug)
        | oci\.conf:(DebugFlags|IgnoreFileConfigJson|CreateEnvFile=(null|newline|disabled))""",
    "23.11": r"""
        AuthType=auth/slurm | TopologyPlugin=topology/block | TopologyParam=Route(Part|Tree)
        | SignalChildrenProcesses | SlurmctldParameters=(no_quick_restart|disable_triggers)
        | SchedulerParameters=(extra_constraints|time_min_as_soft_limit|max_submit_line_size)
        | job_container\.conf:BasePath=none""",
    "24.05": r"""
        ExclusiveTopo | PrologFlags=RunInJob | AccountingStoreFlags=no_stdio
        | SlurmctldParameters=(enable_stepmgr|max_powered_nodes)""",
    "24.11": r"""
        SlurmctldParameters=(conmgr_\w+|ignore_constraint_validation)
        | SchedulerParameters=(bf_allow_magnetic_slot|bf_topopt_\w+)
        | TopologyParam=TopoMaxSizeUnroll | job_container\.conf:(EntireStepInNS|CloneNS\w+)""",
    "25.05": r"(Prolog|Epilog)Timeout",
    "25.11": r"NamespaceType",
}
_GONE_IN = {"23.02": r"LaunchType", "23.11": r"SelectType=select/cons_res"}


def why_lacking(subject: str, release: str) -> str | None:
    """`subject` is such as MaxBatchRequeue, PrologFlags=RunInJob or oci.conf:SrunPath."""

    def bound(table: dict[str, str]) -> str | None:
        fits = (each for each in table if re.fullmatch(rf"(?ix)({table[each]})(=.*)?", subject))
        return next(fits, None)

    if (first := bound(_SINCE)) and release < first:
        able = next(each for each in PACKAGED_RELEASES if each >= first)
        return f"Slurm {release} does not have it yet. Keep it with --slurm {able}"
    if (gone := bound(_GONE_IN)) and release >= gone:
        return f"Slurm {release} no longer has it"
    return None


def drop_if_lacking(subject: str, place: Place, draft: Draft) -> bool:
    if reason := why_lacking(subject, draft.release):
        draft.dropped(place, subject.split(".conf:")[-1], reason)
    return bool(reason)
