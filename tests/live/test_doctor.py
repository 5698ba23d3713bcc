"""`slxc doctor`, and its checks in nodes that were made to lack something."""

import json
import shlex
from pathlib import Path

import pytest

from slxc.backends import NAMES
from slxc.cluster.cluster import connection_of
from slxc.doctor import kernel

# A node of its own to spoil.
spoiled = pytest.mark.cluster(nodes=[{"names": "sick"}])


@pytest.fixture
def mounted(cluster):
    """Hides a path of the node `sick` until the test ends."""
    node, targets = cluster.node("sick"), []

    def mount(target, options, then="true"):
        node.run(["mount", *options.split(), target], user="root")
        targets.append(target)
        node.run(["sh", "-ec", then], user="root")
        return connection_of(cluster).node("sick")

    yield mount
    for target in targets:
        node.run(["umount", target], user="root")


@pytest.mark.cgroups
@pytest.mark.parametrize("backend", NAMES)
def test_this_host_has_no_problem_and_no_probe_is_left(slxc, backend):
    findings = json.loads(slxc("doctor", "--backend", backend, "--json").stdout)
    passed = {each["check"] for each in findings if each["verdict"] == "ok"}
    assert passed >= {"engine", "permissions", "cgroups", "user namespaces", "overlay", "FUSE"}
    assert {"disk", "kernel limits"} <= {each["check"] for each in findings}
    assert all(each["cure"] for each in findings if each["verdict"] != "ok")
    assert "doctor-" not in slxc("ls").stdout


@spoiled
def test_no_fuse(mounted):
    finding = kernel.check_fuse(mounted("/dev/fuse", "--bind /dev/null"))
    assert (finding.verdict, finding.cure.split(": ")[-1]) == ("warning", "sudo modprobe fuse")


@spoiled
def test_no_overlay(mounted):
    finding = kernel.check_overlay(mounted("/tmp", "-t tmpfs -o nr_inodes=6 tmpfs"))
    assert "Every container will be a copy of its image" in finding.text


@spoiled
def test_small_disk(mounted):
    finding = kernel.check_disk(mounted("/local", "-t tmpfs -o size=8m tmpfs"))
    assert "only 8 MiB free" in finding.text


@spoiled
def test_no_cgroups(mounted):
    finding = kernel.check_cgroups(mounted("/sys/fs/cgroup", "-t tmpfs tmpfs"))
    assert finding.verdict == "problem"


@spoiled
def test_cure_for_apparmor_names_a_profile_that_is_shipped(mounted):
    """A folder stands in for the sysctls of an Ubuntu kernel."""
    restrict = "echo 1 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns"
    node = mounted("/proc/sys/kernel", "-t tmpfs tmpfs", restrict)
    assert "slxc-node" not in kernel.user_namespace_cure(node, "lxd")
    cure = kernel.user_namespace_cure(node, "docker")
    with open(shlex.split(cure.splitlines()[1])[4]) as profile:
        assert "userns," in profile.read()


@spoiled
def test_cure_for_a_limit_of_no_namespaces(mounted):
    forbid = "echo 0 >/proc/sys/user/max_user_namespaces"
    cure = kernel.user_namespace_cure(mounted("/proc/sys/user", "-t tmpfs tmpfs", forbid), "docker")
    assert "sysctl -w user.max_user_namespaces=" in cure


@pytest.mark.slow
def test_up_finds_the_one_node_that_refuses_user_namespaces(slxc, name):
    wrapper = Path(__file__).parents[2] / "scenarios/sites/slurmd-without-user-namespaces.py"
    files = f"[[files]]\nsource = '{wrapper}'\ntarget = '/usr/local/sbin/slurmd'\nnodes = 'cn2'"
    (slxc.folder / "cluster.toml").write_text(files)
    message = slxc.error("up")
    assert "cannot make user namespaces" in message
    assert "cn2: task 1" in message
    assert "a seccomp filter" in message


@pytest.mark.slow
def test_failed_up_runs_the_checks(slxc, name):
    (slxc.folder / "broken").write_text("#!/bin/sh\necho cgroups are read-only >&2; exit 1")
    (slxc.folder / "broken").chmod(0o755)
    files = "[[files]]\nsource = 'broken'\ntarget = '/usr/libexec/slxc/prepare-cgroups'"
    (slxc.folder / "cluster.toml").write_text(files)
    cause = "The host may be the cause. A node cannot manage its cgroups: cgroups are read-only"
    assert cause in slxc.error("up")
