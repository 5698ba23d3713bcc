"""Has the node's Slurm load what was installed, and finds out whether it did."""

import os
import re
import time

from slxc.guest.agent import daemons, last_good, packed
from slxc.guest.agent.layout import LAYOUT, script
from slxc.guest.agent.system import Failure, attempt, read, remove, write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_SUBMIT_SCRIPT = "/etc/slurm/job_submit.lua"
# Both listen before they have loaded their plugins, or listen on through a reconfigure.
_REQUESTS = {"slurmctld": [script("node-states")], "slurmd": ["scontrol", "show", "slurmd"]}
_FILTER_SCRIPT, _SERVED = "/etc/slurm/cli_filter.lua", "/run/slurm/conf"
_VERSION = ("srun", "--version")
_SLXCS = ("software", "configuration", "scripts", "service_definitions", "libraries")
_SECONDS_TO_RECONFIGURE, _MOST_CHANGED_LINES, _IN_OPEN = 10, 10, 0x20


def confirm(
    operation: str,
    probes: dict[str, daemons.Probe],
    patience: float,
    is_reconfigured: bool,
    is_in_control: bool,
    is_login: bool,
) -> dict[str, list[str]]:
    """Gives the daemons that run, and those that it restarted. `probes` has all that load Slurm."""
    running = [each for each in probes if _is_meant_to_run(each)]
    if not last_good.is_unconfirmed():
        return {"running": running, "restarted": []}
    change = last_good.Change()

    def is_outdated(daemon: str) -> bool:
        if daemon not in change.outdated:
            return False
        before = set(change.outdated[daemon].split("\n"))
        return not before.isdisjoint(daemons.instance(daemon).split("\n"))

    def has_heard(daemon: str) -> bool:
        seconds = _SECONDS_TO_RECONFIGURE + len(daemons.processes_of(daemon)) // 2
        return _comes_true(lambda: not is_outdated(daemon), seconds)

    restarted = [
        each
        for each in running
        if _has_failed(each) or (is_outdated(each) and not _loaded(each).isdisjoint(change.paths))
    ]
    for daemon in {"slurmd", packed.DAEMON}.intersection(running).difference(restarted):
        if is_reconfigured and not has_heard(daemon):
            restarted.append(daemon)
    for daemon in restarted:
        daemons.restart(daemon)
    for daemon in running:
        if not is_outdated(daemon):
            _await_answer(daemon, probes[daemon], patience)
    if _FILTER_SCRIPT in change.paths and os.path.isdir(_SERVED) and read(_FILTER_SCRIPT):
        write(f"{_SERVED}/cli_filter.lua", read(_FILTER_SCRIPT))
    if is_login:
        _check_commands(change.paths)
    is_left = "slurmctld" in running and is_outdated("slurmctld")
    if is_left and not _reload_policies(change.paths, is_in_control):
        daemons.restart("slurmctld")
        _await_answer("slurmctld", probes["slurmctld"], patience)
        restarted.append("slurmctld")
    change.confirm(operation)
    return {"running": running, "restarted": restarted}


def changed_settings(operation: str) -> list[str]:
    """Each new line of Slurm's files with its place, since Slurm names few of those it refuses."""
    found, change = [], last_good.Change()
    for path in change.paths if change.is_part_of(operation) else ():
        if re.fullmatch(r"/etc/slurm/(?!slurmdbd).*\.conf", path):
            old = set(read(last_good.copy_of(path)).splitlines())
            lines = enumerate(read(path).splitlines(), 1)
            found += [
                f"{path}:{number}: {line}"
                for number, line in lines
                if line not in old and line.partition("#")[0].strip()
            ]
    return found[:_MOST_CHANGED_LINES]


def _has_failed(daemon: str) -> bool:
    return bool(daemons.failure_of(daemon))


def _is_meant_to_run(daemon: str) -> bool:
    """Not one that the user has stopped, or the slurmd of a cloud node that is powered down."""
    if pid := daemons.pid_of(daemon):
        return read(f"/proc/{pid}/comm") != "sleep\n"
    return _has_failed(daemon)


def _loaded(daemon: str) -> set[str]:
    return {
        word
        for pid in daemons.processes_of(daemon)[:1]
        for word in read(f"/proc/{pid}/maps").split()
    }


def _comes_true(is_so: "Callable[[], bool]", seconds: float) -> bool:
    deadline, pause = time.monotonic() + seconds, 0.01
    while not is_so():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause := min(pause * 1.2, 0.2))
    return True


