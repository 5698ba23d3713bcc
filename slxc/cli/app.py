"""The list of commands, and the one place where errors are printed."""

import errno
import signal
import sys

import typer

from slxc.cli import clusters, doctor, images, nodes, plugins, sandbox
from slxc.cli.output import print_error
from slxc.errors import SlxcError
from slxc.imaging.host import DISK_FULL_CURE

app = typer.Typer(
    help="A real multi-node Slurm cluster on one machine.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (clusters.up, clusters.down, clusters.status, clusters.ls, doctor.doctor):
    app.command()(command)
# Options after the command's first word are the command's own.
for name, runner in {"exec": nodes.exec_, "watch": sandbox.watch, "trace": sandbox.trace}.items():
    app.command(name, context_settings={"allow_interspersed_args": False})(runner)  # type: ignore[type-var]
app.command()(sandbox.reload)
for command in (nodes.shell, nodes.cp, nodes.logs, clusters.init, images.prune):  # type: ignore[assignment]
    app.command()(command)
app.add_typer(images.app, name="image")
app.add_typer(plugins.app, name="plugin")


def main() -> None:
    # So that a terminated `up` cleans up as it does on Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app()
    except SlxcError as error:
        print_error(error)
        sys.exit(1)
    except OSError as error:
        reason = ": ".join(str(part) for part in (error.filename, error.strerror or error) if part)
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        print_error(SlxcError(reason, cure=DISK_FULL_CURE if is_full else ""))
        sys.exit(1)
