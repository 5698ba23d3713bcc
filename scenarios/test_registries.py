"""Images from registries: names, logins, tokens and slow lines."""

import json
import random
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("nodes_stay_in_service")


@pytest.fixture
def front(cluster, sh, name):
    """Starts registry_front.py, and returns its name for image references."""
    cluster.controller.put(Path(__file__).with_name("registry_front.py"), "/tmp")
    pids = []

    def start(**settings):
        script = f"""
            setsid python3 /tmp/registry_front.py "$SETTINGS" >/tmp/{name}.log 2>/dev/null &
            echo $!
            until grep -m1 . /tmp/{name}.log; do sleep 0.05; done
        """
        sh(f"rm -f /tmp/{name}.log", user="root")
        pid, port = sh(script, user="root", env={"SETTINGS": json.dumps(settings)}).stdout.split()
        pids.append(pid)
        return f"registry.test:{port}"

    yield start
    sh(f"kill {' '.join(pids)}", user="root")


@pytest.fixture
def login(sh, name):
    """Writes a .credentials file, and returns the job environment that points at it."""

    def write(*lines):
        sh(f"mkdir -p {name}; cat >{name}/.credentials", input="\n".join([*lines, ""]))
        return {"ENROOT_CONFIG_PATH": f"/home/user1/{name}"}

    return write


def noise(seed):
    return {f"noise{seed}": random.Random(seed).randbytes(100_000)}


@pytest.mark.parametrize(
    "reference",
    [
        "registry.test#t/a:1",
        "registry.test:5000#t/a:1",
        "registry.test:5000/t/a:1",
        "docker://registry.test/t/a:1",
        "t/a:1",
        pytest.param("registry.test:5000#/t/a:1", marks=pytest.mark.differs("enroot")),
    ],
)
def test_each_spelling_finds_the_same_image(crun, make_image, reference):
    make_image({"marker": "here"}, repository="t/a:1")
    result = crun("cat /marker", container_image=reference)
    assert result.stdout == "here"
    assert f"pyxis: imported docker image: {reference}\n" in result.stderr


def test_digest_overrides_the_tag(crun, sh, make_image, name):
    make_image({"marker": "old"})
    digest = sh(f"srun enroot digest docker://registry.test#{name}").stdout.strip()
    make_image({"marker": "new"})
    pinned = f"registry.test:5000/{name}:latest@{digest}"
    assert crun("cat /marker", container_image=pinned).stdout == "old"


@pytest.mark.differs("pyxis")
def test_file_name_without_a_path_gets_a_hint(crun, sh, image, name):
    sh(f"ln -s {image} {name}.sqsh")
    assert crun("true", container_image=f"./{name}.sqsh").ok
    result = crun("true", container_image=f"{name}.sqsh", check=False)
    assert f"for a file, write ./{name}.sqsh" in result.stderr


@pytest.mark.parametrize("reference", ["debian", "registry.test#debian"])
def test_sample_image_resolves_offline(crun, reference):
    assert crun("ls /opt/packages", container_image=reference).stdout == "hello.deb\n"


@pytest.mark.cluster(registry={"aliases": ["mirror.test"]})
def test_alias(crun, make_image, name):
    make_image({"marker": "here"})
    assert crun("cat /marker", container_image=f"mirror.test#{name}").stdout == "here"


def test_unknown_image(crun):
    result = crun("true", container_image="registry.test#absent", check=False)
    assert "failed to import docker image: registry.test#absent" in result.stderr
    assert "404" in result.stderr


def test_login_with_a_port_and_a_token_service(crun, make_image, front, login, name):
    make_image()
    reference = f"{front(login='alice:secret')}#{name}"
    env = login("machine registry.test login alice password secret")
    assert crun("true", container_image=reference, env=env).ok
    env = login("machine registry.test login alice password $TOKEN") | {"TOKEN": "secret"}
    assert crun("true", container_image=reference, env=env).ok


def test_password_filed_under_the_token_services_name(crun, make_image, front, login, name):
    make_image()
    registry = front(login="alice:secret", token_host="ctl")
    env = login(
        "machine registry.test login alice password unused",
        "machine ctl login alice password secret",
    )
    assert crun("true", container_image=f"alice@{registry}#{name}", env=env).ok


