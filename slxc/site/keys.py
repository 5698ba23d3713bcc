"""What becomes of each key of slurm.conf, as Slurm 24.11 knows them."""

import re
from collections.abc import Mapping
from difflib import get_close_matches


def by_key(groups: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """Each key in lower case, with its usual spelling and its group."""
    return {key.lower(): (key, group) for group, keys in groups.items() for key in keys.split()}


KEPT = by_key(
    {
        "number": """CompleteWait DefCpuPerGPU DefMemPerCPU DefMemPerGPU DefMemPerNode EioTimeout
            FairShareDampeningFactor FirstJobId InactiveLimit JobFileAppend JobRequeue
            KillOnBadExit KillWait MaxArraySize MaxBatchRequeue MaxJobCount MaxJobId MaxMemPerCPU
            MaxMemPerNode MaxStepCount MaxTasksPerNode MinJobAge OverTimeLimit PriorityWeightAge
            PriorityWeightAssoc PriorityWeightFairshare PriorityWeightJobSize
            PriorityWeightPartition PriorityWeightQOS PrologEpilogTimeout PropagatePrioProcess
            ResvOverRun SchedulerTimeSlice UnkillableStepTimeout VSizeFactor WaitTime
            HealthCheckInterval""",
        "time": "PreemptExemptTime PriorityCalcPeriod PriorityDecayHalfLife PriorityMaxAge",
        "switch": "DisableRootJobs PriorityFavorSmall",
        "text": """AccountingStorageEnforce AccountingStorageTRES AccountingStoreFlags
            BcastExclude BcastParameters CliFilterPlugins DependencyParameters EnforcePartLimits
            GresTypes HealthCheckNodeState InteractiveStepOptions JobAcctGatherFrequency
            JobAcctGatherParams JobAcctGatherType JobSubmitPlugins LaunchParameters Licenses
            MCSParameters MCSPlugin MpiDefault MpiParams PreemptMode PreemptParameters PreemptType
            PriorityFlags PriorityParameters PriorityType PriorityUsageResetPeriod
            PriorityWeightTRES PrivateData PrologFlags PropagateResourceLimits
            PropagateResourceLimitsExcept ReconfigFlags RequeueExit RequeueExitHold
            SchedulerParameters SchedulerType ScronParameters SelectType SelectTypeParameters
            TaskPlugin X11Parameters""",
    }
)
PROGRAMS = by_key(
    {
        "program": """Prolog Epilog PrologSlurmctld EpilogSlurmctld SrunProlog SrunEpilog TaskProlog
            TaskEpilog ResvProlog ResvEpilog HealthCheckProgram UnkillableStepProgram"""
    }
)
_DROPPED = {
    "the cluster has its own name, hosts and ports": r"""
        ClusterName | Control(Machine|Addr) | Backup(Controller|Addr) | Slurmctld(Host|Addr)
        | (Slurmctld|Slurmd)Port | SrunPortRange | CommunicationParameters | TreeWidth
        | FederationParameters | SlurmctldPrimary(On|Off)Prog | MaxNodeCount""",
    "the cluster has its own keys and database, and no password is copied": r"""
        Auth(Type|Info|Alt\w+) | (Cred|Crypto)Type | JobCredential\w+ | HashPlugin | TLS\w+
        | Certmgr\w+ | AccountingStorage\w+ | MaxDBDMsgs | TrackWCKey""",
    "slxc sets up the daemons, their folders and their logs": r"""
        Slurmd?User | \w+(PidFile|LogFile|Debug) | SlurmdSpoolDir | StateSaveLocation | PluginDir
        | DebugFlags | LogTimeFormat | SlurmSchedLogLevel | (Slurmctld|Slurmd)Parameters | TmpFS
        | JobComp\w+ | ProctrackType | GroupUpdate\w+ | PrEp(Plugins|Parameters) | UsePAM
        | DataParserParameters""",
    "slxc's own values let Slurm notice a fault, and its repair, in seconds": r"""
        (Slurmctld|Slurmd|Message|BatchStart|TCP|GetEnv)Timeout | ReturnToService | EpilogMsgTime
        | KeepAliveTime""",
    "nodes lack the site's hardware": r"""
        AcctGather\w+ | Switch(Type|Parameters) | Topology\w+ | RoutePlugin | [CG]puFreq\w+
        | BurstBuffer\w+ | NodeFeaturesPlugins | AllowSpecResourcesUsage | TaskPluginParam""",
    "nodes lack that plugin or its configuration": r"JobContainerType | PrioritySiteFactor\w+",
    "nodes send no mail": r"Mail(Prog|Domain)",
    "nodes are never powered down or up": r"(Suspend|Resume)\w+ | RebootProgram",
    "every node starts in service": r"DownNodes",
    "Slurm 24.11 no longer has it": r"""
        FastSchedule | CacheGroups | Checkpoint\w+ | JobCheckpointDir | LaunchType | FrontendName
        | Scheduler(Port|Auth|RootFilter) | SallocDefaultCommand | AccountingStoreJobComment
        | MemLimitEnforce | CoreSpecPlugin | ExtSensors\w+ | Power(Plugin|Parameters) | Layouts
        | SbcastParameters | MsgAggregationParams | DefaultStorage\w+ | ChosLoc""",
}


def why_dropped(key: str) -> str:
    for reason, pattern in _DROPPED.items():
        if re.fullmatch(pattern, key, re.IGNORECASE | re.VERBOSE):
            return reason
    return why_unknown(key, KEPT | PROGRAMS | by_key({"row": "NodeName PartitionName NodeSet"}))


def why_unknown(key: str, known: Mapping[str, tuple[str, str]]) -> str:
    nearest = get_close_matches(key.lower(), known, n=1, cutoff=0.8)
    guess = f". Is it {known[nearest[0]][0]}?" if nearest else ""
    return f"Slurm 24.11 has no such key{guess}"
