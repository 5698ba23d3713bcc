"""Commands that break a cluster on purpose."""

from typing import Annotated

from typer import Argument, Option, Typer

from slxc import faults
from slxc.cli.options import Name
from slxc.cluster import Fault, attach
from slxc.connection import connect_to
from slxc.errors import SlxcError
from slxc.state.faults import in_force

app = Typer(help="Break the cluster on purpose, and undo that.", no_args_is_help=True)
Nodes = Annotated[str, Argument(help="A hostlist, such as cn1 or cn[1-4].")]
Command = Annotated[str, Argument(help="One of Slurm's, such as sbatch.")]
Times = Annotated[int, Option(min=0, help="How many calls it hits. 0 is all until `undo`.")]


@app.command()
def kill(nodes: Nodes, name: Name = None) -> None:
    """Pull the plug. Disks are kept."""
    _announce(attach(name).faults.kill(nodes))


@app.command()
def freeze(nodes: Nodes, name: Name = None) -> None:
    """Suspend every process. Connections stay open, and nothing answers."""
    _announce(attach(name).faults.freeze(nodes))


@app.command()
def reboot(nodes: Nodes, name: Name = None) -> None:
    """Pull the plug and start again."""
    print(attach(name).faults.reboot(nodes))


@app.command()
def stop_daemon(
    nodes: Nodes, daemon: Annotated[str, Argument(help="Such as slurmd.")], name: Name = None
) -> None:
    """Stop a daemon."""
    _announce(attach(name).faults.stop_daemon(nodes, daemon))


@app.command()
def pause_daemon(
    nodes: Nodes, daemon: Annotated[str, Argument(help="Such as slurmctld.")], name: Name = None
) -> None:
    """Have a daemon keep its socket and not answer."""
    _announce(attach(name).faults.pause_daemon(nodes, daemon))


@app.command()
def cut(
    nodes: Nodes,
    others: Annotated[str | None, Argument(help="Default: all the rest.")] = None,
    name: Name = None,
) -> None:
    """Drop all packets between two groups of nodes."""
    _announce(attach(name).faults.cut(nodes, others))


@app.command()
def fill_disk(
    nodes: Nodes, folder: Annotated[str, Argument(help="Or /tmp.")] = "/local", name: Name = None
) -> None:
    """Leave no space on a scratch disk. The host's disk is not touched."""
    _announce(attach(name).faults.fill_disk(nodes, folder))


@app.command()
def fail_resume(nodes: Nodes, name: Name = None) -> None:
    """Keep cloud nodes off when Slurm asks for them."""
    _announce(attach(name).faults.fail_resume(nodes))


@app.command()
def gpu(
    nodes: Nodes,
    index: Annotated[int, Argument(help="The GPU's, in each of the nodes.")],
    kind: Annotated[str, Argument(help="lost, xid, ecc, hot, hang or mismatch.")],
    xid: Annotated[int | None, Option(help="For the kind xid. Default: 62.")] = None,
    name: Name = None,
) -> None:
    """Have a simulated GPU fail."""
    _announce(attach(name).faults.gpu(nodes, index, kind, xid=xid))


@app.command()
def lose_reply(command: Command, times: Times = 1, name: Name = None) -> None:
    """Have a command's request take effect, and the command time out."""
    _announce(attach(name).faults.lose_reply(command, times or None))


@app.command()
def fail_command(
    command: Command,
    times: Times = 1,
    error: Annotated[
        str, Option(help="unreachable, timeout, or a refusal's text.")
    ] = "unreachable",
    name: Name = None,
) -> None:
    """Have a command fail, with no effect."""
    _announce(attach(name).faults.fail_command(command, times or None, error))


@app.command()
def delay_command(command: Command, seconds: float, times: Times = 0, name: Name = None) -> None:
    """Have a command take longer."""
    _announce(attach(name).faults.delay_command(command, seconds, times or None))


@app.command()
def delay_accounting(name: Name = None) -> None:
    """Have sacct know nothing of what happens from now on."""
    _announce(attach(name).faults.delay_accounting())


@app.command()
def delay_files(folder: str, seconds: float, name: Name = None) -> None:
    """Have what jobs write in a folder show late, as on NFS."""
    _announce(attach(name).faults.delay_files(folder, seconds))


@app.command()
def undo(
    ids: Annotated[list[int] | None, Argument(help="As `status` shows them. Default: all.")] = None,
    name: Name = None,
) -> None:
    """Undo faults, and wait until Slurm has the nodes back."""
    cluster = connect_to(name)
    active = {each.id: each for each in in_force(cluster.state())}
    for unknown in set(ids or ()) - set(active):
        raise SlxcError(f"no fault {unknown} is in force", cure="`slxc status` lists them.")
    faults.undo(cluster, ids or None)
    print("\n".join(f"Undone: {active[id]}" for id in ids or active) or "No fault is in force")


def _announce(fault: Fault) -> None:
    print(f"fault {fault.id}: {fault}")
