"""What every back end must do."""

from ipaddress import IPv4Network

import pytest

from slxc import ClusterSpec, SlxcError
from slxc.addresses import hardware_address
from slxc.archive import Entry, pack
from slxc.backends import NAMES, NodePlan, Stream, connect, volume_key
from slxc.backends.lxd import labels
from slxc.imaging.in_engine import ensure_node_image
from slxc.parallel import in_parallel
from slxc.progress import Progress
from slxc.waiting import NotYet, wait_for

RECORD = '{"hostnames": ["a", "b"]}'  # so that `slxc ls` can show what a killed test leaves
SEED = [
    Entry("/own/new/file", b"text", mode=0o640, uid=5, gid=6),
    Entry("/etc/note", b"kept"),
    Entry("/sbin/through-a-link", b""),
]


@pytest.fixture(params=NAMES)
def backend(request):
    return connect(request.param)


@pytest.fixture
def image(backend):
    return ensure_node_image(backend, ClusterSpec(), Progress())


@pytest.fixture
def create(backend, image, name):
    """Adds a bare node to the cluster `name`."""
    subnet = backend.create_network(name, RECORD, internet=False)
    hosts = iter(range(2, 9))

    def create_node(node, seed=SEED):
        command, address = ("tini", "sleep", "600"), str(subnet[next(hosts)])
        backend.create_node(name, NodePlan(node, image, command, address, ("/all",), ("/own",)))
        assert backend.clusters()[name].nodes[node] == "new"
        backend.seed(name, node, pack(seed))
        backend.set_running(name, node, True)

    return create_node


@pytest.fixture
def run(backend, name):
    def run_script(node, script, input=b"", tty=False):
        process = backend.spawn(name, node, ["sh", "-c", script], tty=tty)
        if input:
            process.write(input)
        if not tty:
            process.close_input()
        output = dict.fromkeys(Stream, b"")
        for stream, data in process.output():
            output[stream] += data
        status = process.exit_status()
        process.close()
        return status, output[Stream.STDOUT], output[Stream.STDERR]

    return run_script


def remove_nic(lxd, cluster, node):
    instance = lxd.project.instances[labels.object_name(cluster, node)]
    description = instance.get().json()["metadata"]
    del description["devices"]["eth0"]
    lxd.finish(instance.put(json=description))


def test_nodes_have_their_names_addresses_volumes_and_files(backend, name, create, run):
    create("a")
    create("b")
    state = backend.clusters()[name]
    assert (state.record, state.nodes) == (RECORD, {"a": "running", "b": "running"})
    own = {volume_key("/own", node) for node in "ab"}
    assert (state.volumes, state.disconnected) == ({volume_key("/all"), *own}, set())
    run("a", "touch /all/x /own/y")
    _, output, _ = run("b", "hostname; cat /etc/hostname; hostname -I; find /all /own -type f")
    assert output.decode().split() == ["b", "b", str(state.subnet[3]), "/all/x", "/own/new/file"]
    assert run("b", "stat -c '%a %u %g' /own/new/file")[1] == b"640 5 6\n"
    assert run("b", "test -L /sbin && test -e /usr/sbin/through-a-link")[0] == 0


def test_commands(create, run):
    create("a")
    data = bytes(range(256))
    assert run("a", "cat; echo oops >&2; exit 7", data) == (7, data, b"oops\n")
    assert [run("a", script)[0] for script in ("absent", "/etc", "kill -9 $$")] == [127, 126, 137]
    assert run("a", "sleep 600 & echo left") == (0, b"left\n", b"")
    status, screen, _ = run("a", "test -t 0 && echo terminal >&2; exit 3", tty=True)
    assert (status, screen) == (3, b"terminal\r\n")


@pytest.mark.slow
def test_much_output_on_one_stream_while_the_other_is_silent(create, run):
    create("a")
    script = "sleep 11; timeout 60 head -c 9000000 /dev/zero"  # LXD pings every ten seconds
    assert run("a", script) == (0, bytes(9000000), b"")


def test_stopped_node_can_be_read_and_keeps_its_files(backend, name, create, run):
    create("a")
    run("a", "echo edited >/own/new/file")
    backend.set_running(name, "a", False)
    assert backend.clusters()[name].nodes["a"] == "stopped"
    with pytest.raises(SlxcError, match="a is not running"):
        run("a", "true")
    assert [backend.read(name, "a", path) for path in ("/etc/note", "/absent")] == [b"kept", None]

    backend.set_running(name, "a", True)
    assert run("a", "cat /own/new/file")[1] == b"edited\n"


def test_reading_follows_links(backend, name, create, run):
    def read(*paths):
        return [backend.read(name, "a", path) for path in paths]

    create("a")
    run("a", "ln -s /etc /absolute; ln -s ../etc /srv/relative; ln -s /own/new /srv/volume")
    run("a", "ln -s note /etc/link")
    in_root = ["/absolute/note", "/srv/relative/note", "/absolute/link"]
    assert read(*in_root, "/srv/volume/file", "/absolute/absent") == [*[b"kept"] * 3, b"text", None]
    backend.set_running(name, "a", False)
    on_volume = b"text" if backend.name == "docker" else None
    assert read(*in_root, "/srv/volume/file") == [*[b"kept"] * 3, on_volume]


