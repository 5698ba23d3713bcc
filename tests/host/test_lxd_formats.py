from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from slxc.backends.lxd import labels
from slxc.backends.lxd.process import Ending

MARK = "0123456789abcdef"
near_misses = st.sampled_from([b"\377", b"\377" + MARK[:-1].encode(), b"x", b"\0", b"000"])


@given(st.lists(near_misses).map(b"".join), st.integers(0, 255), st.sets(st.integers(1, 200)))
def test_output_and_status_survive_any_cutting(output, status, cuts):
    stream = output + b"\377%s%03d" % (MARK.encode(), status) + b"from a background process"
    edges = [0, *sorted(cut for cut in cuts if cut < len(stream)), len(stream)]
    ending, seen = Ending(MARK), b""
    for start, end in pairwise(edges):
        if ending.status is None:
            seen += ending.before(stream[start:end])
    assert (seen, ending.status) == (output, status)


def test_stream_that_breaks_off_loses_nothing_that_looked_like_a_mark():
    ending = Ending(MARK)
    assert ending.before(b"text\377012") + ending.before(b"") == b"text\377012"
    assert ending.status is None


def test_names_that_read_alike_stay_apart_and_fit_a_host_name():
    owners = [("a-b", "c"), ("a", "b-c"), ("a_b", "c"), ("x" * 40, "n" * 63), ("x" * 40, "n" * 62)]
    names = {labels.object_name(*owner) for owner in owners}
    assert len(names) == len(owners)
    assert all(len(name) <= 63 and name.replace("-", "").isalnum() for name in names)
