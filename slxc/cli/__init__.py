"""The `slxc` command. It parses, calls the API and prints."""


def main() -> None:
    from slxc.cli import app  # not above, since the commands of `slxc env` do without typer

    app.main()
