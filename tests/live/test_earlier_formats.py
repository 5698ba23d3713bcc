"""Clusters of earlier formats, made by the code that wrote them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from live_clusters import ON_BOTH, hold_a_job, out, runs_when_released

import slxc as api
from slxc.backends import connect
from slxc.connection import connect_to

ROOT = Path(__file__).parents[2]
LAST_COMMIT_OF_FORMAT = {1: "7f0c18c", 2: "dad926b"}
NAMED = {"container_name": "c", "nodes": 2}


@pytest.fixture
def earlier_up(slxc, tmp_path_factory):
    """Runs the `slxc up` of a format's last commit."""

    def up(format, *options):
        commit, checkout = LAST_COMMIT_OF_FORMAT[format], tmp_path_factory.mktemp("earlier")
        packed = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
        if packed.returncode != 0:
            pytest.skip(f"this checkout's history lacks {commit}")
        subprocess.run(["tar", "-x"], input=packed.stdout, cwd=checkout, check=True)
        subprocess.run(
            [sys.executable, "-c", "import slxc.cli; slxc.cli.main()", "up", *options],
            cwd=slxc.folder,
            env={**slxc.env, "PYTHONPATH": os.fspath(checkout)},
            check=True,
        )

    return up


def births(cluster):
    return [out(cluster, "stat -c %y /etc/slxc/born", node.name) for node in cluster.nodes]


@pytest.mark.parametrize(
    ("backend", "services"),
    [
        ("docker", "{}"),
        *((each, "{accounting = true, ssh = true}") for each in ("docker", "lxd")),
    ],
)
@pytest.mark.slow  # it builds the released image, and tests/host/test_record.py has the logic
def test_format_2_is_taken_over_whole_and_its_data_then_moves_to_a_volume(
    slxc, name, write, earlier_up, backend, services
):
    (slxc.folder / "data").mkdir()
    slxc("plugin", "new", "hello")
    keys = f"""services = {services}
        users = [{{name = 'ada'}}]
        plugins = [{{source = 'hello.py'}}]
        mounts = [{{source = 'data', target = '/data'}}]
    """
    write(keys)
    earlier_up(2, "--nodes=1")
    earlier_up(2)
    cluster, has_services = api.attach(name), services != "{}"
    assert connect_to(name).state().format == 2
    cluster.srun(["touch", "/marker"], container_image="/srv/images/debian.sqsh", **NAMED)
    running = cluster.sbatch("until [ -e go ]; do sleep 0.1; done; echo outlived", nodelist="cn2")
    running.wait_until_running()
    held, before = hold_a_job(cluster), births(cluster)
    out(cluster, "echo mine | sudo tee ~/file /opt/file /data/file", "cn1")
    key = cluster.ssh_config.with_name("key").read_text() if has_services else None

    assert "replace" not in slxc("up").stderr
    assert slxc("up", "--dry-run").stdout == "Nothing to change\n"
    assert births(cluster) == before
    assert out(cluster, "cat ~/file /opt/file /data/file; touch go", "cn1").split() == ["mine"] * 3
    assert running.wait().stdout == "outlived\n"
    assert cluster.srun(["ls", "/marker"], hello_greet="you", **NAMED).stdout == "/marker\n" * 2
    slxc("stop")
    slxc("start")

    write(f"{keys}controller.capabilities = ['IPC_LOCK']")
    assert "replace ctl\n" in slxc("up").stderr
    connect(backend).remove(name, "ctl")
    assert "queue" not in slxc("up").stderr
    assert runs_when_released(cluster, held)
    if has_services:
        assert "touch|COMPLETED" in out(cluster, "sacct -nPX -o jobname,state")
        assert cluster.ssh_config.with_name("key").read_text() == key


@pytest.mark.slow
@ON_BOTH
def test_format_2_says_what_went_with_its_controller(slxc, name, write, earlier_up, backend):
    write("")
    earlier_up(2)
    out(cluster := api.attach(name), "echo '# mine' | sudo tee -a /etc/sv/slurmd/run", "cn1")
    slxc("stop")
    assert "replace" not in slxc("up").stderr
    assert out(cluster, "tail -qn1 /etc/sv/*/*.before-slxc", "cn1") == "# mine"
    connect(backend).remove(name, "ctl")
    assert "With ctl went the queue and the job history" in slxc("up").stderr


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["docker", "lxd"])
def test_format_1_runs_is_mended_and_is_not_changed(slxc, name, write, earlier_up, backend):
    write("")
    earlier_up(1, "--name", name)
    cluster = api.attach(name)
    assert connect_to(name).state().format == 1
    cluster.srun(["touch", "/marker"], container_image="/srv/images/debian.sqsh", **NAMED)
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
        assert cluster.srun(["ls", "/marker"], **NAMED).stdout == "/marker\n" * 2

    assert "cannot be changed. It differs in nodes" in slxc.error("up", "--nodes", 3)
    assert "made by an earlier slxc" in slxc.error("fault", "cut", "cn1")
    assert "made by an earlier slxc" in slxc.error("reload")
