"""What the keys of a control plane give, found without an engine."""

from pathlib import Path

import pytest
from wanted import content_of, wanted_for

from slxc import SlxcError
from slxc.nodes.identity import identity_of
from slxc.spec import parse_spec
from slxc.spec.account_dump import parse_dump

DUMP = Path(__file__).parents[2] / "scenarios/sites/accounts.dump"


def spec_of(folder=Path(), **keys):
    return parse_spec(keys, folder, origin="the test")


def slurm_conf(**keys):
    return content_of(spec_of(**keys), "ctl", "/etc/slurm/slurm.conf").decode().splitlines()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"slurm": {"version": "22.05", "auth": "slurm"}}, "since 23.11, and this is 22.05"),
        (
            {"slurm": {"version": "22.05", "configless": True}, "services": {"login": True}},
            'needs sackd for `login`.*Write version = "24.11"',
        ),
        (
            {"slurm": {"version": "22.05", "conf": {"topologyplugin": "topology/block"}}},
            "needs topology/block",
        ),
        ({"services": {"login": True}, "nodes": [{"names": "login"}]}, "login is taken"),
        ({"services": {"accounting": {"join": "dev"}}}, "is this cluster itself"),
        ({"services": {"accounting": {"join": "a", "own_node": True}}}, "beside join"),
        ({"services": {"ssh": {"password": "a\nb"}}}, "on one line"),
        (
            {"controller": {"backup": True}, "slurm": {"conf": {"StateSaveLocation": "/tmp/s"}}},
            "the backup does not share",
        ),
        (
            {
                "slurm": {"configless": True},
                "files": [{"source": DUMP, "target": "/etc/slurm/gres.conf", "nodes": "cn1"}],
            },
            "leaves out ctl",
        ),
        ({"services": {"ldap": True}, "slurm": {"version": "26.05"}}, "needs sssd"),
        ({"services": {"ldap": True}, "users": [{"name": "User1"}]}, "tell User1 from user1"),
        ({"nodes": [{"cloud": True, "conf": {"State": "DOWN"}}]}, "cannot hold State"),
        (
            {"services": {"accounting": {"dump": DUMP, "accounts": [{"name": "Physics"}]}}},
            "physics is taken",
        ),
    ],
)
def test_what_cannot_work_is_refused(keys, message):
    with pytest.raises(SlxcError, match=message):
        spec_of(**keys)


def test_names_of_new_nodes_stay_free_while_those_are_off():
    assert spec_of(nodes=[{"names": "login,db,ctl2"}]).control_nodes == ("ctl",)


def test_ssh_stays_a_boolean_while_it_has_no_options():
    assert [spec_of(services={"ssh": each}).services.ssh for each in (True, {})] == [True, True]


def test_flags_that_a_feature_needs_join_those_of_the_site():
    conf = {"slurmctldparameters": "power_save_interval=9,rl_enable", "PrologFlags": "Alloc"}
    lines = slurm_conf(
        slurm={"configless": True, "conf": conf},
        services={"ssh": {"adopt": True}},
        nodes=[{"cloud": True}],
    )
    assert [each for each in lines if each.lower().startswith("slurmctldparameters")] == [
        "SlurmctldParameters=power_save_interval=9,rl_enable,idle_on_node_suspend,cloud_dns,"
        "enable_configless"
    ]
    assert "PrologFlags=Alloc,contain" in lines


def test_nodes_without_a_switch_get_one_whose_name_is_free():
    spec = spec_of(nodes=[{"names": "a", "switch": "top"}, {"names": "b"}])
    assert content_of(spec, "a", "/etc/slurm/topology.conf").decode().splitlines() == [
        "SwitchName=top Nodes=a",
        "SwitchName=other Nodes=b",
        "SwitchName=top1 Switches=top,other",
    ]


def test_gpus_can_have_no_type():
    spec = spec_of(nodes=[{"names": "a", "gpus": {"count": 2, "type": False}}])
    assert b"Type=" not in content_of(spec, "a", "/etc/slurm/gres.conf")
    assert b" Gres=gpu:2\n" in content_of(spec, "a", "/etc/slurm/slurm.conf")


def test_backup_leaves_the_controller_in_place_and_mounts_its_volume():
    alone, backed = (wanted_for(spec_of(controller={"backup": on})).nodes for on in (False, True))
    assert identity_of(alone["ctl"]) == identity_of(backed["ctl"])
    assert backed["ctl2"].container.volumes["/var/lib/slxc"] == "ctl"


def test_nodes_on_other_hosts_are_replaced_when_the_homes_move_to_login():
    def identity(login):
        spec = spec_of(services={"login": login}, nodes=[{"names": "a", "hosts": "other"}])
        return identity_of(wanted_for(spec, first).nodes["a"])

    first = wanted_for(spec_of(nodes=[{"names": "a"}])).record
    assert identity(True) != identity(False)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", " \t\n\n").rstrip(),
        lambda text: text.replace("'", '"').replace("Parent -", "  parent-"),
    ],
)
def test_dump_as_people_save_it_gives_the_same_accounts(tmp_path, saved):
    def accounts(path):
        spec = spec_of(services={"accounting": {"dump": path}})
        return content_of(spec, "ctl", "/etc/slxc/accounts")

    (tmp_path / "dump").write_bytes(saved(DUMP.read_text()).encode())
    assert accounts(tmp_path / "dump") == accounts(DUMP)


def test_colon_in_a_value_of_a_dump_separates_nothing():
    settings = "Description='a: b':GrpTRES=gres/gpu:a100=2:GrpWall=1:00:00:QOS=',+high'"
    dump = parse_dump(f"Account - 'A':{settings}")
    assert dump.accounts["a"][1] == {
        "description": "a: b",
        "grptres": "gres/gpu:a100=2",
        "grpwall": "1:00:00",
        "qos": "+high",
    }
    assert (dump.resources, list(dump.qos)) == (["gres/gpu:a100"], ["high"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"# nothing", "it is empty"),
        (b"\nAccount|User|Share", "line 2 is not of a dump"),
        (b"Account - 'a':Description='open", "line 1 has a quote that is not closed"),
        (b"Parent - 'absent'", "line 1 has the parent absent"),
        (b"User - 'a b'", "line 1 names the user 'a b'"),
        (b"Account - a\nAccount - A", "line 2 has the account a again"),
        ("Cluster - a".encode("utf-16"), "is not UTF-8"),
        (b"".join(b"User - u%d\n" % n for n in range(2001)), "more users than the limit of 2000"),
        (b"#" * 2**20 + b"\n", "limit of 1 MiB"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_bad_dump_is_refused_with_its_line(tmp_path, content, message):
    (tmp_path / "dump").write_bytes(content)
    with pytest.raises(SlxcError, match=message):
        spec_of(tmp_path, services={"accounting": {"dump": "dump"}})
