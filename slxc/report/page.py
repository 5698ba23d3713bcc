"""Fills templates/report with a report."""

import json
import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from slxc import paths
from slxc.errors import SlxcError
from slxc.report.contents import Report
from slxc.report.workload import LEAST_JOBS, Workload
from slxc.spec.hostlist import fold
from slxc.state.faults import FaultRecord

_FOLDER = paths.TEMPLATES / "report"
_SCRIPTS = ("common.js", "timeline.js", "tables.js", "main.js")


def page_of(report: Report) -> str:
    """Users' text is escaped here, or travels as JSON that the script only ever shows as text."""
    script = "".join((_FOLDER / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    folded = cache(fold)
    data = {
        "made": report.made,
        "since": report.since,
        "nodes": list(report.nodes.items()),
        "packs": list(report.packs),
        "runs": [vars(run) | {"hostlist": folded(run.nodes)} for run in report.runs],
        "faults": [
            asdict(fault) | {"text": str(fault), "nodes": _nodes_of(fault, report)}
            for fault in report.faults
        ],
        "lines": report.lines,
        "workload": report.workload and report.workload.model_dump(),
    }
    return (
        _environment()
        .get_template("page.html.j2")
        .render(
            report=report,
            data=data,
            script=script,
            script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        )
    )


def _nodes_of(fault: FaultRecord, report: Report) -> list[str]:
    return [each for name in fault.nodes for each in report.packs.get(name, [name])]


def comparison_of(pages: Sequence[Path]) -> str:
    """Their workloads, side by side and on the same scales."""
    names = [str(each) if pages[0].stem == pages[1].stem else each.stem for each in pages]
    runs = list(zip(names, map(_workload_in, pages), strict=True))
    return _environment().get_template("comparison.html.j2").render(runs=runs)


def _workload_in(page: Path) -> Workload:
    text = page.read_text(encoding="utf-8", errors="replace")
    found = re.search(r'<script type="application/json" id="data">(.*?)</script>', text, re.DOTALL)
    cure = "Name two pages that `slxc report` of this slxc has written."
    try:
        if (workload := json.loads(found[1] if found else "").get("workload")) is None:
            brief = f"{page} has no workload, as when fewer than {LEAST_JOBS} jobs have run"
            raise SlxcError(brief, cure=cure)
        return Workload.model_validate(workload)
    except (ValueError, AttributeError):
        raise SlxcError(f"{page} is not a report that this slxc can read", cure=cure) from None


def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {}  # or it would sort the groups of waits
    environment.filters["moment"] = lambda time: f"{datetime.fromtimestamp(time, UTC):%F %T}"
    environment.filters["duration"] = _duration
    return environment


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
