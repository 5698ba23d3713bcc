"""Hosts that are not the engine's, and hosts that cannot run mmdebstrap."""

import secrets
import shutil

import docker
import pytest
import trustme

from slxc import ClusterSpec, paths
from slxc.archive import Entry, entries_of, pack
from slxc.backends import connect
from slxc.backends.docker.images import reference
from slxc.imaging.in_engine import ensure_node_image
from slxc.progress import Progress
from slxc.waiting import NotYet, wait_for

pytestmark = pytest.mark.slow  # each builds a node image

OURS = "slxc.test"
START_ENGINE = """
until [ -e /key.pem ]; do sleep 0.1; done
/prepare-cgroups
exec dockerd --host=tcp://0.0.0.0:2375 --bridge=none --iptables=false "$@"
"""
WITH_TLS = ["--tlsverify", "--tlscacert=/ca.pem", "--tlscert=/cert.pem", "--tlskey=/key.pem"]


@pytest.fixture(params=["plain", "tls"])
def inner_engine(request, engine, tmp_path):
    """The variables that name an engine in a container, which shares no file with us."""
    has_tls = request.param == "tls"
    image = ensure_node_image(connect("docker"), ClusterSpec(packages=["docker.io"]), Progress())
    engine.networks.prune({"label": OURS, "until": "20m"})  # of a killed run
    name = f"slxc-test-{secrets.token_hex(4)}"
    network = engine.networks.create(name, internal=True, labels={OURS: ""})
    # What `--privileged` would give and an engine needs, since some hosts refuse that option.
    host_config = engine.api.create_host_config(
        cap_add=["SYS_ADMIN", "NET_ADMIN", "SYS_NICE", "SYS_PTRACE"],
        security_opt=["seccomp=unconfined", "apparmor=unconfined"],
        cgroupns="private",
        device_cgroup_rules=["c 10:229 rwm", "c 120:* rwm"],  # FUSE, and simulated GPUs
        network_mode=network.name,
        auto_remove=True,
    ) | {"MaskedPaths": [], "ReadonlyPaths": []}
    command = ["timeout", "1200", "tini", "-s", "--", "sh", "-ec", START_ENGINE, "engine"]
    command += WITH_TLS if has_tls else ["--tls=false"]
    created = engine.api.create_container(
        reference(image), command, volumes=["/var/lib/docker"], host_config=host_config
    )
    container = engine.containers.get(created["Id"])
    container.start()
    container.reload()
    address = container.attrs["NetworkSettings"]["Networks"][network.name]["IPAddress"]
    authority, folder = trustme.CA(), tmp_path / "certificates"
    pair = authority.issue_cert(address)
    folder.mkdir()
    pems = {"ca": authority.cert_pem, "cert": pair.cert_chain_pems[0], "key": pair.private_key_pem}
    for stem, pem in pems.items():
        pem.write_to_path(folder / f"{stem}.pem")
    script = Entry("/prepare-cgroups", paths.PACKAGE / "guest/boot/prepare-cgroups", mode=0o755)
    container.put_archive("/", pack([script, *entries_of(folder, "/")]).read())
    tls = {"DOCKER_TLS_VERIFY": "1", "DOCKER_CERT_PATH": str(folder)} if has_tls else {}
    tls["REQUESTS_CA_BUNDLE"] = str(folder / "ca.pem")  # one that is set would overrule Docker's

    def listens():
        if b"API listen on" not in (log := container.logs()):
            raise NotYet(log.decode())

    try:
        wait_for("the inner engine", listens)
        yield {"DOCKER_HOST": f"tcp://{address}:2375", "no_proxy": "*"} | tls
    finally:
        container.remove(v=True, force=True)
        network.remove()


def test_docker_in_docker(slxc, name, main_job, inner_engine, objects_of):
    slxc.env |= inner_engine
    slxc("doctor")
    slxc("up")
    assert objects_of(name) == []
    assert main_job() == "/marker\n/marker\n"
    (slxc.folder / "note").write_text("carried in")
    slxc("cp", "note", ":")
    assert slxc("exec", "--", "srun", "cat", "note").stdout == "carried in"
    slxc("down")


@pytest.fixture
def base_image(engine, root_tar):
    """Gives the sample image a name in the engine, unless an image has that name."""
    made = []

    def make(name):
        try:
            engine.images.get(name)
        except docker.errors.ImageNotFound:
            engine.api.import_image_from_data(root_tar, *name.split(":"))
            made.append(name)

    yield make
    for name in made:
        engine.images.remove(name)


@pytest.fixture
def bare_host(slxc, name):
    """With no mmdebstrap and an empty cache. The images that it builds are removed afterwards."""
    images = connect("docker").images
    before = images.names()
    slxc.env |= {"PATH": "/nowhere", "SLXC_CACHE_DIR": str(slxc.folder / "cache")}
    yield
    slxc("down")
    shutil.rmtree(slxc.folder / "cache")
    for image in images.names() - before:
        images.remove(image)


@pytest.mark.parametrize(
    ("base", "keys"),
    [("debian:trixie", ""), ("slxc-test/base:1", "base_image = 'slxc-test/base:1'")],
    ids=["stock", "base_image"],
)
@pytest.mark.alone  # its clean-up removes every image that is new
def test_image_is_built_in_a_container(slxc, base_image, bare_host, main_job, base, keys):
    base_image(base)
    (slxc.folder / "cluster.toml").write_text(f"{keys}\npackages = ['tree']")
    assert "image in a container" in slxc("up").stderr
    assert main_job() == "/marker\n/marker\n"
    assert slxc("exec", "--", "srun", "tree", "--version").stdout.startswith("tree v")


@pytest.mark.alone
def test_prune_removes_the_container_of_a_killed_build(slxc, base_image, bare_host, engine):
    def builds():
        found = engine.containers.list(all=True, filters={"label": "slxc.build"})
        return [each for each in found if str(slxc.folder) in each.labels["slxc.build"]]

    def has_begun():
        if not builds():
            raise NotYet("no container")

    base_image("debian:trixie")
    with slxc.start("image", "build", "debian") as building:
        wait_for("the build to begin", has_begun)
        assert "unfinished" not in slxc("prune").stdout
        building.kill()
    assert "Removed an unfinished debian" in slxc("prune").stdout
    assert builds() == []


@pytest.mark.alone
def test_mistakes_in_base_image_and_packages(slxc, base_image, bare_host):
    base_image("slxc-test/base:1")
    for keys, message in [
        ("base_image = 'slxc-test/absent'", "SLXC_OFFLINE is set, so it was not pulled"),
        (
            "base_image = 'slxc-test/base:1'\npackages = ['no-such']",
            "Check the names in `packages`",
        ),
    ]:
        (slxc.folder / "cluster.toml").write_text(keys)
        assert message in slxc.error("up")
