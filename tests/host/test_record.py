"""Records and identities that earlier releases stored.

samples/clusters-of-format-2.json holds what the code of commit dad926b gave for each table of keys.
"""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from wanted import wanted_for

from slxc import ClusterSpec, SlxcError
from slxc.backends import ClusterState
from slxc.nodes.identity import has_identity, identity_of
from slxc.spec import parse_spec
from slxc.state.record import record_in
from slxc.state.recording import differences, record_of

STORED = json.loads((Path(__file__).parents[1] / "samples/clusters-of-format-2.json").read_text())


def read(text, format=2):
    return record_in(ClusterState("old", format, None, text, {}))


@pytest.mark.parametrize("stored", STORED.values(), ids=STORED)
def test_cluster_of_format_2_keeps_its_nodes_addresses_and_ids(stored):
    spec, old = parse_spec(stored["keys"], Path("/"), origin=""), read(json.dumps(stored["record"]))
    wanted = wanted_for(spec, old)
    assert not differences(old, wanted.record)
    assert old.numbers == wanted.record.numbers
    for name, node in wanted.nodes.items():
        assert has_identity(node, stored["identities"][name])
        assert not has_identity(replace(node, release="99.05"), stored["identities"][name])
        assert set(old.nodes[name].roles) == node.roles
        daemons = [each for service in old.nodes[name].known_services for each in service.daemons]
        assert tuple(daemons) == node.daemons


def test_identity_of_the_default_nodes_never_changes():
    nodes = wanted_for(ClusterSpec()).nodes
    assert [identity_of(nodes[name]) for name in ("ctl", "cn1")] == [
        "2:ab49c22a84534d0c",
        "2:32ef6a795257583a",
    ]


def test_record_comes_back_as_it_was_saved(tmp_path):
    (project := tmp_path / "caf\xe9").mkdir()
    record = record_of(ClusterSpec(host={"project": project}, users=[{"name": "ada"}]))
    assert project in record.host_folders
    assert read(record.text(), 3) == record


@pytest.mark.parametrize(("text", "format"), [("?", 4), ('{"format": 4}', 2)])
def test_newer_format_is_refused_also_under_older_labels(text, format):
    with pytest.raises(SlxcError, match=r"newer slxc \(format 4\)"):
        read(text, format)


def test_damaged_record_names_the_cure():
    with pytest.raises(SlxcError, match="slxc down --name old"):
        read('{"format": 3, "nodes": 1}')
