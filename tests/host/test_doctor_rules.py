"""Findings about hosts that this one cannot be made into."""

import re
from dataclasses import replace

import pytest

from slxc import ClusterSpec
from slxc.backends import HostFacts
from slxc.doctor import unenforced
from slxc.doctor.capacity import check_capacity

WATCHERS = "fs.inotify.max_user_instances"


def facts(**limits):
    return HostFacts("", "x86_64", 2, {"memory": True, "swap": True, "cores": True} | limits)


def test_each_limit_that_a_host_cannot_enforce_is_named_once():
    assert unenforced(facts()) == []
    (memory,) = unenforced(facts(memory=False, swap=False))
    swap, cores = unenforced(facts(swap=False, cores=False))
    assert "Memory limits are not enforced" in memory
    assert "swapping" in swap
    assert "cpuset" in cores


@pytest.mark.parametrize(
    ("release", "cgroups", "named"), [("22.05", 2, ["big"]), ("22.05", 1, []), ("24.11", 2, [])]
)
def test_gpus_that_slurm_cannot_confine_are_named(release, cgroups, named):
    nodes = [{"names": "small", "gpus": 16}, {"names": "big", "gpus": 17}]
    spec = ClusterSpec.model_validate({"slurm": {"version": release}, "nodes": nodes})
    warnings = unenforced(replace(facts(), cgroup_version=cgroups), spec)
    assert re.findall(r"every GPU of (.*?):", "".join(warnings)) == named


def test_linuxs_default_inotify_limit_holds_64_nodes_and_not_200():
    limits = {WATCHERS: 128, "kernel.pid_max": 4 << 20}
    assert [each.verdict for each in check_capacity(limits, 64)] == ["ok"]
    (finding,) = check_capacity(limits, 200)
    assert finding.verdict == "warning"
    assert finding.cure.endswith(f"sudo sysctl -w {WATCHERS}=800")


def test_limit_that_cannot_be_seen_is_not_passed_off_as_checked():
    (finding,) = check_capacity({WATCHERS: None, "kernel.pid_max": 32768}, 3)
    assert f"{WATCHERS} cannot be seen" in finding.text
