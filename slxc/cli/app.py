"""The list of commands, and the one place where errors are printed."""

import errno
import gc
import signal
import sys
from functools import cache
from importlib import import_module
from typing import Any

import typer

from slxc.cli import streams
from slxc.cli.output import print_error
from slxc.errors import DISK_FULL_CURE, SlxcError

# Each with its module. Imports are most of a command's time, so only the chosen one's is loaded.
_COMMANDS = {
    **dict.fromkeys(["up", "down", "stop", "start", "status", "ls"], "clusters"),
    "init": "init",
    "run": "run",
    "report": "report",
    "replay": "replay",
    **dict.fromkeys(["exec", "shell", "cp", "logs"], "nodes"),
    **dict.fromkeys(["env", "ssh-config", "forward"], "access"),
    **dict.fromkeys(["reload", "watch", "trace"], "sandbox"),
    "debug": "debug",
    **{"doctor": "doctor", "prune": "images"},
}
_GROUPS = {"image": "images", "plugin": "plugins", "fault": "faults", "snapshot": "snapshots"}
# Options after the first word of their command are that command's own.
_RUN_ANOTHER = ("exec", "run", "watch", "trace", "debug")


def build_app(chosen: str) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(help="A real multi-node Slurm cluster on one machine.")(lambda: None)
    modules = _COMMANDS | _GROUPS
    for name in [chosen] if chosen in modules else modules:
        module = import_module(f"slxc.cli.{modules[name]}")
        if name in _GROUPS:
            app.add_typer(module.app, name=name)
        else:
            function = getattr(module, "exec_" if name == "exec" else name.replace("-", "_"))
            settings = {"allow_interspersed_args": name not in _RUN_ANOTHER}
            app.command(name, context_settings=settings)(function)
    return app


@cache
def _command_for(chosen: str) -> Any:
    return typer.main.get_command(build_app(chosen))


def rehearse(arguments: list[str]) -> None:
    """Reads a command line and does nothing, so that the next one is read sooner."""
    group = _command_for(name := arguments[0])
    group.commands[name].make_context(name, arguments[1:], group.make_context("slxc", [name]))


def _run() -> None:
    try:
        _command_for("".join(sys.argv[1:2]))(prog_name="slxc")
    except SystemExit as end:
        if end.code == 128 + signal.SIGINT:
            streams.drop_stalled()
        raise
    finally:
        sys.stdout.flush()  # here, where a failure is still printed as an error


def main() -> None:
    gc.set_threshold(100_000)  # imports make many objects and little garbage
    # So that a terminated `up` cleans up as it does on Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    streams.guard()
    try:
        _run()
    except SlxcError as error:
        print_error(error)
        sys.exit(1)
    except OSError as error:
        reason = ": ".join(str(part) for part in (error.filename, error.strerror or error) if part)
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        print_error(SlxcError(reason, cure=DISK_FULL_CURE if is_full else ""))
        sys.exit(1)
    finally:
        gc.freeze()  # or the exit would spend a tenth of a second looking through them
