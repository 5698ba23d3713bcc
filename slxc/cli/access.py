"""Commands that let the host's own programs use the cluster."""

import os
import shlex
import signal
import sys
from typing import Annotated

from typer import Argument, Option

from slxc.cli.options import Name, NodeName
from slxc.cli.output import print_warnings
from slxc.cluster import attach
from slxc.cluster.access import forwarded
from slxc.cluster.cluster import connection_of
from slxc.cluster.host_environment import AS_ROOT, is_run_by_root_unasked
from slxc.connection import connect_to

Port = Annotated[int, Argument(min=1, max=65535, help="In the node. slurmrestd has 6820.")]


def env(name: Name = None) -> None:
    """Put srun, sbatch and the rest on this shell's path: eval "$(slxc env)"."""
    cluster = attach(name)
    record = connection_of(cluster).record
    if is_run_by_root_unasked(record):
        print_warnings([AS_ROOT])
    if record.host_user is None:
        print_warnings(
            [
                "Jobs will run as user1 at home, and see none of your files. To change that, "
                "make the cluster with `slxc up --host`, or with host = true in cluster.toml."
            ]
        )
    elif not record.stand_ins:
        print_warnings(
            [
                f"An earlier slxc made {cluster.name}, so its nodes share neither your home nor "
                "your temporary folder. A new cluster does."
            ]
        )
    variables = cluster.host_environment()
    if "SLXC_REAL_HOME" in variables and os.environ.get("HOME") != variables["HOME"]:
        print(
            f"HOME and TMPDIR are now in {record.stand_ins}, which nodes share and `slxc down` "
            "removes. To keep your own home, write home = true under [host].",
            file=sys.stderr,
        )
    for variable, value in variables.items():
        print(f"export {variable}={shlex.quote(value)}")


def ssh_config(name: Name = None) -> None:
    """Print the login node's entry for ~/.ssh/config, or for `ssh -F`."""
    print(attach(name).ssh_config.read_text(encoding="utf-8"), end="")


def forward(
    port: Port,
    name: Name = None,
    node: NodeName = None,
    local: Annotated[int, Option(min=0, max=65535, help="The host's. Default: a free one.")] = 0,
) -> None:
    """Offer a node's TCP port on 127.0.0.1, until Ctrl-C."""
    with forwarded(connect_to(name).node(node), port, local) as bound:
        print(f"127.0.0.1:{bound}", flush=True)
        signal.pause()
