"""The counts of plugins in C that were built for coverage."""

import glob
import json
import os

from slxc.guest.agent.layout import LAYOUT
from slxc.guest.agent.system import run


def counts() -> list[tuple[str, int, int]]:
    """Each line's file, its number, and how often it ran."""
    found = []
    for notes in glob.glob(f"{LAYOUT['plugins']}/**/*.gcno", recursive=True):
        data = f"{notes.removesuffix('.gcno')}.gcda"
        if os.path.exists(data) and not os.path.getsize(data):
            os.rename(data, f"{data}.empty")  # which gcov would take for a damaged one
        report = json.loads(run("gcov", "--json-format", "--stdout", notes))
        if os.path.exists(f"{data}.empty"):
            os.rename(f"{data}.empty", data)
        for file in report["files"]:
            path = os.path.normpath(os.path.join(report["current_working_directory"], file["file"]))
            found += [(path, each["line_number"], each["count"]) for each in file["lines"]]
    return found
