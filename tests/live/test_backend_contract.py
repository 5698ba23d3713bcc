"""What every back end must do."""

import io

import pytest

from slxc import SlxcError
from slxc.archive import Entry, pack, unpack
from slxc.backends import NodePlan, Stream, connect
from slxc.cluster.images import ensure_node_image
from slxc.progress import Progress


@pytest.fixture
def backend():
    return connect()


@pytest.fixture
def pair(backend, new_name):
    """A cluster of two bare nodes, a and b."""
    name, image = new_name(), ensure_node_image(backend, Progress())
    subnet = backend.create_network(name, "the record", internet=False)
    for node, host in (("a", 2), ("b", 3)):
        command = ("tini", "sleep", "600")
        backend.create_node(
            name, NodePlan(node, image, command, str(subnet[host]), ("/all",), ("/own",))
        )
        backend.set_running(name, node, True)
    return name


def run(backend, cluster, node, script, input=b""):
    process = backend.spawn(cluster, node, ["sh", "-c", script], tty=False)
    process.write(input)
    process.close_input()
    output = dict.fromkeys(Stream, b"")
    for stream, data in process.output():
        output[stream] += data
    status = process.exit_status()
    process.close()
    return status, output[Stream.STDOUT], output[Stream.STDERR]


def test_nodes_have_their_names_addresses_and_volumes(backend, pair):
    state = backend.clusters()[pair]
    assert (state.record, state.nodes) == ("the record", {"a": "running", "b": "running"})
    run(backend, pair, "a", "touch /all/x /own/y")
    _, output, _ = run(backend, pair, "b", "hostname; hostname -I; find /all /own -type f")
    assert output.decode().split() == ["b", str(state.subnet[3]), "/all/x"]


def test_streams_and_status_stay_apart_and_binary(backend, pair):
    data = bytes(range(256))
    assert run(backend, pair, "a", "cat; echo oops >&2; exit 7", data) == (7, data, b"oops\n")


def test_files_go_in_and_out_of_a_stopped_node(backend, pair):
    backend.set_running(pair, "a", False)
    assert backend.clusters()[pair].nodes["a"] == "stopped"
    with pytest.raises(SlxcError, match="a is not running"):
        run(backend, pair, "a", "true")

    file = Entry("/own/new/file", b"text", mode=0o640, uid=5, gid=6)
    backend.put(pair, "a", pack([file, Entry("/link", link=file.path)]))
    archive = io.BytesIO()
    assert backend.get(pair, "a", "/link", archive)
    archive.seek(0)
    assert list(unpack(archive)) == [Entry("/file", b"text", mode=0o640, uid=5, gid=6)]
    assert not backend.get(pair, "a", "/absent", io.BytesIO())


def test_file_does_not_replace_a_folder(backend, pair):
    with pytest.raises(SlxcError, match="copy files to a"):
        backend.put(pair, "a", pack([Entry("/etc/slurm", b"")]))
    assert run(backend, pair, "a", "test -d /etc/slurm")[0] == 0


def test_second_network_of_a_name_gives_way(backend, pair):
    with pytest.raises(SlxcError, match="somebody else"):
        backend.create_network(pair, "a rival's", internet=False)
    assert backend.clusters()[pair].record == "the record"


def test_removal_of_a_node_then_of_the_rest(backend, pair):
    backend.remove(pair, "a")
    assert list(backend.clusters()[pair].nodes) == ["b"]
    assert not backend.images.remove(ensure_node_image(backend, Progress()))
    backend.remove(pair)
    assert pair not in backend.clusters()
