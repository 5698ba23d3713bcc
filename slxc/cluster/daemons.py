"""The daemons that a node's init supervises. images/node has the other half of this."""

from typing import TYPE_CHECKING

from slxc.spec import CONTROLLER
from slxc.spec.basics import least_patience

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec

LOGS = {
    "slurmctld": "/var/log/slurm/slurmctld.log",
    "slurmd": "/var/log/slurm/slurmd.log",
    "munged": "/var/log/munge/munged.log",
    "syslog": "/var/log/syslog",
    "registry": "/var/log/registry.log",
    "dockerd": "/var/log/dockerd.log",
    "condor": "/var/log/condor/MasterLog",
    "mariadb": "/var/log/mariadb.log",
    "slurmdbd": "/var/log/slurm/slurmdbd.log",
    "slurmrestd": "/var/log/slurm/slurmrestd.log",
    "sshd": "/var/log/sshd.log",
}
START_FIRST = ("munged", "mariadb", "slurmdbd")
"""In this order, since the others wait for them."""
INIT = ("/usr/bin/tini", "--", "/usr/sbin/slxc-init")
"""Its arguments are the daemons to run."""
FAILURES_COMMAND = ["sh", "-c", "cat /run/slxc/failed/* 2>/dev/null || true"]
PLUGINS_COMMAND = ["/usr/libexec/slxc/list-plugins"]
NODE_STATES_COMMAND = ["/usr/libexec/slxc/node-states"]


def start_timeout() -> int:
    """Seconds. On a host that is too slow for Slurm's time-outs, a start is slow too."""
    return max(60, 4 * least_patience())


def daemons_of(node: str) -> tuple[str, ...]:
    if node == CONTROLLER:
        return ("slurmctld", "munged", "syslog", "registry")
    return ("slurmd", "munged", "syslog")


def services_of(spec: "ClusterSpec") -> dict[str, list[str]]:
    """The further daemons of those nodes that have any."""
    condor = ["condor"] if spec.services.htcondor else []
    nodes = (name for name, group in spec.compute_nodes.items() if group.docker)
    own = [
        *(["mariadb", "slurmdbd"] if spec.services.accounting else []),
        *(["slurmrestd"] if spec.services.slurmrestd else []),
        *(["sshd"] if spec.services.ssh else []),
        *condor,
    ]
    return ({CONTROLLER: own} if own else {}) | {name: ["dockerd", *condor] for name in nodes}


def stop_command(daemon: str) -> list[str]:
    # force-stop exits 1 when it had to kill, which is a stop all the same.
    script = 'sv -w 5 force-stop "$1" || sv -w 5 stop "$1"'
    return ["sh", "-c", script, "stop", f"/run/slxc/service/{daemon}"]


def start_command(daemons: list[str]) -> list[str]:
    # sv sends nothing if the status says "up", as it does while a stop waits to be read.
    script = """for each; do
        rm -f "/run/slxc/failed/$each"
        sv up "/run/slxc/service/$each"
        printf u >"/run/slxc/service/$each/supervise/control"
    done"""
    return ["sh", "-ec", script, "start", *daemons]


def probe_command(daemon: str) -> list[str]:
    """Succeeds once the daemon takes requests."""
    listens = 'ss -Hlp --tcp | grep -qF "$1"'
    script = {
        "munged": "[ -S /run/munge/munge.socket.2 ] && munge --no-input",
        "syslog": "ss -Hxa | grep -q /dev/log",
        "registry": "ss -Hlx | grep -q registry.sock && ss -Hltn | grep -q ':443 '",
        "dockerd": "docker version",
        "mariadb": "mariadb-admin ping",
        "condor": "/usr/libexec/slxc/condor-is-ready",
    }
    return ["sh", "-c", script.get(daemon, listens), "probe", daemon]
