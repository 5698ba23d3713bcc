"""Nodes that share containers, as far as that needs no engine."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from model_cluster import ModelCluster
from wanted import content_of, wanted_for

from slxc.errors import SlxcError
from slxc.layout import LAYOUT
from slxc.reconcile import diff, losses_of, steps_of
from slxc.site import draft_from, save
from slxc.spec import ClusterSpec, load_spec, parse_spec
from slxc.spec.hostlist import fold_in_order, names_of
from slxc.state.observed import Job

SITE = Path(__file__).parents[1] / "samples/site"


def spec_of(names="cn[1-6]", per_container=4, group=(), folder=Path(), **keys):
    nodes = [{"names": names, "per_container": per_container, **dict(group)}]
    return parse_spec({"nodes": nodes, **keys}, folder, origin="the test")


def test_each_node_has_its_containers_address_and_a_port_of_its_own():
    spec = spec_of("cn[08-10],big,gpu[1-2]", group={"gpus": 1})
    conf = content_of(spec, "ctl", "/etc/slurm/slurm.conf").decode()
    assert re.findall(r"(?m)^NodeName=(.*) CPUs=4 RealMemory=2048 Gres=gpu:a100:1$", conf) == [
        "big,cn[08-10] NodeAddr=pack-big Port=[20001-20004]",
        "gpu[1-2] NodeAddr=pack-gpu1 Port=[20001-20002]",
    ]
    assert content_of(spec, "pack-gpu1", LAYOUT.packed_list) == b"gpu1 20001\ngpu2 20002\n"
    hosts = content_of(spec, "ctl", f"{LAYOUT.engine_managed}/hosts")
    assert b"\n10.213.0.4 pack-gpu1 gpu1 gpu2\n" in hosts


def test_nodes_have_the_gpus_that_they_would_have_in_containers_of_their_own():
    packed, apart = (spec_of(per_container=each, group={"gpus": 2}) for each in (4, 1))
    own = content_of(packed, "pack-cn1", f"{LAYOUT.packed_gpu_drivers}/cn3")
    assert own == content_of(apart, "cn3", LAYOUT.gpu_driver)


def test_cluster_without_packs_has_nothing_of_them():
    for node in wanted_for(ClusterSpec()).nodes.values():
        texts = [f"{each.path} {each.content}" for each in node.files]
        assert not [each[:80] for each in texts if re.search("slurmds|packed|conmgr", each)]


@given(st.lists(st.from_regex(r"(a|b1x)[019]{0,3}", fullmatch=True), unique=True, min_size=1))
def test_list_for_the_ports_keeps_its_order(names):
    assert [name for each in fold_in_order(names).split(",") for name in names_of(each)] == names


def test_largest_cluster_has_no_time_out_that_slurm_warns_of():
    spec = spec_of("cn[1-4096]", 16)
    assert (len(spec.compute_nodes), len(spec.packs)) == (4096, 256)
    assert spec.patience <= 100


def test_packs_are_dealt_out_to_hosts():
    spec = spec_of("cn[1-9]", 3, {"hosts": ["local", "rack2"]})
    assert spec.placement == {"pack-cn4": "rack2"}


def test_file_for_some_nodes_goes_to_their_pack(tmp_path):
    (tmp_path / "motd").write_text("hello")
    table = {"source": "motd", "target": "/etc/motd", "nodes": "cn[5-6]"}
    nodes = wanted_for(spec_of(folder=tmp_path, files=[table])).nodes
    assert [name for name in nodes if "/etc/motd" in nodes[name].manifest] == ["pack-cn5"]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"per_container": 0}, "per_container"),
        ({"per_container": 1001}, "1000"),
        ({"names": "cn[1-4097]"}, "4097 nodes, and the limit is 4096"),
        ({"names": "cn[1-1028]"}, "257 containers, and the limit is 256.*per_container = 250"),
        ({"names": "a,pack-a"}, "pack-a, which is a node's name"),
        ({"names": "a" * 60}, "too long a name"),
        ({"group": {"docker": True}}, "docker.*share one Docker engine"),
        ({"group": {"cloud": True}}, "cloud.*whole containers"),
        ({"group": {"conf": {"port": 7}}}, "cannot hold Port"),
        ({"base_image": "rocky"}, "cannot tell of the base_image"),
        ({"slurm": {"source": "."}}, r'configure = \["--enable-multiple-slurmd"\]'),
        ({"slurm": {"conf": {"SlurmdSpoolDir": "/srv/d"}}}, "SlurmdSpoolDir.*Put %n"),
        ({"services": {"ssh": {"adopt": True}}}, "ssh.*share its address"),
        ({"enroot": {"version": "4.0.0"}}, "enroot.*Use the built-in one"),
        ({"setup": [{"source": "META", "nodes": "cn[4-6]"}]}, r"only some of cn\[1-4\]"),
        ({"files": [{"source": "META", "target": "/local/x"}]}, "target.*has for itself"),
        ({"files": [{"source": "META", "target": "/etc/slurm/slurm.conf"}]}, "has the ports"),
        ({"mounts": [{"source": ".", "target": "/var/log/slurm"}]}, "target.*has for itself"),
    ],
)
def test_what_packs_cannot_do_is_refused_by_name(tmp_path, keys, said):
    (tmp_path / "META").write_text("Major: 24\nMinor: 11\nMicro: 5\nVersion: 24.11.5\n")
    (tmp_path / "configure").touch()
    with pytest.raises(SlxcError, match=said):
        spec_of(folder=tmp_path, **keys)


@pytest.fixture
def change():
    """From cn[1-6], four to a container and each with a job. It gives the steps and the losses."""
    cluster = ModelCluster()

    def up(**keys):
        wanted = wanted_for(spec_of(**keys), cluster.record)
        actions = diff(wanted, cluster.observe(wanted))
        for action in actions:
            cluster.perform(action, wanted)
        assert diff(wanted, cluster.observe(wanted)) == []
        return steps_of(actions), losses_of(actions)

    up()
    cluster.jobs = [Job(str(n), "user1", nodes=frozenset({f"cn{n}"})) for n in range(1, 7)]
    return up


def test_new_nodes_join_a_pack_that_has_room_and_cost_nothing(change):
    steps, losses = change(names="cn[1-9]")
    assert {"add cn[7-9]", "add pack-cn9", "restart slurmds on pack-cn5"} < set(steps)
    assert losses == []


def test_node_that_goes_costs_only_its_own_job(change):
    steps, losses = change(names="cn[1-5]")
    assert "remove cn6" in steps
    assert losses == ["job 6 of user1"]


def test_node_that_gets_another_port_loses_its_job(change):
    steps, losses = change(names="cn[1,3-4]")
    assert "restart cn[3-4] on other ports" in steps
    assert losses == ["job 2 of user1, job 3 of user1, job 4 of user1, job 5 of user1 and 1 more"]


def test_up_after_one_that_failed_still_asks_about_the_jobs():
    cluster = ModelCluster()
    for action in diff(wanted := wanted_for(spec_of()), cluster.observe(wanted)):
        cluster.perform(action, wanted)
    cluster.jobs = [Job(str(n), "user1", nodes=frozenset({f"cn{n}"})) for n in (1, 2, 3, 5)]
    wanted = wanted_for(spec_of("cn[1,3-4]"), cluster.record)
    cluster.record = wanted.record
    losses = losses_of(diff(wanted, cluster.observe(wanted)))
    assert losses == ["job 2 of user1, job 3 of user1, job 5 of user1"]


def test_folder_that_would_fill_one_of_a_nodes_own_is_refused(tmp_path):
    (tmp_path / "log/slurm").mkdir(parents=True)
    with pytest.raises(SlxcError, match="has /var/log/slurm"):
        spec_of(folder=tmp_path, files=[{"source": ".", "target": "/var"}])


@pytest.mark.parametrize(("per_container", "moved"), [(6, "cn[5-6]"), (1, "cn[1-6]")])
def test_nodes_that_move_leave_their_disks_behind(change, per_container, moved):
    _, (disks, jobs) = change(per_container=per_container)
    assert disks.startswith(f"/local and /tmp of {moved},")
    assert jobs.startswith(f"job {moved[3]} of user1")


def test_full_size_keeps_every_node_of_the_site(slxc):
    slxc("init", "--from", SITE, "--full-size")
    spec = load_spec(slxc.folder / "cluster.toml")
    assert len(spec.compute_nodes) == 1000
    assert len(spec.compute_containers) <= 6
    assert (
        "give one"
        in slxc.error("init", "--force", "--from", SITE, "--full-size", "--max-nodes=3").lower()
    )
    assert "--full-size needs --from" in slxc.error("init", "--force", "--full-size")


@pytest.mark.parametrize(
    ("nodes", "said"),
    [
        ("cn[1-5000]", "5000 compute nodes, and the limit is 4096"),
        ("cn[1-300] State=CLOUD", "300 containers, and the limit is 256"),
    ],
)
def test_site_that_does_not_fit_is_refused(tmp_path, nodes, said):
    (tmp_path / "slurm.conf").write_text(f"NodeName={nodes}\nPartitionName=all Nodes=ALL\n")
    with pytest.raises(SlxcError, match=said):
        draft_from(tmp_path, "dev", full_size=True)


def test_full_size_says_what_it_leaves_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (site := tmp_path / "site/pam.d").mkdir(parents=True)
    (site / "sshd").write_text("account required pam_slurm_adopt.so\n")
    conf = "NodeName=cn[1-300],spare\nPartitionName=all Nodes=cn[1-300]\n"
    (site.parent / "slurm.conf").write_text(conf)
    save(draft := draft_from(site.parent, "dev", full_size=True), site.parent, force=False)
    assert list(load_spec().packs) == ["pack-cn1", "pack-cn251"]
    said = "\n".join(draft.report())
    assert "Dropped: they are in no partition\n  spare" in said
    assert "share a container\n  pam_slurm_adopt" in said
