"""The `enroot` command, and the helpers that site hooks call."""

from __future__ import annotations

import os
import sys

from slxc.guest.enroot import EnrootError, describe
from slxc.guest.enroot.cli import helpers
from slxc.guest.enroot.cli.commands import COMMANDS
from slxc.guest.enroot.cli.syntax import UsageError, log
from slxc.guest.enroot.environment import of_process
from slxc.guest.enroot.settings import Settings
from slxc.guest.enroot.termination import RaisingOnTerm, Terminated

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def main(program: str) -> int:
    programs = {"enroot": _enroot, "enroot-mount": helpers.mount, "enroot-hook": helpers.hook}
    return reporting_errors(programs[program])


def reporting_errors(run: Callable[[list[str]], None]) -> int:
    """Gives the exit status of work on the program's arguments."""
    try:
        with RaisingOnTerm():
            run(sys.argv[1:])
    except UsageError as usage:
        print(usage)
        return usage.status
    except (EnrootError, OSError) as error:
        log("ERROR", describe(error))
        return 1
    except KeyboardInterrupt:
        return 130
    except Terminated:
        return 143
    return 0


def _enroot(arguments: list[str]) -> None:
    # Python may have added a locale to os.environ, which hooks should not inherit.
    settings = Settings(of_process(os.getpid()))
    for warning in settings.warnings:
        print(warning, file=sys.stderr)
    settings.make_folders()
    if not arguments or arguments[0] not in COMMANDS:
        lines = [f"   {command.synopsis}" for command in COMMANDS.values()]
        usage = "\n".join(["Usage: enroot COMMAND [ARG...]", "", " Commands:", *lines])
        raise UsageError(usage, status=0 if arguments[:1] == ["help"] else 1)
    command = COMMANDS[arguments[0]]
    command.run(command.parse(arguments[1:]), settings)
