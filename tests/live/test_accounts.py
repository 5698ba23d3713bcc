"""The accounting database follows the spec."""

from pathlib import Path

import pytest

import slxc
from slxc.spec import parse_spec

pytestmark = pytest.mark.slow

BEFORE = {
    "qos": [{"name": "short", "conf": {"MaxWall": "10"}}],
    "accounts": [{"name": "physics", "users": ["user2"], "qos": ["short"]}],
}
AFTER = {
    "qos": [
        {"name": "normal", "conf": {"Priority": 3}},
        {"name": "short", "conf": {"MaxWall": "20"}},
        {"name": "long"},
    ],
    "accounts": [
        {"name": "science"},
        {
            "name": "physics",
            "parent": "science",
            "users": ["user2", "user3"],
            "qos": ["long", "normal"],
            "conf": {"MaxJobs": 4, "Description": "of matter", "GrpTRES": "gres/gpu=1"},
        },
    ],
}


def test_database_follows_the_file_and_keeps_what_was_made_by_hand(new_name):
    name = new_name()

    def up(accounting, **options):
        keys = {"name": name, "services": {"accounting": accounting}}
        return slxc.up(parse_spec(keys, Path(), origin="the test"), **options)

    def listed(words):
        return sorted(
            cluster.controller.run(["sacctmgr", "-nP", "list", *words.split()]).stdout.split()
        )

    cluster = up(BEFORE)
    up(AFTER)
    for is_repeated in (False, True):
        if is_repeated:  # as after a start that was cut short
            cluster.controller.stop_daemon("slurmctld")
            cluster.controller.run(["rm", "/var/lib/mysql/.slxc-accounts"], user="root")
            cluster.controller.start_daemon("slurmctld")
        qos = listed("qos format=name,maxwall,priority")
        assert qos == ["long||0", "normal||3", "short|00:20:00|0"]
        assert listed(
            "associations account=physics format=user,parentname,qos,defaultqos,maxjobs"
        ) == [
            "user2||long,normal|long|4",
            "user3||long,normal|long|4",
            "|science|long,normal|long|4",
        ]
        assert listed("user user2 format=defaultaccount") == ["science"]
    job = cluster.sbatch("true", user="user3", account="physics")
    assert job.info.qos == "long"
    job.wait()

    for qos in ("short", "new"):
        with pytest.raises(slxc.SlxcError, match="Unknown option: MaxWal1=1") as refusal:
            up({"qos": [{"name": qos, "conf": {"MaxWal1": "1"}}]}, yes=True)
        assert f"refuses the qos {qos}. Mend it under [services.accounting]" in str(refusal.value)

    up(AFTER, yes=True)
    cluster.controller.run(["sacctmgr", "-i", "add", "qos", "mine"], user="root")
    job = cluster.sbatch("sleep 600", user="user3", account="physics")
    job.wait_until_running()
    with pytest.raises(slxc.SlxcError, match=f"(?s)the account physics.*job {job.id} of user3"):
        up(True)
    up(True, yes=True)
    assert listed("qos format=name,priority") == ["mine|0", "normal|0"]
    assert listed("accounts format=account") == ["root", "users"]
    assert (
        "physics" in cluster.controller.run(["sacct", "-aX", "-o", "account"], user="root").stdout
    )
