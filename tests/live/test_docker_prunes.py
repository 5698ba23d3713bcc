"""What Docker's routine clean-up leaves of a cluster."""

from itertools import combinations

import pytest
from docker import APIClient
from docker.types import Mount

from slxc import ClusterSpec
from slxc.addresses import hardware_address
from slxc.backends import NodePlan, connect, volume_key
from slxc.backends.docker import backup, labels
from slxc.backends.docker.images import DockerImages
from slxc.imaging.in_engine import ensure_node_image
from slxc.progress import Progress

RECORD = '{"hostnames": ["a", "b"]}'
TEXTS = {"faults": "[]", "record": RECORD + " "}
COMMAND = ("tini", "sleep", "600")


class Bare:
    """A cluster of bare nodes. Each call has a new back end, as each command has."""

    def __init__(self, name, engine):
        self.name, self.engine = name, engine
        self.image = ensure_node_image(connect("docker"), ClusterSpec(), Progress())
        self.ours = {"label": [f"slxc.cluster={name}"]}

    @property
    def state(self):
        return connect("docker").clusters()[self.name]

    def create(self, nodes):
        backend = connect("docker")
        for node in nodes:
            address = str(self.state.subnet[ord(node)])
            backend.create_node(self.name, NodePlan(node, self.image, COMMAND, address, ("/all",)))
            backend.set_running(self.name, node, True)

    def annotate(self, texts):
        for key, text in texts.items():
            connect("docker").set_annotation(self.name, key, text)

    def stop(self, nodes):
        for node in nodes:
            self.container(node).stop()

    def container(self, node):
        return self.engine.containers.get(f"slxc.{self.name}.{node}")

    def unused_volumes(self):
        found = self.engine.api.volumes(self.ours | {"dangling": True})["Volumes"]
        return sorted(each["Name"] for each in found)

    def prune(self, *kinds):
        for kind in kinds:
            has_all = kind == "volumes" and float(self.engine.api.api_version) >= 1.42
            getattr(self.engine, kind).prune(self.ours | ({"all": "true"} if has_all else {}))


@pytest.fixture
def bare(name, engine):
    connect("docker").create_network(name, RECORD, internet=False)
    return Bare(name, engine)


@pytest.fixture
def annotated_node(bare):
    """Gives the cluster the node a, and then the texts."""
    bare.create("a")
    bare.annotate(TEXTS)


def test_running_cluster_outlives_every_prune_and_any_node(bare):
    bare.annotate(TEXTS)  # before there is a node
    bare.create("ab")
    bare.prune("containers", "networks", "volumes")
    assert bare.state.annotations == TEXTS

    bare.prune("volumes")
    bare.annotate({"faults": "[ ]"})
    bare.container("a").remove(force=True)
    bare.prune("containers", "networks", "volumes")
    assert bare.state.annotations == TEXTS | {"faults": "[ ]"}
    assert bare.state.volumes == {volume_key("/all")}


@pytest.mark.usefixtures("annotated_node")
def test_prune_that_is_half_done_loses_nothing(bare):
    """It takes volumes one by one, in any order, and a command may come between any two."""
    unused = bare.unused_volumes()
    assert len(unused) == len(TEXTS) + 1
    for taken in [*combinations(unused, 1), *combinations(unused, 2)]:
        for volume in taken:
            bare.engine.api.remove_volume(volume)
        assert bare.state.annotations == TEXTS
        assert bare.unused_volumes() == unused


@pytest.mark.usefixtures("annotated_node")
def test_change_during_a_prune_keeps_the_other_annotations(bare):
    (record,) = [each for each in bare.unused_volumes() if ".note.record." in each]
    bare.engine.api.remove_volume(record)
    bare.annotate({"faults": "[ ]"})
    bare.prune("volumes")
    assert bare.state.annotations == TEXTS | {"faults": "[ ]"}


@pytest.mark.usefixtures("annotated_node")
def test_backup_that_cannot_be_read_yet_is_read_later(bare, monkeypatch):
    bare.stop("a")
    bare.prune("volumes", "containers", "networks")
    with monkeypatch.context() as patch:
        patch.setattr(DockerImages, "names", lambda _: set())  # as after a prune of images
        connect("docker").create_network(bare.name, RECORD, internet=False)
        bare.annotate({"filled": "yes"})
    assert bare.state.annotations == TEXTS | {"filled": "yes"}


