"""What becomes of each key of slurm.conf, whatever the release of Slurm."""

import re
from collections.abc import Mapping
from difflib import get_close_matches

NO_HARDWARE = "nodes lack the site's hardware"
NO_CLOUD = "only nodes with State=CLOUD are powered down, and the cluster has none"
OWN_POWER = "slxc's own programs and time-outs power nodes down and up"
FOR_PMIX = "for PMIx, set mpi = true under [services]"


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
            HealthCheckInterval PrologTimeout EpilogTimeout""",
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
            TaskPlugin X11Parameters SlurmctldParameters LaunchType TopologyParam""",
    }
)
POWER = by_key({"number": "SuspendTime SuspendRate ResumeRate", "text": "SuspendExcStates"})
PROGRAMS = by_key(
    {
        "program": """Prolog Epilog PrologSlurmctld EpilogSlurmctld SrunProlog SrunEpilog TaskProlog
            TaskEpilog ResvProlog ResvEpilog HealthCheckProgram UnkillableStepProgram"""
    }
)
_DROPPED = {
    "the cluster has its own hosts and ports": r"""
        (Control|Backup|Slurmctld)Addr | (Slurmctld|Slurmd)Port | SrunPortRange | TreeWidth
        | CommunicationParameters | RoutePlugin | SlurmctldPrimary(On|Off)Prog | MaxNodeCount""",
    "the cluster has its own keys and database, and no password is copied": r"""
        Auth(Type|Info|Alt\w+) | (Cred|Crypto)Type | JobCredential\w+ | HashPlugin | TLS\w+
        | Cert(mgr|gen)\w+ | AccountingStorage\w+ | MaxDBDMsgs | TrackWCKey""",
    "slxc sets up the daemons, their folders and their logs": r"""
        Slurmd?User | \w+(PidFile|LogFile|Debug) | SlurmdSpoolDir | StateSaveLocation | PluginDir
        | DebugFlags | LogTimeFormat | SlurmSchedLogLevel | SlurmdParameters | TmpFS
        | JobComp\w+ | ProctrackType | GroupUpdate\w+ | PrEp(Plugins|Parameters) | UsePAM
        | DataParserParameters""",
    "slxc's own values let Slurm notice a fault, and its repair, in seconds": r"""
        (Slurmctld|Slurmd|Message|BatchStart|TCP|GetEnv)Timeout | ReturnToService | EpilogMsgTime
        | KeepAliveTime""",
    NO_HARDWARE: r"""
        AcctGather\w+ | Switch(Type|Parameters) | [CG]puFreq\w+ | BurstBuffer\w+ | TaskPluginParam
        | NodeFeaturesPlugins | AllowSpecResourcesUsage | CoreSpecPlugin | ExtSensors\w+
        | Power(Plugin|Parameters) | FrontendName""",
    "nodes lack that plugin or its configuration": r"""
        PrioritySiteFactor\w+ | SlurmctldPlugstack | MetricsType | (Http|Url)ParserType""",
    "nodes send no mail": r"Mail(Prog|Domain)",
    OWN_POWER: r"(Suspend|Resume)\w+ | RebootProgram",
    "every node starts in service": r"DownNodes",
    "Slurm {release} no longer has it": r"""
        FastSchedule | CacheGroups | Checkpoint\w+ | JobCheckpointDir | Layouts | ChosLoc
        | Scheduler(Port|Auth|RootFilter) | SallocDefaultCommand | AccountingStoreJobComment
        | MemLimitEnforce | MsgAggregationParams | DefaultStorage\w+""",
}


def why_dropped(key: str, release: str) -> str:
    for reason, pattern in _DROPPED.items():
        if re.fullmatch(pattern, key, re.IGNORECASE | re.VERBOSE):
            return reason.format(release=release)
    rows = by_key({"row": "NodeName PartitionName NodeSet"})
    return why_unknown(key, KEPT | POWER | PROGRAMS | rows, release)


def why_unknown(key: str, known: Mapping[str, tuple[str, str]], release: str) -> str:
    nearest = get_close_matches(key.lower(), known, n=1, cutoff=0.8)
    guess = f". Is it {known[nearest[0]][0]}?" if nearest else ""
    if release > "24.11":  # its list of keys may be longer than this one
        return f"slxc knows no such key. If Slurm {release} has it, add it yourself{guess}"
    return f"Slurm {release} has no such key{guess}"
