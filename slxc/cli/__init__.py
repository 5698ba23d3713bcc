"""The `slxc` command. It parses, calls the API and prints."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["exec"]:
        from slxc.cli.relay_client import hand_over, likely_socket

        hand_over(likely_socket(sys.argv[2:]), "slxc", sys.argv[1:])
    from slxc.cli import app  # not above, since the commands of `slxc env` do without typer

    app.main()
