"""These tests need Docker and LXD, and fail without them."""

import secrets

import docker
import pytest
from filelock import FileLock
from own_engines import own_engines

from slxc import down
from slxc.backends.lxd import labels
from slxc.backends.lxd.engine import Engine, listing
from slxc.paths import cache_dir


@pytest.fixture
def new_name():
    """Makes names for clusters, which are removed afterwards, or by the next run after a kill."""
    claims = {}

    def make():
        name = f"test-{secrets.token_hex(4)}"
        claims[name] = FileLock(cache_dir("test-clusters") / name)
        claims[name].acquire()
        return name

    yield make
    for name, claim in claims.items():
        down(name)
        (cache_dir("test-clusters") / name).unlink()
        claim.release()


@pytest.fixture
def name(slxc, new_name):
    """Of the cluster that the `slxc` fixture's commands act on."""
    slxc.env["SLXC_CLUSTER"] = new_name()
    return slxc.env["SLXC_CLUSTER"]


@pytest.fixture
def backend():
    return "docker"


@pytest.fixture
def write(slxc, name, backend):
    """Writes the cluster.toml of the `slxc` fixture's cluster."""
    return lambda text: (slxc.folder / "cluster.toml").write_text(f"backend = '{backend}'\n{text}")


@pytest.fixture
def suite(monkeypatch, request):
    """pytester, which moves HOME, so that the images would be built again."""
    monkeypatch.setenv("SLXC_CACHE_DIR", str(cache_dir("")))
    return request.getfixturevalue("pytester")


@pytest.fixture
def engine():
    client = docker.from_env()
    yield client
    client.close()


@pytest.fixture
def lxd():
    return Engine()


@pytest.fixture(params=["docker", "lxd"])
def own_engine(request, slxc):
    """One that the test may restart or switch off. The `slxc` fixture's commands act on it."""
    with own_engines(request.param, 1) as (own,):
        slxc.env |= own.env | {"SLXC_CLUSTER": own.cluster}
        yield own


@pytest.fixture
def objects_of(engine, lxd):
    """In either engine, by name and not by label, to catch what slxc made and failed to label."""

    def find(cluster):
        named = {"name": f"slxc.{cluster}."}
        in_docker = [
            *engine.containers.list(all=True, filters=named, ignore_removed=True),
            *engine.networks.list(filters=named),
            *engine.volumes.list(filters=named),
        ]
        volumes = lxd.project.storage_pools[labels.HOME].volumes.custom
        in_lxd = [
            each["name"]
            for collection in (lxd.project.instances, lxd.host.networks, volumes)
            for each in listing(collection)
            if cluster in each["name"] or each["name"] == labels.bridge_name(cluster)
        ]
        return sorted([each.name for each in in_docker] + in_lxd)

    return find


@pytest.fixture
def main_job(slxc):
    """Runs the README's first example on the `slxc` fixture's cluster, and gives its output."""
    script = """
        srun --container-image=/srv/images/debian.sqsh --container-name=ctr touch /marker
        srun --container-name=ctr ls /marker"""
    return lambda: slxc("exec", "--", "salloc", "-N2", "bash", "-c", script).stdout


@pytest.fixture
def root_tar(cluster):
    """The sample image's files."""
    script = (
        "unsquashfs -q -n -d /tmp/$$ /srv/images/debian.sqsh; tar -C /tmp/$$ -c .; rm -r /tmp/$$"
    )
    return cluster.controller.run(["sh", "-ec", script], user="root").stdout_bytes