def test_disconnected_nodes_keep_their_state_and_come_back(backend, name, create, run, engine, lxd):
    def disconnect(node):
        if backend.name == "docker":
            (network,) = engine.networks.list(filters={"label": f"slxc.cluster={name}"})
            network.disconnect(f"slxc.{name}.{node}")
        else:
            remove_nic(lxd, name, node)

    create("a")
    create("b")
    run("a", "touch /dev/shm/memory")
    backend.set_running(name, "b", False)
    disconnect("a")
    assert backend.clusters()[name].disconnected == {"a"}
    disconnect("b")
    state = backend.clusters()[name]
    assert (state.nodes, state.disconnected) == ({"a": "running", "b": "stopped"}, {"a", "b"})

    addresses = {"a": str(state.subnet[2]), "b": str(state.subnet[3])}
    for node, address in addresses.items():
        backend.reconnect(name, node, address)
    assert backend.clusters()[name].disconnected == set()
    backend.set_running(name, "b", True)
    for node, address in addresses.items():
        shown = run(node, "hostname -I; cat /sys/class/net/eth*/address")[1]
        assert shown.decode().split() == [address, hardware_address(address)]
    assert run("a", f"test -e /dev/shm/memory && busybox ping -c1 -W9 {addresses['b']}")[0] == 0


@pytest.mark.parametrize("backend", ["lxd"], indirect=True)
def test_node_moves_to_a_new_bridge(backend, name, create, run, lxd):
    create("a")
    remove_nic(lxd, name, "a")
    lxd.finish(lxd.host.networks[labels.bridge_name(name)].delete())
    assert backend.clusters()[name].disconnected == {"a"}
    subnet = backend.create_network(
        name, RECORD, internet=False, preferred=IPv4Network("10.213.130.0/23")
    )
    backend.reconnect(name, "a", str(subnet[2]))
    for running in (False, True):
        backend.set_running(name, "a", running)
    assert run("a", "hostname -I")[1].split() == [b"10.213.130.2"]


def test_preferred_subnet_is_given_if_it_is_free(backend, new_name):
    wanted = IPv4Network("10.213.128.0/23")
    first, second = (
        backend.create_network(new_name(), RECORD, internet=False, preferred=wanted) for _ in "12"
    )
    assert first == wanted != second


def test_annotations_keep_their_last_text(backend, name, create):
    texts = {"first": "old", "other": 'a "quoted" $line\nand another, é'}
    for key, text in [*texts.items(), *(("first", str(number)) for number in range(11))]:
        backend.set_annotation(name, key, text)
    state = connect(backend.name).clusters()[name]
    assert (state.annotations, state.record) == (texts | {"first": "10"}, RECORD)
    backend.set_annotation(name, "record", RECORD + " ")
    assert backend.clusters()[name].record == RECORD + " "


def test_frozen_node_goes_on_and_killed_node_starts_afresh(backend, name, create, run):
    def state_after(*disruptions):
        for how in disruptions:
            backend.disrupt(name, "a", how)
        return backend.clusters()[name].nodes["a"]

    create("a")
    run("a", "touch /dev/shm/memory /own/disk")
    assert state_after("freeze", "freeze") == "frozen"
    with pytest.raises(SlxcError, match="a is frozen"):
        run("a", "true")
    backend.set_running(name, "a", True)
    assert run("a", "test -e /dev/shm/memory")[0] == 0

    assert state_after("freeze", "kill", "kill") == "stopped"
    backend.set_running(name, "a", True)
    assert run("a", "test ! -e /dev/shm/memory -a -e /own/disk")[0] == 0


def test_file_does_not_replace_a_folder(create, run):
    def is_refused():
        raise NotYet(run("a", "true"))

    def start():
        create("a", [Entry("/etc/sv", b"")])
        wait_for("the node to stop", is_refused)

    with pytest.raises(SlxcError, match="etc/sv"):
        start()


def test_second_network_of_a_name_gives_way(backend, name, create):
    with pytest.raises(SlxcError, match="somebody else"):
        backend.create_network(name, "a rival's", internet=False)
    assert backend.clusters()[name].record == RECORD


def test_racing_networks_get_subnets_of_their_own(backend, new_name):
    def create(cluster):
        subnets.append(connect(backend.name).create_network(cluster, RECORD, internet=False))

    subnets = []
    in_parallel(create, [new_name() for _ in range(4)])
    assert len(set(subnets)) == 4


def test_removal_of_a_node_then_of_the_rest(backend, image, name, create, run, objects_of):
    create("a")
    create("b")
    backend.remove(name, "a")
    assert list(backend.clusters()[name].nodes) == ["b"]
    with pytest.raises(SlxcError, match="has lost its node a"):
        run("a", "true")
    assert not backend.images.remove(image)
    backend.remove(name)
    assert objects_of(name) == []
