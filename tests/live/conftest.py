"""These tests need the Docker engine, and fail without one."""

import secrets

import docker
import pytest
from filelock import FileLock

from slxc import down
from slxc.paths import cache_dir


@pytest.fixture
def new_name():
    """Makes names for clusters, which are removed afterwards, or by the next run after a kill."""
    claims = []

    def make():
        claims.append(FileLock(cache_dir("test-clusters") / f"test-{secrets.token_hex(4)}"))
        claims[-1].acquire()
        return str(claims[-1].lock_file).rpartition("/")[2]

    yield make
    for claim in claims:
        name = str(claim.lock_file).rpartition("/")[2]
        down(name)
        (cache_dir("test-clusters") / name).unlink()
        claim.release()


@pytest.fixture
def engine():
    client = docker.from_env()
    yield client
    client.close()


@pytest.fixture
def objects_of(engine):
    """By name and not by label, to catch what slxc made and failed to label."""

    def find(cluster):
        named = {"name": f"slxc.{cluster}."}
        found = [
            *engine.containers.list(all=True, filters=named, ignore_removed=True),
            *engine.networks.list(filters=named),
            *engine.volumes.list(filters=named),
        ]
        return sorted(each.name for each in found)

    return find
