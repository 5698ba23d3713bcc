"""One cluster on three engines, each in namespaces of its own."""

import json

import pytest
import tomlkit
from own_engines import own_engines

import slxc as api
from slxc.backends import connect
from slxc.backends.lxd import network
from slxc.waiting import NotYet, wait_for

pytestmark = pytest.mark.slow  # they build a node image, and import it three times


@pytest.fixture(scope="module", params=["docker", "lxd"])
def engines(request):
    with own_engines(request.param, 3) as engines:
        yield engines


@pytest.fixture
def describe(slxc, engines, monkeypatch):
    """Writes cluster.toml, by default with cn[1-4] on hosts 1, 2, 3 and 1."""
    first, *others = engines
    slxc.env |= first.env | {"SLXC_CLUSTER": first.cluster}
    for name, value in slxc.env.items():
        monkeypatch.setenv(name, value)

    def write(names="cn[1-4]", hosts=("local", *(each.host for each in others)), **keys):
        keys |= {"backend": first.kind, "nodes": [{"names": names, "cpus": 4, "hosts": hosts}]}
        (slxc.folder / "cluster.toml").write_text(tomlkit.dumps(keys))

    write()
    yield write
    slxc("down")
    assert [each.objects() for each in engines] == [[], [], []]


def shell(cluster, node, script, **options):
    return cluster.node(node).run(["bash", "-ec", script], **options).stdout


def everywhere(cluster, script):
    return cluster.srun(["bash", "-ec", script], nodes=len(cluster.nodes) - 1).stdout.split()


def hosts_in(slxc):
    return {
        each["name"]: each["host"] for each in json.loads(slxc("status", "--json").stdout)["nodes"]
    }


def test_four_nodes_on_three_hosts_run_one_container_step(slxc, engines, describe):
    slxc("up")
    second, third = (each.host for each in engines[1:])
    placed = {"ctl": "local", "cn1": "local", "cn2": second, "cn3": third, "cn4": "local"}
    assert hosts_in(slxc) == placed
    if engines[0].kind == "docker":  # on LXD, that is the engine's own word already
        assert f"slxc.{engines[0].cluster}.cn3" in engines[2].objects()

    with api.attach().salloc(nodes=4, ntasks=16) as job:
        mark = "touch /task-$SLURM_PROCID; echo $SLURMD_NODENAME"
        step = job.srun(
            ["sh", "-c", mark], container_image="registry.test#debian", container_name="ctr"
        )
        assert sorted(step.stdout.split()) == sorted(["cn1", "cn2", "cn3", "cn4"] * 4)
        listing = "echo $SLURMD_NODENAME $(ls -v / | grep task-)"
        again = job.srun(["sh", "-c", listing], container_name="ctr", nodes=4, ntasks=4)
    assert sorted(again.stdout.splitlines()) == [
        f"cn{node + 1} " + " ".join(f"task-{4 * node + task}" for task in range(4))
        for node in range(4)
    ]


@pytest.mark.parametrize("by_path", [False, True], ids=["gluster", "shared_path"])
def test_files_are_shared_with_owners_links_and_locks(slxc, engines, describe, by_path):
    (slxc.folder / "given").write_text("given\n")
    files = [{"source": "given", "target": each} for each in ("/shared/", "/home/user1/")]
    folder = engines[0].folder.parent / "shared"
    folder.mkdir(exist_ok=True)
    describe(files=files, **({"shared_path": str(folder)} if by_path else {}))
    slxc("up")
    cluster = api.attach()

    shell(cluster, "cn2", "cat /shared/given >>given; ln -s /etc/passwd link; mkdir /shared/dir")
    seen = shell(cluster, "cn3", "cat given; stat -c %U given link /shared/dir /etc/passwd")
    assert seen.split() == ["given", "given", "user1", "user1", "user1", "root"]
    assert shell(cluster, "cn3", "touch ../user1/x || echo refused", user="user2") == "refused\n"
    count = "for _ in $(seq 20); do flock lock sh -c 'echo $(($(cat count) + 1)) >count'; done"
    shell(cluster, "ctl", "echo 0 >count")
    everywhere(cluster, count)
    slxc("cp", ":count", "count")
    assert (slxc.folder / "count").read_text() == "80\n"

    slxc("down")
    assert not by_path or (folder / cluster.name / "home/user1/count").read_text() == "80\n"


def test_faults_and_a_stop(slxc, describe):
    def is_down():
        if "down" not in (state := str(cluster.node("cn2").info.state).lower()):
            raise NotYet(state)

    slxc("up")
    cluster = api.attach()
    shell(cluster, "cn3", "echo kept >file")
    with cluster.faults.cut("cn2"):
        wait_for("Slurm to notice the cut", is_down)
        assert shell(cluster, "cn2", "cat file") == "kept\n"
    for fault in (cluster.faults.kill, cluster.faults.freeze):
        for node in ("cn2", "ctl"):
            fault(node).undo()
            assert everywhere(cluster, "cat file") == ["kept"] * 4
    with cluster.faults.fill_disk("cn3"):
        assert shell(cluster, "cn3", "echo >/local/file || echo full") == "full\n"

    slxc("stop")
    assert json.loads(slxc("status", "--json").stdout)["state"] == "stopped"
    slxc("start")
    assert everywhere(cluster, "cat file") == ["kept"] * 4


