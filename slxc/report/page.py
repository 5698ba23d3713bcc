"""Fills templates/report with a report."""

from base64 import b64encode
from dataclasses import asdict
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from slxc import paths
from slxc.report.contents import Report
from slxc.spec.hostlist import fold

_FOLDER = paths.TEMPLATES / "report"
_SCRIPTS = ("common.js", "timeline.js", "tables.js", "main.js")


def page_of(report: Report) -> str:
    """Users' text is escaped here, or travels as JSON that the script only ever shows as text."""
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["moment"] = lambda time: f"{datetime.fromtimestamp(time, UTC):%F %T}"
    script = "".join((_FOLDER / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    folded = cache(fold)
    data = {
        "made": report.made,
        "since": report.since,
        "nodes": list(report.nodes.items()),
        "runs": [vars(run) | {"hostlist": folded(run.nodes)} for run in report.runs],
        "faults": [asdict(fault) | {"text": str(fault)} for fault in report.faults],
        "lines": report.lines,
    }
    return environment.get_template("page.html.j2").render(
        report=report,
        data=data,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
