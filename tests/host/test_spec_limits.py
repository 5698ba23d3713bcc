"""A cluster.toml that is too large, too deep or reserved is refused for that cause."""

import time
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slxc import SlxcError, load_spec
from slxc.spec import cluster_name
from slxc.spec.toml_text import first_excess, statement_ends

HUGE = "9" * 5000
DEEP = "line 2: lists or tables are nested too deeply, and the limit is 16"
LONG = "line 2: a number is too large, and the limit is 100 digits"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(text, read=load_spec):
    Path("cluster.toml").write_text(text)
    return read()


def error_of(text, read=load_spec):
    with pytest.raises(SlxcError) as caught:
        load(text, read)
    return str(caught.value)


def short(value):
    return value[:30]


@pytest.mark.parametrize("read", [load_spec, cluster_name])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("name = " + "[" * 5000 + "]" * 5000, DEEP),
        ("name = " + "[" * 5000, DEEP),
        ("name = " + "{a=" * 5000 + "1" + "}" * 5000, DEEP),
        ("name" + ".a" * 2000 + " = 1", DEEP),
        ("[name" + '."a"' * 2000 + "]", DEEP),
        (f"name = {HUGE}", LONG),
        (f"name = -{HUGE}", LONG),
        (f"name = 0x{HUGE}", LONG),
    ],
    ids=short,
)
def test_what_python_cannot_read_is_refused_by_its_line(read, line, message):
    assert message in error_of(f"# [\n{line}", read)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("memory = '999999999999T'", "'999999999999T' is too large. The limit is \"1000000T\""),
        ("memory = '1000001T'", "is too large"),
        ("memory = 1e30", "is too large"),
        (f"memory = '{HUGE}'", "is too large"),
        (f"gpus.memory = '{HUGE}G'", "is too large"),
        ("gres = ['scratch:16384P']", "is too large"),
        ("names = 'cn[1-9999999999]'", "9999999999 nodes, and the limit is 4096"),
        (f"names = 'cn[1-{HUGE}]'", "too long, and the limit is 63"),
        (f"names = 'cn{HUGE}'", "too long, and the limit is 63"),
        ("names = 'a" + "[1-999999999]" * 600 + "'", "too long, and the limit is 63"),
        ("names = 'a" + "[" * 5000 + "'", "is not a hostlist"),
        (f"features = ['{'a' * 65}']", "is too long. The limit is 64"),
        ("names = 'Default'", "nodes.names: 'Default' is reserved"),
        ("names = 'cn1,all'", "nodes.names: 'all' is reserved"),
        ("[[partitions]]\nname = 'DEFAULT'", "line 3: partitions.name: 'DEFAULT' is reserved"),
        ("[[partitions]]\nname = 'default'", "write default = true"),
        (f"[[files]]\nsource = '.'\ntarget = '/{'a' * 256}'", "is too long"),
        (f"[[mounts]]\nsource = '{'a' * 256}'", "File name too long"),
        ("[slurm]\nversion = 24.114", "24.114 is not a release"),
    ],
    ids=short,
)
def test_message_names_the_real_cause_and_stays_short(line, message):
    error = error_of(f"[[nodes]]\n{line}")
    assert message in error
    assert len(error) < 700


def test_only_nodes_and_partitions_have_reserved_names():
    spec = load("""
        nodes = [{ names = "all[1-2]", features = ["default"] }]
        partitions = [{ name = "all" }]
        services.accounting.accounts = [{ name = "default" }]
    """)
    assert (spec.nodes[0].features, spec.partitions[0].name) == (("default",), "all")


def test_names_with_long_numbers_can_be_read_again_once_folded():
    assert len(load("[[nodes]]\nnames = 'n20260101001,n20260101002'").compute_nodes) == 2


def test_huge_options_are_too_large(monkeypatch):
    with pytest.raises(SlxcError, match="--nodes is too large"):
        load_spec(nodes=10**5000)
    monkeypatch.setenv("SLXC_PATIENCE", HUGE)
    with pytest.raises(SlxcError, match="SLXC_PATIENCE is too large"):
        _ = load_spec().patience


def test_many_mistakes_in_a_long_list_are_reported_at_once():
    start = time.process_time()
    error = error_of("packages = [\n" + "1,\n" * 200 + "]")
    assert time.process_time() - start < 2
    assert error.endswith("and 190 more")


_TEXT = st.lists(st.sampled_from([*"\"'\\#[]{.a\n", '""', "''", "[" * 20]), max_size=6).map("".join)
_QUOTED = st.builds("{0}{1}{0}".format, st.sampled_from(['"', "'", '"""', "'''"]), _TEXT)
_VALUES = st.one_of(_QUOTED, st.builds("[\n{}, # ]'\n]".format, _QUOTED))


def is_toml(text):
    try:
        tomllib.loads(text + "\n")
    except tomllib.TOMLDecodeError:
        return False
    return True


@settings(derandomize=True, max_examples=150, deadline=None)
@given(_VALUES)
def test_strings_and_comments_hide_their_brackets_as_from_tomllib(value):
    text = f"a = {value}\nb = [\n1]"
    if is_toml(text):
        lines = text.split("\n")
        cuts = [each for each in range(1, len(lines) + 1) if is_toml("\n".join(lines[:each]))]
        assert (statement_ends(text), first_excess(text)) == (cuts, None)
