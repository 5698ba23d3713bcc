"""The command that checks the host."""

from dataclasses import asdict
from textwrap import indent

from typer import Exit, echo, style

from slxc.cli.options import BackendName, File, Json, NodeCount
from slxc.cli.output import print_json, shown_progress
from slxc.doctor import examine
from slxc.spec import load_spec

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


def doctor(
    file: File = None, backend: BackendName = None, nodes: NodeCount = None, json: Json = False
) -> None:
    """Check that this host can run the cluster, and print each cure. Fails if it cannot."""
    spec = load_spec(file, backend=backend, nodes=nodes)
    with shown_progress() as progress:
        findings = list(examine(spec, progress))
    if json:
        print_json([asdict(each) for each in findings])
    else:
        for each in findings:
            verdict = style(f"{each.verdict:8}", fg=_COLOURS[each.verdict], bold=True)
            said = indent(f"{each.text}\n{each.cure}", " " * 26).strip()
            echo(f"{verdict} {each.check:16} {said}")
    raise Exit(int(any(each.verdict == "problem" for each in findings)))
