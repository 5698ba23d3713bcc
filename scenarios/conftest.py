import secrets

import pytest


@pytest.fixture
def image():
    return "/srv/images/debian.sqsh"


@pytest.fixture
def name():
    """For a container or a file of this test's own, since tests share clusters."""
    return f"t{secrets.token_hex(4)}"


@pytest.fixture
def crun(cluster, image):
    """Runs a shell script in a container on cn1, as a job of its own."""

    def run(script, **options):
        defaults = {"container_image": image} | ({} if "nodes" in options else {"nodelist": "cn1"})
        return cluster.srun(["sh", "-ec", script], **defaults | options)

    return run


@pytest.fixture
def data_path(cluster):
    """All that is in user1's ENROOT_DATA_PATH on a node, hidden files included."""
    return lambda node: (
        cluster.node(node).run(["ls", "-A", "/local/enroot/data/user-1001"]).stdout.split()
    )


@pytest.fixture
def hold(cluster, name):
    """Starts a container step on cn1 that runs a script and then waits. Returns its batch job."""
    jobs = []

    def start(srun_options, script="true"):
        ready = f"/shared/{name}.{len(jobs)}"
        jobs.append(
            cluster.sbatch(
                f"srun {srun_options} sh -c '{script}; echo ready; sleep 600' >{ready}",
                nodelist="cn1",
            )
        )
        cluster.controller.run(["sh", "-c", f"until grep -sq ready {ready}; do sleep 0.05; done"])
        return jobs[-1]

    yield start
    for job in jobs:
        job.cancel()
