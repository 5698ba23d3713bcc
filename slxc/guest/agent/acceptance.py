"""Has the node's Slurm load what was installed, and finds out whether it did."""

import os
import re
import time

from slxc.guest.agent import daemons, last_good
from slxc.guest.agent.layout import LAYOUT, script
from slxc.guest.agent.system import Failure, attempt, read, remove, write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_SUBMIT_SCRIPT = "/etc/slurm/job_submit.lua"
# Both listen before they have loaded their plugins, or listen on through a reconfigure.
_REQUESTS = {"slurmctld": [script("node-states")], "slurmd": ["scontrol", "show", "slurmd"]}
_NOT_LOADED = r"dlopen\(|Failed to load|Incompatible Slurm|cli_filter context|Invalid line|config"
_SLXCS = ("software", "configuration", "scripts", "service_definitions", "libraries")
_SECONDS_TO_RECONFIGURE, _MOST_CHANGED_LINES, _IN_OPEN = 10, 10, 0x20


def confirm(
    operation: str,
    probes: dict[str, daemons.Probe],
    patience: float,
    is_reconfigured: bool,
    is_in_control: bool,
    is_login: bool,
) -> list[str]:
    """Gives the daemons that it restarted. `probes` has those that load Slurm, in their order."""
    if not last_good.is_unconfirmed():
        return []
    change = last_good.Change()
    running = [each for each in probes if _is_meant_to_run(each)]

    def is_outdated(daemon: str) -> bool:
        return daemons.instance(daemon) == change.outdated.get(daemon)

    restarted = [
        each
        for each in running
        if _has_failed(each) or (is_outdated(each) and not _loaded(each).isdisjoint(change.paths))
    ]
    if is_reconfigured and "slurmd" in set(running).difference(restarted):
        has_heard = _comes_true(lambda: not is_outdated("slurmd"), _SECONDS_TO_RECONFIGURE)
        restarted += [] if has_heard else ["slurmd"]
    for daemon in restarted:
        daemons.restart(daemon)
    if is_login:
        _check_commands()
    for daemon in running:
        if not is_outdated(daemon):
            _await_answer(daemon, probes[daemon], patience)
    has_old_script = is_in_control and is_outdated("slurmctld") and _may_concern_lua(change.paths)
    if has_old_script and not _load_submit_script():
        daemons.restart("slurmctld")
        _await_answer("slurmctld", probes["slurmctld"], patience)
        restarted.append("slurmctld")
    change.confirm(operation)
    return restarted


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
    return os.path.exists(f"{LAYOUT['failures']}/{daemon}")


def _is_meant_to_run(daemon: str) -> bool:
    """Not one that the user has stopped, or the slurmd of a cloud node that is powered down."""
    if pid := daemons.pid_of(daemon):
        return read(f"/proc/{pid}/comm") != "sleep\n"
    return _has_failed(daemon)


def _loaded(daemon: str) -> set[str]:
    return set(read(f"/proc/{daemons.pid_of(daemon) or 0}/maps").split())


def _comes_true(is_so: "Callable[[], bool]", seconds: float) -> bool:
    deadline, pause = time.monotonic() + seconds, 0.01
    while not is_so():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause := min(pause * 1.2, 0.2))
    return True


def _await_answer(daemon: str, probe: daemons.Probe, patience: float) -> None:
    def answers() -> bool:
        if last_words := read(f"{LAYOUT['failures']}/{daemon}"):
            raise Failure(last_words)
        request = _REQUESTS.get(daemon)
        return daemons.answers(probe) and not (request and attempt(*request).returncode)

    if not _comes_true(answers, patience):
        said = "".join(read(_stderr_of(daemon)).splitlines(keepends=True)[-10:])
        raise Failure(f"{said}{daemon} does not answer after {patience:g} s")


def _stderr_of(daemon: str) -> str:
    return f"{LAYOUT['runtime']}/{daemon}.stderr"


def _check_commands() -> None:
    """srun loads its plugins before it reads its options, and goes on without an optional one."""
    said = attempt("timeout", "20", "srun", "--version").stderr
    if re.search(rf"(?m)^srun: (error|fatal): .*({_NOT_LOADED})", said):
        raise Failure(said)


def _may_concern_lua(paths: list[str]) -> bool:
    """A script may have read any file as it was loaded."""
    ours = tuple(f"{LAYOUT[each]}/" for each in _SLXCS)
    has_lua = any(each.endswith("/job_submit_lua.so") for each in _loaded("slurmctld"))
    return has_lua and not all(each.startswith(ours) for each in paths)


def _load_submit_script() -> bool:
    """slurmctld does that at a submission, and only logs a failure. False if it never looked."""
    import ctypes

    libc, log = ctypes.CDLL(None), _stderr_of("slurmctld")
    opened, logged = libc.inotify_init1(os.O_NONBLOCK), os.path.getsize(log)
    libc.inotify_add_watch(opened, _SUBMIT_SCRIPT.encode(), _IN_OPEN)
    if not os.path.exists(_SUBMIT_SCRIPT):
        raise Failure(f"{_SUBMIT_SCRIPT} is missing, and JobSubmitPlugins has lua")
    # It reads the script again only if that is a whole second younger than the last that it read.
    versions = filter(os.path.exists, [_SUBMIT_SCRIPT, last_good.copy_of(_SUBMIT_SCRIPT)])
    modified = max(map(os.path.getmtime, versions)) + 1
    os.utime(_SUBMIT_SCRIPT, (modified, modified))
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
