"""A cluster of the first format, made by the code that wrote it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import slxc as api
from slxc.backends import connect
from slxc.connection import connect_to

ROOT = Path(__file__).parents[2]
LAST_COMMIT_OF_FORMAT = "7f0c18c"
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def earlier_checkout(tmp_path_factory):
    packed = subprocess.run(
        ["git", "archive", LAST_COMMIT_OF_FORMAT], cwd=ROOT, capture_output=True
    )
    if packed.returncode != 0:
        pytest.skip(f"this checkout's history lacks {LAST_COMMIT_OF_FORMAT}")
    folder = tmp_path_factory.mktemp("earlier")
    subprocess.run(["tar", "-x"], input=packed.stdout, cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("backend", ["docker", "lxd"])
def test_it_runs_is_mended_and_is_not_changed(slxc, name, earlier_checkout, backend):
    (slxc.folder / "cluster.toml").write_text(f"backend = '{backend}'")
    subprocess.run(
        [sys.executable, "-c", "import slxc.cli; slxc.cli.main()", "up", "--name", name],
        cwd=slxc.folder,
        env={**os.environ, "PYTHONPATH": str(earlier_checkout)},
        check=True,
    )
    cluster = api.attach(name)
    assert connect_to(name).state().format == 1
    named = {"container_name": "c", "nodes": 2}
    cluster.srun(["touch", "/marker"], container_image="/srv/images/debian.sqsh", **named)
    assert slxc("up", "--dry-run").stdout == "Nothing to change\n"

    for disturb, mend in [
        (cluster.stop, "start"),
        (cluster.stop, "up"),
        (lambda: cluster.faults.kill("cn1"), "up"),
        (lambda: cluster.node("cn2").stop_daemon("slurmd"), "up"),
        (lambda: connect(backend).remove(name, "cn2"), "up"),
    ]:
        disturb()
        slxc(mend)
        assert cluster.srun(["ls", "/marker"], **named).stdout == "/marker\n" * 2

    assert "cannot be changed. It differs in nodes" in slxc.error("up", "--nodes", 3)
    assert "made by an earlier slxc" in slxc.error("fault", "cut", "cn1")
    assert "made by an earlier slxc" in slxc.error("reload")
