"""LXD makes volumes in the background from 6.6 on, and pools and networks from 6.8."""

import threading
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from fake_lxd import POOL, FakeLxd

from slxc import SlxcError
from slxc.backends import NodePlan, connect
from slxc.backends.lxd.engine import Engine, explained
from slxc.backends.lxd.project import prepare_project


@pytest.fixture(params=[(), ("rack1", "rack2")], ids=["alone", "in a cluster"])
def lxd(request, monkeypatch):
    # Not in tmp_path, which may be too long for a socket's name.
    with TemporaryDirectory() as folder, FakeLxd(Path(folder), request.param) as server:
        monkeypatch.setenv("LXD_DIR", folder)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def prepare():
    with explained("prepare"):
        prepare_project(Engine())


def test_every_change_is_waited_for(lxd):
    prepare()
    before, backend = set(lxd.objects), connect("lxd")
    subnet = backend.create_network("lab", "{}", internet=False)
    backend.create_node("lab", NodePlan("a", "image", ("true",), str(subnet[2]), ("/shared",)))
    backend.set_annotation("lab", "faults", "[]")
    made = {path.split("/")[-2] for path in set(lxd.objects) - before}
    assert made == {"networks", "custom", "instances"}
    backend.remove("lab")
    assert (set(lxd.objects), lxd.operations) == (before, {})


@pytest.mark.parametrize(("drivers", "chosen"), [({"btrfs", "dir"}, "btrfs"), ({"dir"}, "dir")])
def test_pool_is_on_btrfs_or_else_a_folder(lxd, drivers, chosen):
    lxd.drivers = drivers
    prepare()
    assert lxd.operations == {}
    assert (lxd.objects[POOL]["driver"], lxd.objects[POOL]["status"]) == (chosen, "Created")


def test_pool_that_cannot_be_made_at_all_gives_lxds_reason(lxd):
    lxd.drivers = set()
    with pytest.raises(SlxcError, match="Failed creating a dir pool"):
        prepare()
