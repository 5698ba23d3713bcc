"""The command that gives a program a cluster for as long as it runs."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from slxc.cli.options import BackendName, File, NodeCount
from slxc.cli.output import print_warnings, shown_progress
from slxc.cluster import Cluster, lifecycle
from slxc.cluster.cluster import connection_of
from slxc.cluster.temporary import Claim, remove_abandoned
from slxc.connection import engines
from slxc.doctor import unenforced
from slxc.errors import SlxcError
from slxc.report import gather, page_of
from slxc.spec import DEFAULT_FILE, load_spec
from slxc.spec.basics import COMMANDS
from slxc.spec.for_suites import for_a_suite, refuse_without_host

_FORWARDED = (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
# A terminal sends these to the program too.
_OF_THE_TERMINAL = (signal.SIGINT, signal.SIGQUIT)


def run(
    command: Annotated[list[str], Argument(metavar="COMMAND...")],
    slurm: Annotated[str | None, Option(metavar="RELEASE", help="Such as 22.05.")] = None,
    file: File = None,
    backend: BackendName = None,
    nodes: NodeCount = None,
    keep: Annotated[bool, Option("--keep", help="Keep the cluster if the command fails.")] = False,
) -> None:
    """Run a command here with Slurm's commands on its path, on a cluster that lasts as long."""
    written = load_spec(file, backend=backend, nodes=nodes, slurm=slurm)
    refuse_without_host(file or DEFAULT_FILE)
    spec = for_a_suite(written, Path.cwd(), _python_of(command[0]))
    engine = engines.backend_for(spec)
    print_warnings(unenforced(engine.host_facts(), spec))
    remove_abandoned()
    claim, status = Claim("run"), 0
    try:
        with shown_progress() as progress:
            named = spec.model_copy(update={"name": claim.name})
            cluster = lifecycle.bring_up(engine, named, progress, keep=False)
        if status := _run_to_its_end(
            command, cluster.host_environment() | {"SLXC_RUN": claim.name}
        ):
            _leave_report(cluster)
    finally:
        if keep and status:
            claim.keep_cluster()
            print(
                f"Kept the cluster. Remove it with: slxc down --name {claim.name}", file=sys.stderr
            )
        else:
            claim.remove_cluster()
    raise Exit(status)


def _python_of(program: str) -> Path | None:
    """That of the environment which the program is in. One that is missing is refused here."""
    if not (found := shutil.which(program)):
        if program in COMMANDS:
            return None
        raise SlxcError(f"there is no program {program!r}", cure="Check its name and your PATH.")
    python = Path(found).absolute().with_name("python")
    if python.parts[1] in ("usr", "bin") or not python.is_file():
        return None
    # It may be a script that chooses one, as under pyenv.
    asked = [str(python), "-c", "import sys; print(sys.executable)"]
    answer = subprocess.run(asked, capture_output=True, stdin=subprocess.DEVNULL)
    return Path(os.fsdecode(answer.stdout.strip())) if answer.returncode == 0 else None


def _run_to_its_end(command: list[str], variables: dict[str, str]) -> int:
    def pass_on(number: int, _: object) -> None:
        if number in _FORWARDED or not _is_in_foreground():
            program.send_signal(number)

    with subprocess.Popen(command, env=os.environ | variables, close_fds=False) as program:
        before = {each: signal.signal(each, pass_on) for each in (*_FORWARDED, *_OF_THE_TERMINAL)}
        status = program.wait()
    for number, handler in before.items():
        signal.signal(number, handler)
    return status if status >= 0 else 128 - status


def _is_in_foreground() -> bool:
    try:
        with open("/dev/tty", "rb") as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _leave_report(cluster: Cluster) -> None:
    """The command's own status matters more than a report that cannot be written."""
    path = Path(f"slxc-{cluster.name}.html")
    try:
        path.write_text(page_of(gather(connection_of(cluster))), encoding="utf-8")
    except (SlxcError, OSError) as error:
        print_warnings([f"Cannot write a report: {error}"])
    else:
        print(f"slxc wrote a report: {path}", file=sys.stderr)
