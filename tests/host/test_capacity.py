"""Clusters that are refused before anything starts."""

import pytest

from slxc import SlxcError
from slxc.backends import ClusterState, HostFacts
from slxc.doctor.memory import refuse_if_too_large
from slxc.spec import ClusterSpec, hostlist, parse_spec


def test_memory_is_judged_by_idle_use_and_with_other_clusters():
    spec = ClusterSpec(nodes=[{"names": "cn[1-100]", "memory": "2T"}])
    host = HostFacts("", "x86_64", 2, {}, memory_mib=4096)
    refuse_if_too_large(spec, host, {})
    other = ClusterState("other", 2, None, "", {f"n{n}": "running" for n in range(50)})
    with pytest.raises(SlxcError, match="at most 68 nodes, or stop another cluster"):
        refuse_if_too_large(spec, host, {"other": other})


@pytest.mark.parametrize("names", [["a[1-999999999]b[1-999999999]"], ["a[1-4000]", "b[1-97]"]])
def test_too_many_nodes_are_refused_before_any_hostlist_is_expanded(tmp_path, names):
    before = hostlist.expand.cache_info()
    with pytest.raises(SlxcError, match="the limit is 4096"):
        parse_spec({"nodes": [{"names": each} for each in names]}, tmp_path, origin="the test")
    assert hostlist.expand.cache_info() == before


def test_nodes_that_share_containers_count_for_less_and_for_more_as_they_grow():
    def judge(count):
        spec = ClusterSpec(nodes=[{"names": f"cn[1-{count}]", "per_container": 250}])
        refuse_if_too_large(spec, HostFacts("", "x86_64", 2, {}, memory_mib=24000), {})

    judge(2000)
    with pytest.raises(SlxcError, match=r"4000 idle nodes need about 32\d{3} MiB"):
        judge(4000)