def _await_answer(daemon: str, probe: daemons.Probe, patience: float) -> None:
    def answers() -> bool:
        if last_words := daemons.failure_of(daemon):
            raise Failure(last_words)
        if not daemons.answers(probe):
            return False
        return not ((request := _request_to(daemon)) and attempt(*request).returncode)

    if not _comes_true(answers, patience):
        said = "".join(read(_stderr_of(daemon)).splitlines(keepends=True)[-10:])
        raise Failure(f"{said}{daemon} does not answer after {patience:g} s")


def _request_to(daemon: str) -> list[str]:
    if daemon != packed.DAEMON:
        return _REQUESTS.get(daemon, [])
    # One speaks for all, since they load the same files.
    node = next(iter(packed.slurmds()), None)
    there = [packed.PROGRAM, "enter", f"{node}", "env", f"SLURMD_NODENAME={node}"]
    return [*there, *_REQUESTS["slurmd"]] if node else []


def _stderr_of(daemon: str) -> str:
    return f"{LAYOUT['runtime']}/{daemon}.stderr"


def _check_commands(changed: list[str]) -> None:
    """srun loads its plugins before it reads its options, and goes on without an optional one."""
    done = attempt("timeout", "20", script("run-as"), "user1", "", "SLXC_OWN=1", "--", *_VERSION)
    if "there is no user" in done.stderr:  # its directory is down
        done = attempt("timeout", "20", *_VERSION)
    names = [os.path.basename(each) for each in changed if each.endswith(".so")]
    unloaded = re.findall(r"(?m)^srun: error: .*(?:dlopen\(|Incompatible Slurm).*", done.stderr)
    if done.returncode != 0 or any(name in line for line in unloaded for name in names):
        raise Failure(done.stderr or f"srun --version ends with the status {done.returncode}")


def _reload_policies(changed: list[str], is_in_control: bool) -> bool:
    """A job_submit plugin may have read any file. False if that takes a restart of slurmctld."""
    ours = tuple(f"{LAYOUT[each]}/" for each in _SLXCS)
    if all(each.startswith(ours) for each in changed):
        return True
    write(LAYOUT["files_changed"], "yes\n")  # at which one in Python starts afresh
    # slurmctld reads the files that it serves only as it starts.
    if _FILTER_SCRIPT in changed and "enable_configless" in read("/etc/slurm/slurm.conf"):
        return False
    if not any(each.endswith("/job_submit_lua.so") for each in _loaded("slurmctld")):
        return True
    if not os.path.exists(_SUBMIT_SCRIPT):
        raise Failure(f"{_SUBMIT_SCRIPT} is missing, and JobSubmitPlugins has lua")
    return _load_submit_script(is_in_control)


def _load_submit_script(is_in_control: bool) -> bool:
    """slurmctld does that at a submission, and only logs a failure. False if it never looked."""
    import ctypes

    libc, log = ctypes.CDLL(None), _stderr_of("slurmctld")
    opened, logged = libc.inotify_init1(os.O_NONBLOCK), os.path.getsize(log)
    libc.inotify_add_watch(opened, _SUBMIT_SCRIPT.encode(), _IN_OPEN)
    # It reads the script again only if that is a whole second younger than the last that it read.
    versions = filter(os.path.exists, [_SUBMIT_SCRIPT, last_good.copy_of(_SUBMIT_SCRIPT)])
    modified = max(map(os.path.getmtime, versions)) + 1
    os.utime(_SUBMIT_SCRIPT, (modified, modified))
    if not is_in_control:
        return True
    _submit_in_vain()
    with open(log, "rb") as file:
        file.seek(logged)
        said = os.fsdecode(file.read())
    if refusal := re.search(r"(?s)job_submit/lua: .*?, using previous script", said):
        raise Failure(refusal[0].removesuffix(", using previous script"))
    try:
        return bool(os.read(opened, 4096))
    except OSError:  # an earlier plugin has refused the job
        return False


def _submit_in_vain() -> None:
    """Past the plugins of commands, and to no partition, so that it takes no job's id."""
    conf = f"{LAYOUT['runtime']}/no-plugins.conf"
    write(conf, 'Include /etc/slurm/slurm.conf\nCliFilterPlugins=""\nPlugStackConfig=/dev/null\n')
    options = ["--test-only", "--job-name=slxc-reload", "--partition=slxc-reload", "--wrap=true"]
    attempt("env", f"SLURM_CONF={conf}", "sbatch", *options)
    remove(conf)