@pytest.mark.differs("enroot")
@pytest.mark.parametrize(
    ("password", "settings", "env", "reason"),
    [
        ("wrong", {}, {}, "The login of alice was refused"),
        ("secret", {"token_host": "cn2"}, {}, "cannot reach that host"),
        ("secret", {}, {"SSL_CERT_FILE": "/dev/null", "SSL_CERT_DIR": "/none"}, "not trusted"),
        ("secret", {"plain_http": True}, {}, "needs ENROOT_ALLOW_HTTP"),
    ],
    ids=["wrong password", "token service elsewhere", "no authority", "plain HTTP"],
)
def test_each_failed_login_has_its_reason(crun, front, login, password, settings, env, reason):
    reference = f"{front(login='alice:secret', **settings)}#debian"
    env = env | login(f"machine registry.test login alice password {password}")
    assert reason in crun("true", container_image=reference, env=env, check=False).stderr


@pytest.mark.cluster(enroot={"conf": {"ENROOT_ALLOW_HTTP": "y", "ENROOT_MAX_CONNECTIONS": 1}})
class TestSlowPlainRegistry:
    def test_plain_http_when_the_site_allows_it(self, crun, make_image, front, name):
        make_image()
        assert crun("true", container_image=f"{front(plain_http=True)}#{name}").ok

    @pytest.mark.differs("enroot")
    @pytest.mark.slow
    def test_download_outlives_its_token(self, crun, make_image, front, name):
        make_image(noise(1), noise(2), noise(3))
        registry = front(plain_http=True, token_seconds=2, seconds_per_layer=3)
        assert crun("ls /noise*", container_image=f"{registry}#{name}").stdout.count("noise") == 3


@pytest.mark.slow
def test_stalled_import_can_be_cancelled(cluster, sh, make_image, front, name):
    make_image(noise(name))
    # Tasks write there themselves, whereas srun may be gone before it has passed their words on.
    options = f"-n2 --error=/shared/{name}.%t --container-image={front(stalls=True)}#{name}"
    job = cluster.sbatch(f"srun {options} true", ntasks=2, nodelist="cn1")
    sh(f"until grep -q stalled /tmp/{name}.log; do sleep 0.05; done")
    job.cancel()
    job.wait(check=False)
    assert "received SIGTERM, forwarding to child" in sh(f"cat /shared/{name}.?").stdout
    assert not cluster.node("cn1").host.process.filter(user="user1")
    assert (
        sh(
            "find /local/enroot /run/pyxis -name '.*.partial' -o -name '*.squashfs'",
            "cn1",
            user="root",
        ).stdout
        == ""
    )


@pytest.mark.differs("enroot")
def test_rate_limit_is_named(sh, front):
    uri = f"docker://{front(is_rate_limited=True)}#debian"
    result = sh(f"ENROOT_CONNECT_TIMEOUT=3 enroot digest {uri}", check=False)
    assert "limits the rate of pulls (429" in result.stderr
    assert "timed out" not in result.stderr


def test_stalled_transfer_times_out(crun, make_image, front, name):
    make_image(noise(name))
    reference, env = f"{front(stalls=True)}#{name}", {"ENROOT_TRANSFER_TIMEOUT": "2"}
    result = crun("true", container_image=reference, env=env, check=False)
    assert "timed out" in result.stderr


@pytest.mark.cluster(registry={"logins": {"alice": "secret", "bob": "other"}})
def test_private_image_is_served_to_nobody_else_and_not_after_revocation(
    crun, sh, make_image, login
):
    private = make_image()
    env = login("machine registry.test login alice password secret")
    assert crun("true", container_image=private, env=env).ok

    # user2 shares user1's group, and with it ENROOT_CACHE_PATH.
    assert not crun("true", container_image=private, user="user2", check=False).ok
    assert not crun("true", container_image=private, check=False).ok
    sh("htpasswd -D /etc/slxc/registry/htpasswd alice", user="root")
    assert "failed to import" in crun("true", container_image=private, env=env, check=False).stderr
