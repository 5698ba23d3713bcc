"""Users from slapd, through sssd."""

import pytest

pytestmark = [
    pytest.mark.cluster(services={"ldap": True}, users=[{"name": "unseen"}]),
    pytest.mark.not_on_slurm("26.05", reason="its Debian has no sssd"),
]


def test_users_come_from_ldap_and_go_with_sssd(cluster, sh):
    assert sh("grep -c ^user1 /etc/passwd", "cn1", check=False).stdout == "0\n"
    assert sh("id -un; id -gn; sudo id -un", "cn1").stdout.split() == ["user1", "group1", "root"]
    with cluster.faults.stop_daemon("ctl", "slapd"):  # sssd's cache has those who were seen
        assert sh("id -u user1", "cn1", user="root").stdout == "1001\n"
        assert not sh("id unseen", "cn1", user="root", check=False).ok
    with cluster.faults.stop_daemon("cn1", "sssd"):
        assert not sh("id user1", "cn1", user="root", check=False).ok
    assert cluster.srun(["id", "-un"], nodelist="cn1").stdout == "user1\n"
