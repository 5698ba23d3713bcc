"""Partitions, users, mounts, variables, accounts and [host]."""

import os

import pytest

from slxc import SlxcError, load_spec
from slxc.host import accounts_of
from slxc.spec import parse_spec


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "cluster.toml").write_text(text)
        return load_spec(tmp_path / "cluster.toml")

    return load


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[[partitions]]\nname = 'a Nodes=x'", "line 2: partitions.name: 'a Nodes=x' cannot be"),
        (
            "[[partitions]]\nname = 'a'\nnodes = 'ctl'",
            "line 3: partitions.nodes: the cluster has no",
        ),
        ("[[partitions]]\nname = 'a'\nconf.Nodes = 'cn1'", "Write `nodes` beside conf"),
        ("[[partitions]]\nname = 'a'\nmaxtime = 5", "line 3: partitions.maxtime: unknown key"),
        (
            "partitions = [{ name = 'a' }, { name = 'a' }]",
            "is the same in an earlier [[partitions]]",
        ),
        ("slurm.conf.PartitionName = 'a'\n[[partitions]]\nname = 'b'", "cannot stand beside"),
        ("[[users]]\nname = 'a;b'", "line 2: users.name: 'a;b' is not a name"),
        ("[[users]]\nname = 'slurm'", "is one of the node's own accounts"),
        ("[[users]]\nname = 'a'\nuid = 0", "line 3: users.uid: must be greater"),
        ("[[mounts]]\nsource = '.'\ntarget = '/usr'", "/usr would hide the node's /usr/bin"),
        ("[[mounts]]\nsource = '.'\ntarget = '/shared/'", "would hide the node's /shared"),
        ("[[mounts]]\nsource = 'cluster.toml'", "is not a folder"),
        ("host.project = '/'", "line 1: host.project: / would hide"),
        ("host.projekt = '.'", "unknown key. Did you mean `project`?"),
        ("setup = '.'", "is not a script"),
        (
            "[[setup]]\nsource = 'cluster.toml'\nuser = 'bob'",
            "line 3: setup.user: there is no user",
        ),
        ("[[setup]]\nsource = 'cluster.toml'\nnode = 'a'", "Did you mean `nodes`?"),
        ("env.'A B' = 'x'", "cannot name a variable"),
        ("env.PATH = '/opt:$PATH'", "is not expanded"),
        ("[[nodes]]\ncapabilities = ['NET']", "line 2: nodes.capabilities: 'NET' is not"),
        ("[[nodes]]\nfeatures = ['a,b']", "line 2: nodes.features: 'a,b' cannot be"),
        ("[services]\nslurmrest = true", "Did you mean `slurmrestd`?"),
        (
            "[[services.accounting.accounts]]\nname = 'a'\nqos = ['x']",
            "line 3: services.accounting",
        ),
        ("[[services.accounting.accounts]]\nname = 'a'\nusers = ['x']", "there is no user x"),
        ("[[services.accounting.accounts]]\nname = 'a'\nuser = 'x'", "Did you mean `users`?"),
    ],
)
def test_mistake_is_named(load, content, message):
    with pytest.raises(SlxcError) as error:
        load(content)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("login", "uid", "expected"),
    [
        (
            "runner",
            1001,
            {"user1": 1004, "user2": 1002, "user3": 1003, "ada": 1005, "runner": 1001},
        ),
        ("user2", 1004, {"user1": 1001, "user2": 1004, "user3": 1003, "ada": 1005}),
        ("AD\\a b", 77, {"user1": 1001, "user2": 1002, "user3": 1003, "ada": 1004, "AD_a_b": 77}),
    ],
)
def test_hosts_user_keeps_its_uid_and_nobody_shares_it(load, monkeypatch, login, uid, expected):
    monkeypatch.setattr(os, "getuid", lambda: uid)
    monkeypatch.setenv("LOGNAME", login)
    found = accounts_of(load("host = true\n[[users]]\nname = 'ada'"))
    assert {each.name: each.uid for each in found} == expected


def test_user1_needs_an_account_for_the_first_job(tmp_path):
    accounting = {"accounts": [{"name": "users", "users": ["user2"]}]}
    with pytest.raises(SlxcError, match="user1 runs the first job, and is in no account"):
        parse_spec({"services": {"accounting": accounting}}, tmp_path, origin="the test")