@pytest.mark.usefixtures("annotated_node")
def test_backup_that_was_not_read_is_not_overwritten_through_a_reader(bare, monkeypatch):
    bare.stop("a")
    bare.prune("volumes", "containers")
    bare.engine.containers.create(
        f"slxc-image:{bare.image}",
        COMMAND,
        name=f"slxc.{bare.name}.reader-of-another-command",
        labels=labels.of_cluster(bare.name) | {labels.NODE: "reader-of-another-command"},
        mounts=[backup.mount(bare.name)],
        network_mode="none",
    )
    with monkeypatch.context() as patch:
        patch.setattr(backup, "load", lambda *_: None)  # as if the reader had come just too late
        bare.annotate({"filled": "yes"})
    assert bare.state.annotations == TEXTS | {"filled": "yes"}


@pytest.mark.usefixtures("annotated_node")
def test_node_that_is_being_removed_is_not_taken_for_an_empty_backup(bare, monkeypatch):
    bare.prune("volumes")
    leaving, get_archive = bare.container("a").id, APIClient.get_archive

    def without_files(api, container, path):
        """The engine's answer in the moment between removing a node's files and the node."""
        return get_archive(api, container, "/gone" if container == leaving else path)

    monkeypatch.setattr(APIClient, "get_archive", without_files)
    assert bare.state.annotations == TEXTS


@pytest.mark.alone  # whoever lists clusters meanwhile adds a reader to this one
@pytest.mark.usefixtures("annotated_node")
def test_stopped_cluster_outlives_a_prune_of_volumes_then_of_the_rest(bare, objects_of):
    bare.stop("a")
    bare.prune("volumes")
    assert bare.state.annotations == TEXTS
    bare.prune("volumes", "containers", "networks")
    assert bare.state.annotations == TEXTS
    assert (bare.state.nodes, bare.state.subnet) == ({}, None)
    connect("docker").remove(bare.name)
    assert objects_of(bare.name) == []


def test_stopped_nodes_join_the_successor_of_their_network(bare):
    bare.create("a")
    bare.stop("a")
    bare.prune("networks", "volumes")
    state = bare.state
    assert (state.record, state.nodes, state.disconnected) == (RECORD, {"a": "stopped"}, {"a"})

    backend = connect("docker")
    address = str(backend.create_network(bare.name, RECORD + " ", internet=False)[7])
    assert bare.state.disconnected == {"a"}
    backend.reconnect(bare.name, "a", address)
    backend.set_running(bare.name, "a", True)
    shown = bare.container("a").exec_run(
        ["sh", "-c", "hostname -I; cat /sys/class/net/eth*/address"]
    )
    assert shown.output.decode().split() == [address, hardware_address(address)]
    assert bare.state.disconnected == set()

    bare.stop("a")
    bare.prune("networks", "volumes")
    assert bare.state.record == RECORD + " "


def test_node_that_got_any_address_counts_as_disconnected(bare):
    bare.create("a")
    (network,) = bare.engine.networks.list(filters=bare.ours)
    network.disconnect(bare.container("a"))
    network.connect(bare.container("a"))
    assert bare.state.disconnected == {"a"}
    connect("docker").reconnect(bare.name, "a", address := str(bare.state.subnet[7]))
    assert bare.container("a").exec_run("hostname -I").output.split() == [address.encode()]


@pytest.mark.usefixtures("annotated_node")
def test_backup_that_was_cut_short_gives_the_old_text(bare):
    cut = bare.container("a").exec_run("truncate -cs -9 /var/lib/slxc-annotations/first.json")
    assert cut.exit_code == 0
    bare.prune("volumes")
    assert bare.state.annotations == TEXTS


def test_cluster_of_the_second_format_is_covered_once_it_is_annotated(bare):
    (network,) = bare.engine.networks.list(filters=bare.ours)
    bare.prune("volumes")
    marks = {"slxc.cluster": bare.name, "slxc.format": "2"}
    old = marks | {"slxc.note": "filled", "slxc.note.text": "yes"}
    bare.engine.volumes.create(f"slxc.{bare.name}.note.filled.1", labels=old)
    for node in "abcd":
        bare.engine.containers.run(
            f"slxc-image:{bare.image}",
            COMMAND,
            name=f"slxc.{bare.name}.{node}",
            labels=marks | {"slxc.node": node},
            mounts=[Mount("/all", f"slxc.{bare.name}.all", labels=marks)],
            network=network.name,
            detach=True,
        )
    bare.annotate(TEXTS)
    bare.container("a").remove(force=True)
    bare.prune("volumes")
    assert bare.state.annotations == TEXTS | {"filled": "yes"}

    for node in "bc":
        connect("docker").remove(bare.name, node)
    bare.prune("volumes")
    assert bare.state.annotations == TEXTS | {"filled": "yes"}

    bare.create("e")
    bare.container("d").remove(force=True)
    bare.prune("volumes")
    assert bare.state.annotations == TEXTS | {"filled": "yes"}
