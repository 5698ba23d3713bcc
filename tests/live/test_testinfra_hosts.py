"""testinfra's hosts slxc://CLUSTER/NODE."""

SUITE = """
import pytest
import testinfra

from slxc import SlxcError

testinfra_hosts = ["slxc://NAME", "slxc://NAME/cn2?sudo=true"]


def test_who(host):
    print("\\nseen:", *host.check_output("hostname; id -un").split())


def test_status_and_another_user():
    host = testinfra.get_host("slxc://NAME/cn1?sudo=true&sudo_user=user2")
    done = host.run("id -un; exit 3")
    assert (done.rc, done.stdout) == (3, "user2\\n")


@pytest.mark.parametrize(
    ("url", "error"),
    [
        ("slxc://NAME/cn11", "(?s)has no node 'cn11'.*Did you mean `cn1`"),
        ("slxc://NAME-x/cn1", "there is no cluster 'NAME-x'"),
        ("slxc:///cn1", "names no cluster"),
    ],
)
def test_mistake(url, error):
    with pytest.raises(SlxcError, match=error):
        testinfra.get_host(url).run("true")
"""


def test_hosts_from_the_module_the_command_line_and_get_host(cluster, suite):
    def seen(*options, passed):
        run = suite.runpytest_subprocess("-s", *options)
        run.assert_outcomes(passed=passed)
        return [line.removeprefix("seen: ") for line in run.outlines if line.startswith("seen: ")]

    suite.makepyfile(SUITE.replace("NAME", cluster.name))
    assert seen(passed=6) == [f"{cluster.controller.name} user1", "cn2 root"]
    hosts = f"--hosts=slxc://{cluster.name}/cn1,slxc://{cluster.name}/cn2"
    assert seen(hosts, "-k", "who", passed=2) == ["cn1 user1", "cn2 user1"]
