"""Which engines may be a cluster's hosts, and what becomes of one that leaves."""

import subprocess

import pytest
from own_engines import own_engines

from slxc import SlxcError
from slxc.archive import pack
from slxc.backends import NodePlan, connect, volume_key
from slxc.layered import LayerFile

RECORD = '{"hostnames": ["a"], "services": {}}'


@pytest.mark.parametrize(
    ("backend", "message"), [("docker", "manages a swarm"), ("lxd", "this LXD is in none")]
)
def test_lone_engine_is_refused(slxc, name, objects_of, backend, message):
    (slxc.folder / "cluster.toml").write_text("[[nodes]]\nhosts = ['local', 'rack2']")
    assert message in slxc.error("up", "--backend", backend)
    assert objects_of(name) == []


@pytest.mark.slow
def test_host_named_by_a_context_is_gone_for_good(slxc, monkeypatch):
    with own_engines("docker", 2) as (first, second):
        slxc.env |= first.env | {"DOCKER_CONFIG": str(slxc.folder), "SLXC_CLUSTER": "spread"}
        for key, value in slxc.env.items():
            monkeypatch.setenv(key, value)
        (slxc.folder / "config.json").write_text("{}")
        command = ["docker", "context", "create", "rack2", "--docker", f"host={second.address}"]
        subprocess.run(command, check=True)
        for hosts, message in [
            ([first.address], "the hosts local and .* are one engine"),
            (["rack2", second.address], "the hosts rack2 and .* are one engine"),
        ]:
            with pytest.raises(SlxcError, match=message):
                connect("docker", [None, *hosts]).host_facts()

        backend = connect("docker", [None, "rack2"])
        (slxc.folder / "empty.tar").write_bytes(pack([]).read())
        backend.images.add("empty", [LayerFile.of(slxc.folder / "empty.tar")])
        subnet = backend.create_network("spread", RECORD, internet=False)
        backend.create_node(
            "spread", NodePlan("a", "empty", ("true",), str(subnet[2]), (), ("/own",), host="rack2")
        )
        backend.create_node("spread", NodePlan("b", "empty", ("true",), str(subnet[3])))
        for each in (first, second):
            each.client().prune_volumes({"label": "slxc.cluster=spread"})
        state = connect("docker").clusters()["spread"]
        assert (state.hosts, state.volumes) == ({"a": "rack2"}, {volume_key("/own", "a")})
        assert state.disconnected == set()
        assert "no cluster 'spread'" in slxc.error("status", env=second.env)

        second.switch_off()
        cure = slxc.error("down").partition("gone for good, run: ")[2].splitlines()[0]
        subprocess.run(cure.split(), check=True)
        slxc("down")
        assert first.objects() == []

        second.switch_on()
        second.wait()
        second.client().leave_swarm(force=True)
        with pytest.raises(SlxcError, match="rack2 is not in this engine's swarm"):
            connect("docker", [None, "rack2"]).host_facts()
        slxc("down", env=second.env)
        assert second.objects() == []
