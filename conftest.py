"""For tests/ and scenarios/ alike."""

import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["SLXC_OFFLINE"] = "1"
for name in ("SLXC_CLUSTER", "SLXC_SLURM", "SLXC_PROJECT", "SLXC_IMAGE_REGISTRY", "SLXC_RUN"):
    os.environ.pop(name, None)
# This run has read it. Its --basetemp would be refused by a pytest that a test starts in there.
os.environ.pop("PYTEST_ADDOPTS", None)
# Or each command that a test starts would compile slxc anew, which a user's does not.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# A run in the background ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

pytest_plugins = ["resuming"]

TESTS = Path(__file__).parent / "tests"


@pytest.hookimpl(tryfirst=True)  # before -m chooses
def pytest_collection_modifyitems(items):
    for item in filter(is_quick, items):
        item.add_marker("quick")


def is_quick(item):
    if item.get_closest_marker("slow"):
        return False
    if item.path.is_relative_to(TESTS / "report"):
        return {"browser", "slxc_cluster"}.isdisjoint(item.fixturenames)
    return any(item.path.is_relative_to(TESTS / each) for each in ("host", "guest"))
