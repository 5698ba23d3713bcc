from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slxc.spec.hostlist import expand, fold


@pytest.mark.parametrize(
    ("hostlist", "names"),
    [
        ("cn[1-3]", ["cn1", "cn2", "cn3"]),
        ("cn[08-10]", ["cn08", "cn09", "cn10"]),
        ("a1, b[1, 5]", ["a1", "b1", "b5"]),
        ("n1[8-10]", ["n110", "n18", "n19"]),
        ("r[1-2]n[1-2]", ["r1n1", "r1n2", "r2n1", "r2n2"]),
    ],
)
def test_expansion(hostlist, names):
    assert sorted(expand(hostlist)) == names


@pytest.mark.parametrize(
    "hostlist",
    ["", "cn[2-1]", "cn[a-b]", "cn[]", "cn1]", "1cn", "a b", "a;b", "$(id)", "@all", "a!b"],
)
def test_malformed(hostlist):
    with pytest.raises(ValueError, match="is not a hostlist"):
        expand(hostlist)


def test_huge_list_is_refused_without_being_expanded():
    with pytest.raises(ValueError, match="has 999999998000000001 nodes, and the limit is 4096"):
        expand("a[1-999999999]b[1-999999999]")


@given(st.sets(st.from_regex(r"[a-c]{1,2}[0-9]{0,3}", fullmatch=True), min_size=1, max_size=30))
def test_folding_loses_nothing(names):
    assert set(expand(fold(names))) == names


_SPANS = st.builds(
    lambda first, more, width: [f"{each:0{width}}" for each in range(first, first + more + 1)],
    st.sampled_from([0, 1, 8, 9, 98, 10**10]),
    st.integers(0, 3),
    st.integers(1, 3),
)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from(["a", "b1", "c0", "d-"]), _SPANS), min_size=1, max_size=3)
)
def test_ranges_stand_for_each_combination(parts):
    hostlist = "".join(f"{text}[{span[0]}-{span[-1]}]" for text, span in parts)
    names = set(map("".join, product(*([text + each for each in span] for text, span in parts))))
    assert set(expand(hostlist)) == set(expand(fold(names))) == names