def test_up_adds_moves_and_removes_nodes(slxc, engines, describe):
    second, third = (each.host for each in engines[1:])
    describe("cn[1-2]", [second])
    slxc("up")
    job = api.attach().sbatch("#!/bin/sh\necho begun >file; sleep 600", nodelist="cn1")
    job.wait_until_running()

    describe("cn[1-3]", [second, third, "local"])
    assert "/local and /tmp of cn2" in slxc.error("up")
    assert "replace cn2" in slxc("up", "--yes").stderr
    assert hosts_in(slxc) == {"ctl": "local", "cn1": second, "cn2": third, "cn3": "local"}
    assert everywhere(api.attach(), "cat file") == ["begun"] * 3
    assert job.state == "RUNNING"
    assert slxc("up", "--dry-run").stdout == "Nothing to change\n"

    describe("cn1", [second], controller={"capabilities": ["IPC_LOCK"]})
    assert "replace ctl" in slxc("up", "--yes").stderr
    assert everywhere(api.attach(), "cat file") == ["begun"]

    describe("cn1", ["local"])
    assert "was made for several hosts" in slxc.error("up")
    describe("cn1", [second], shared_path="/mnt")
    assert "was made with no shared_path" in slxc.error("up")


def test_fixture_cleans_up_on_every_host(slxc, describe, suite):
    keys = tomlkit.loads((slxc.folder / "cluster.toml").read_text()).unwrap()
    suite.makepyfile(f"""
        import pytest
        pytestmark = pytest.mark.cluster(**{keys})

        def test_makes_a_mess(cluster):
            image = "registry.test#debian"
            cluster.srun(["true"], nodes=4, container_image=image, container_name="left")
            cluster.faults.kill("cn2")
            cluster.node("cn3").run(["touch", "/shared/same-cluster"])

        def test_finds_none(cluster):
            assert cluster.srun(["enroot", "list"], nodes=4).stdout == ""
            assert cluster.node("cn2").host.file("/shared/same-cluster").exists
    """)
    suite.runpytest_subprocess().assert_outcomes(passed=2)


def test_host_that_is_switched_off(slxc, engines, describe):
    def switch_on():
        third.switch_on()
        third.wait()

    third = engines[2]
    silence = f"the host {third.host} does not answer"
    slxc("up")
    shell(api.attach(), "cn3", "echo kept | tee file /local/file")
    third.switch_off()
    try:
        assert silence in slxc("status").stderr
        assert all(silence in slxc.error(command) for command in ("up", "stop"))
        assert slxc("exec", "--node", "cn2", "--", "cat", "file").stdout == "kept\n"
    finally:
        switch_on()
    slxc("up")
    assert shell(api.attach(), "cn3", "cat file /local/file") == "kept\nkept\n"

    third.switch_off()
    try:
        assert silence in slxc.error("down")
        assert third.cluster in slxc("ls").stdout
    finally:
        switch_on()


def test_doctor_and_mistakes(slxc, engines, describe):
    assert f"{engines[2].host} passes the same checks" in slxc("doctor").stdout
    describe(hosts=["host4"])
    is_docker = engines[0].kind == "docker"
    assert ("no Docker context" if is_docker else "has no member host4") in slxc.error("up")

    # Each host has a /run of its own.
    describe("cn1", [engines[1].host], shared_path="/run")
    assert "does not see what ctl wrote to /run" in slxc.error("up")


def test_down_leaves_nothing_after_a_killed_up(slxc, engines, describe):
    def has_reached_the_last_host():
        if not any("cn3" in name for name in engines[2].objects()):
            raise NotYet

    with slxc.start("up") as process:
        wait_for("up to create cn3", has_reached_the_last_host, timeout=600)
        process.kill()
    slxc("down")
    assert [each.objects() for each in engines] == [[], [], []]


def test_network_that_a_crash_left_pending(slxc, engines, describe, monkeypatch):
    if engines[0].kind == "docker":
        pytest.skip("a swarm makes a network in one step")

    def announce_and_crash(*arguments):
        announce(*arguments)
        raise KeyboardInterrupt

    def create():
        return connect("lxd", [None, "host2"]).create_network(name, "", internet=False)

    def leave_one_pending():
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
            patch.setattr(network, "announce", announce_and_crash)
            create()
        assert any("/networks/" in each for each in engines[0].objects())

    name, announce = engines[0].cluster, network.announce
    leave_one_pending()
    slxc("down")
    assert engines[0].objects() == []
    leave_one_pending()
    assert create() == connect("lxd").clusters()[name].subnet
