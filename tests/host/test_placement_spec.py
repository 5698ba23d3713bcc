import pytest

from slxc import ClusterSpec, SlxcError
from slxc.backends import HostFacts
from slxc.backends.spread import combined
from slxc.spec import load_spec


def test_nodes_are_dealt_out_in_turn():
    groups = [{"names": "cn[1-5]", "hosts": ["local", "a", "b"]}, {"names": "big", "hosts": "a"}]
    assert ClusterSpec(nodes=groups).placement == {"cn2": "a", "cn3": "b", "cn5": "a", "big": "a"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[nodes]]\nhosts = []", "line 2: nodes.hosts: is empty"),
        ("[[nodes]]\nhosts = ['a, b']", "'a, b' names no host"),
        ("[[nodes]]\nhosts = ['a:2376']", "tcp://rack2:2376"),
        ("[[nodes]]\nhosts = 'a'\nhost_gpus = [0]", "line 3: nodes.host_gpus: are this machine's"),
        ("host = true\n[[nodes]]\nhosts = 'a'", "cannot stand beside `host`"),
        ("backend = 'lxd'\n[[nodes]]\nhosts = 'tcp://a:2376'", "lxc cluster list"),
        ("shared_path = 'nfs'", "is not a folder's absolute path"),
        ("shared_path = '/'", "is not a folder's absolute path"),
    ],
)
def test_mistakes(tmp_path, monkeypatch, text, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cluster.toml").write_text(text)
    with pytest.raises(SlxcError) as caught:
        load_spec()
    assert message in str(caught.value)


def test_hosts_count_as_their_weakest():
    own = HostFacts("Docker", "x86_64", 2, {"memory": True, "swap": True}, memory_mib=8000)
    small = HostFacts("Docker", "x86_64", 2, {"memory": True, "swap": False}, memory_mib=3000)
    both = combined(own, {"small": small}, [None, "small", "small", "small"])
    assert (both.limits, both.memory_mib) == ({"memory": True, "swap": False}, 4000)
    with pytest.raises(SlxcError, match="the host arm is aarch64"):
        combined(own, {"arm": HostFacts("Docker", "aarch64", 2, own.limits)}, [None, "arm"])
