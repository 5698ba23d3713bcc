"""Runs several compute nodes in one container, each in namespaces of its own.

usage: pack supervise | pack boot NODE | pack enter NODE COMMAND...
"""

import sys

from slxc.guest.agent.packed import Node
from slxc.guest.agent.system import Failure
from slxc.guest.pack import booting, entering, supervising


def main() -> int:
    try:
        match sys.argv[1:]:
            case ["supervise"]:
                supervising.supervise()
            case ["boot", name]:
                booting.boot(Node(name))
            case ["enter", name, *command] if command:
                return entering.run_in(Node(name), command)
            case _:
                raise Failure(__doc__)
    except Failure as error:
        print(error, file=sys.stderr)
        return 1
    return 0
