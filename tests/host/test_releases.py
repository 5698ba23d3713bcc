"""Which releases a cluster may have, and which of them each node gets."""

import re

import pytest
from wanted import content_of, wanted_for

from slxc import SlxcError
from slxc.cluster.going_back import with_slurm_of
from slxc.nodes.identity import identity_of
from slxc.spec import parse_spec
from slxc.spec.releases import RELEASES, reads, steps_between


@pytest.fixture
def spec_of(tmp_path):
    return lambda **keys: parse_spec(keys, tmp_path, origin="the test")


def on(version):
    return {"slurm": {"version": version}}


@pytest.mark.parametrize(
    ("newer", "older"),
    [
        ("23.11", "22.05 23.02 23.11"),
        ("24.05", "23.02 23.11 24.05"),
        ("24.11", "23.02 23.11 24.05 24.11"),
        ("26.05", "24.11 25.05 25.11 26.05"),
        ("26.11", "25.05 25.11 26.05"),
    ],
)
def test_release_reads_those_that_schedmd_lists(newer, older):
    assert [each.name for each in RELEASES if reads(newer, each.name)] == older.split()


def test_long_way_has_each_stop():
    assert steps_between("22.05", "26.05").endswith("Upgrade to 23.11 and then to 25.05 first")


@pytest.mark.parametrize(
    ("keys", "slurm", "is_packaged", "debian"),
    [
        ({}, "24.11", True, "trixie"),
        (on("latest"), "26.05", True, "forky"),
        (on("26.05") | {"services": {"mpi": True}}, "26.05", False, "trixie"),
        (on("23.02"), "23.02", False, "bookworm"),
        (on(25.11), "25.11", False, "trixie"),
        (on("24.11.5"), "24.11.5", False, "trixie"),
        (on("27.05"), "27.05", False, "trixie"),
    ],
)
def test_version_says_where_slurm_comes_from(spec_of, keys, slurm, is_packaged, debian):
    image = wanted_for(spec_of(**keys)).controller.image
    assert (image.slurm, image.is_packaged, image.debian) == (slurm, is_packaged, debian)


def test_another_maintenance_version_is_another_node(spec_of):
    nodes = [wanted_for(spec_of(**on(each))).controller for each in ("25.05", "25.05.3", "25.05.4")]
    assert len(set(map(identity_of, nodes))) == 3


def test_each_role_may_have_its_own_release(spec_of):
    spec = spec_of(
        controller=on("25.11") | {"backup": True},
        services={"accounting": on("26.05"), "login": True},
        nodes=[{"names": "old"}, {"names": "new", **on("25.05.3")}],
    )
    assert {name: node.release for name, node in wanted_for(spec).nodes.items()} == {
        **{"ctl": "25.11", "ctl2": "25.11", "db": "26.05", "login": "24.11"},
        **{"old": "24.11", "new": "25.05"},
    }
    assert b"accounting-26.05 mysql lent " in content_of(spec, "ctl", "/etc/slxc/data")


def test_shared_slurm_conf_suits_the_oldest_node(spec_of):
    def conf(**keys):
        return content_of(spec_of(**on("23.11"), **keys), "ctl", "/etc/slurm/slurm.conf")

    assert b"TaskPluginParam=None" in conf(nodes=[on("22.05")])
    assert b"TaskPluginParam=None" not in conf()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (on("21.08"), "slurm.version: slxc has no Slurm 21.08. Choose from 22.05, 23.02"),
        (on("25.05.03"), "is not a release of Slurm"),
        ({"nodes": [on("24.02")]}, "nodes.slurm.version: slxc has no Slurm 24.02"),
        ({"nodes": [on("any")]}, "or name a base_image"),
        ({"nodes": [{"slurm": {}}]}, "nodes.slurm: needs either version or source"),
        ({"nodes": [on("26.05")]}, "with the slurmctld of 24.11. Upgrade slurmctld first"),
        ({"nodes": [on("22.05")]}, "Between them are 23.02, 23.11, 24.05"),
        (
            {"controller": on("25.05"), "services": {"accounting": on("24.11")}},
            "controller.slurm: gives ctl Slurm 25.05, which does not work with the slurmdbd",
        ),
        (
            {"services": {"accounting": on("26.05")}, "nodes": [on("24.05")]},
            "gives cn1 Slurm 24.05, which does not work with the slurmdbd of 26.05",
        ),
        ({"slurm": {"auth": "slurm"}, "nodes": [on("23.02")]}, "needs auth/slurm"),
        ({"services": {"accounting": on("26.05") | {"join": "a"}}}, "beside join"),
    ],
)
def test_release_or_mix_that_cannot_work_is_refused(spec_of, keys, message):
    with pytest.raises(SlxcError, match=re.escape(message)):
        spec_of(**keys)


def test_going_back_restores_each_slurm_and_keeps_the_other_edits(spec_of):
    groups = [{"names": "a", **on("24.05")}, {"names": "b", "base_image": "old"}]
    before = spec_of(slurm={"conf": {"KillWait": 7}}, nodes=groups, services={"accounting": True})
    failed = spec_of(
        slurm={"version": "25.11", "conf": {"Unknown": 1}},
        nodes=[{"names": "a"}, {"names": "b", "base_image": "new"}],
        services={"accounting": on("26.05")},
        env={"A": "b"},
    )
    back = with_slurm_of(wanted_for(before).record, failed)
    assert back.model_dump() == before.model_dump() | {"env": {"A": "b"}}
