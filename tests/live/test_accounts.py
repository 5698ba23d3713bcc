"""The accounting database follows the spec."""

from pathlib import Path

import pytest
from slxc.render.service_files import render_service_files

from slxc.host.users import accounts_of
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


def script_for(cluster, accounting):
    keys = {"name": cluster.name, "services": {"accounting": accounting}}
    spec = parse_spec(keys, Path(), origin="the test")
    files = render_service_files(spec, {"ctl": "10.0.0.2"}, accounts_of(spec))
    return next(each.content for each in files[True] if each.path == "/etc/slxc/add-accounts")


@pytest.mark.cluster(services={"accounting": BEFORE})
def test_script_changes_a_database_and_can_be_repeated(cluster):
    def listed(words):
        return cluster.controller.run(["sacctmgr", "-nP", "list", *words.split()]).stdout.split()

    for comment in (b"# once", b"# again"):
        cluster.controller.stop_daemon("slurmctld")
        script = script_for(cluster, AFTER) + comment
        cluster.controller.run(["tee", "/etc/slxc/add-accounts"], input=script, user="root")
        cluster.controller.start_daemon("slurmctld")
        assert sorted(listed("qos format=name,maxwall,priority")) == [
            "long||0",
            "normal||3",
            "short|00:20:00|0",
        ]
        columns = "format=user,parentname,qos,defaultqos,maxjobs"
        assert sorted(listed(f"associations account=physics {columns}")) == [
            "user2||long,normal|long|4",
            "user3||long,normal|long|4",
            "|science|long,normal|long|4",
        ]
        assert listed("user user2 format=defaultaccount") == ["science"]
    assert cluster.sbatch("true", user="user3", account="physics").info.qos == "long"

    for name in ("short", "new"):
        mistaken = script_for(cluster, {"qos": [{"name": name, "conf": {"MaxWal1": "1"}}]})
        refusal = cluster.controller.run(["sh"], input=mistaken, user="root", check=False)
        assert not refusal.ok
        assert "Unknown option: MaxWal1=1" in refusal.stdout
        assert f"refuses the qos {name}. Mend it under [services.accounting]" in refusal.stdout
