"""The command that writes a report."""

from pathlib import Path
from typing import Annotated

from typer import Option

from slxc.cli.options import Name
from slxc.cli.output import print_warnings
from slxc.connection import connect_to
from slxc.errors import SlxcError
from slxc.report import comparison_of, gather, page_of


def report(
    name: Name = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Default: NAME-report.html.")
    ] = None,
    compare: Annotated[
        tuple[Path, Path] | None,
        Option(metavar="A B", help="Put the workloads of two reports side by side."),
    ] = None,
) -> None:
    """Write one HTML page with the cluster's jobs, faults, logs and configuration."""
    if output and output.is_dir():
        raise SlxcError(f"{output} is a folder", cure=f"Name a file: -o {output / 'report.html'}")
    if output and not output.parent.is_dir():
        raise SlxcError(f"there is no folder {output.parent}", cure="Make it, or change -o.")
    if compare:
        page, output = comparison_of(compare), output or Path("comparison.html")
        if any(output.exists() and output.samefile(each) for each in compare):
            raise SlxcError(f"{output} is one of the two reports", cure="Name another with -o.")
        output.write_text(page, encoding="utf-8")
        print(f"Wrote {output}")
        return
    found = gather(connect_to(name))
    output = output or Path(f"{found.cluster}-report.html")
    output.write_text(page_of(found), encoding="utf-8")
    print_warnings(found.omissions)
    print(f"Wrote {output}")
