import re
from pathlib import Path

import pytest
from wanted import content_of

from slxc.spec import parse_spec


def rendered(path, *, enforced=("memory", "swap", "cores"), **keys):
    spec = parse_spec(keys, Path(), origin="the test")
    return content_of(spec, "ctl", path, enforced=enforced).decode().splitlines()


def slurm_conf(**conf):
    return rendered("/etc/slurm/slurm.conf", slurm={"conf": conf})


def test_each_group_is_a_node_line():
    groups = [{"names": "a[1-2]", "cpus": 8, "memory": "1G"}, {"names": "big", "memory": "2T"}]
    lines = rendered("/etc/slurm/slurm.conf", nodes=groups)
    assert "NodeName=a[1-2] CPUs=8 RealMemory=1024" in lines
    assert "NodeName=big CPUs=4 RealMemory=2097152" in lines
    assert "DefMemPerCPU=128" in lines


def test_conf_replaces_a_key_in_any_letter_case():
    lines = slurm_conf(returntoservice=0)
    assert [line for line in lines if line.lower().startswith("returnto")] == ["returntoservice=0"]


def test_false_removes_a_key_and_a_list_repeats_it():
    lines = slurm_conf(Prolog=False, PartitionName=["a Nodes=cn1", "b Nodes=cn2"])
    assert not [line for line in lines if line.startswith("Prolog")]
    partitions = [line for line in lines if line.startswith("Partition")]
    assert partitions == ["PartitionName=a Nodes=cn1", "PartitionName=b Nodes=cn2"]


def test_values_stay_text():
    lines = slurm_conf(MailDomain="a#b\\", RebootProgram="/sbin/shutdown -r", MailProg="{{ 1 }}")
    assert lines[-3:] == [
        r"MailDomain=a\#b\\",
        'RebootProgram="/sbin/shutdown -r"',
        'MailProg="{{ 1 }}"',
    ]


def test_enroot_conf_takes_booleans_and_keeps_shell_expansions():
    conf = {"ENROOT_MOUNT_HOME": True, "ENROOT_DATA_PATH": "/d/$(id -u)"}
    lines = rendered("/etc/enroot/enroot.conf", enroot={"conf": conf})
    assert [line for line in lines if "MOUNT_HOME" in line or "DATA_PATH" in line] == [
        "ENROOT_MOUNT_HOME y",
        "ENROOT_DATA_PATH /d/$(id -u)",
    ]


def test_plugstack_has_pyxis_with_its_arguments_or_not_at_all():
    path, conf = "/etc/slurm/plugstack.conf", {"container_scope": "job", "epilog": False}
    assert rendered(path, pyxis={"conf": conf})[-1].endswith(
        "pyxis.so container_scope=job epilog=0"
    )
    assert "pyxis" not in "".join(rendered(path, pyxis={"source": "none"}))


def test_limit_that_the_host_cannot_enforce_is_not_asked_for():
    lines = rendered("/etc/slurm/cgroup.conf", enforced=["cores"])
    assert {"ConstrainRAMSpace=no", "ConstrainSwapSpace=no", "ConstrainCores=yes"} <= set(lines)


def test_hosts_has_every_node():
    assert rendered("/etc/slxc/engine-managed/hosts")[-3:] == [
        "10.213.0.2 ctl registry.test",
        "10.213.0.3 cn1",
        "10.213.0.4 cn2",
    ]


@pytest.mark.parametrize(
    ("given", "path"),
    [
        ("/site:/usr/bin:/bin", "/site:/usr/local/sbin:/usr/bin:/bin"),
        ("/bin/:/usr/local/sbin", "/usr/local/sbin:/bin/:/usr/local/sbin"),
        ("/usr/local/sbin:/site:/usr/bin", "/usr/local/sbin:/site:/usr/bin"),
    ],
)
def test_own_path_finds_what_stands_before_slurms_commands(given, path):
    keys = {"env": {"PATH": given}, "services": {"ssh": True}}
    spec = parse_spec(keys, Path.cwd(), origin="the test")
    for file in ("/etc/slxc/env", "/etc/profile.d/slxc.sh", "/etc/slxc/sshd_config"):
        assert re.findall(r'PATH=([^\s"]+)', content_of(spec, "ctl", file).decode()) == [path]
