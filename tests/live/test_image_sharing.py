"""Images that are built on one machine and used on another."""

import base64
import json
import secrets
import socket
import subprocess
from pathlib import Path
from types import SimpleNamespace

import docker
import pytest
import requests
import trustme
from small_images import cached_files, fill_cache

from slxc import ClusterSpec, SlxcError
from slxc.archive import Entry, pack
from slxc.backends import connect
from slxc.imaging import layers_of, store
from slxc.imaging.in_engine import ensure_node_image, named_recipes
from slxc.imaging.registry import Repository
from slxc.progress import Progress
from slxc.waiting import NotYet, wait_for

NO_MIRROR = {"PATH": "/nowhere"}
"""With no tools a build needs a container, and offline there is no image for one."""
SERVE = """
htpasswd -bBc /htpasswd alice secret
export REGISTRY_AUTH_HTPASSWD_REALM=test REGISTRY_AUTH_HTPASSWD_PATH=/htpasswd
export REGISTRY_HTTP_NET=tcp REGISTRY_HTTP_ADDR=127.0.0.1:$0
export REGISTRY_HTTP_TLS_CERTIFICATE=/tls.pem REGISTRY_HTTP_TLS_KEY=/tls.pem
exec timeout 1800 docker-registry serve /etc/slxc/registry/config.yml"""


def write_login(folder, host, password):
    login = base64.b64encode(f"alice:{password}".encode()).decode()
    (folder / "config.json").write_text(json.dumps({"auths": {host: {"auth": login}}}))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Debian's docker-registry on loopback, with TLS and a login."""
    authority, folder = trustme.CA(), tmp_path_factory.mktemp("registry")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    image = ensure_node_image(connect("docker"), ClusterSpec(), Progress())
    container = docker.from_env().containers.create(
        f"slxc-image:{image}",
        ["sh", "-ec", SERVE, str(port)],
        network_mode="host",
        auto_remove=True,
    )

    def answers():
        try:
            requests.get(f"https://127.0.0.1:{port}/v2/", verify=str(folder / "ca.pem"), timeout=9)
        except requests.ConnectionError as error:
            raise NotYet(error) from None

    try:
        certificate = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.bytes()
        container.put_archive("/", pack([Entry("/tls.pem", certificate)]))
        container.start()
        wait_for("the registry", answers)
        yield SimpleNamespace(host=f"127.0.0.1:{port}", ca=folder / "ca.pem", container=container)
    finally:
        container.remove(force=True)


@pytest.fixture
def registry(server, slxc, tmp_path, monkeypatch):
    """A repository of the test's own, which this process and `slxc` can log in to."""
    write_login(tmp_path, server.host, "secret")
    env = {"DOCKER_CONFIG": str(tmp_path), "REQUESTS_CA_BUNDLE": str(server.ca)}
    slxc.env |= env
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    return f"{server.host}/team/{secrets.token_hex(4)}"


@pytest.fixture
def pushed(registry, slxc, tmp_path, monkeypatch):
    """The default recipe, whose layers of a few bytes are in the registry and not in the cache."""
    [recipe] = named_recipes(["node"], ClusterSpec())
    monkeypatch.setenv("SLXC_CACHE_DIR", str(tmp_path / "there"))
    fill_cache(recipe, secrets.token_hex())
    slxc("image", "push", registry, env={"SLXC_CACHE_DIR": str(tmp_path / "there")})
    files = cached_files()
    monkeypatch.setenv("SLXC_CACHE_DIR", str(tmp_path / "here"))
    monkeypatch.setenv("SLXC_IMAGE_REGISTRY", registry)
    monkeypatch.setenv("PATH", NO_MIRROR["PATH"])
    return SimpleNamespace(recipe=recipe, tag=store.key_of(recipe.top), files=files)


def test_pull_gives_the_layers_that_were_pushed(pushed):
    files = layers_of(pushed.recipe, Progress())
    assert len(files) == 4
    assert [each.path.read_bytes() for each in files] == [
        pushed.files[each.path.name] for each in files
    ]


@pytest.mark.parametrize("damage", ["truncate --size=-30", "cp /tls.pem", "gzip -c /tls.pem >"])
def test_damaged_layer_is_refused_and_the_cache_stays(pushed, registry, server, damage):
    digest = json.loads(Repository(registry).manifest(pushed.tag))["layers"][-1]["digest"][7:]
    blob = f"/var/lib/docker-registry/docker/registry/v2/blobs/sha256/{digest[:2]}/{digest}/data"
    assert server.container.exec_run(["sh", "-c", f"{damage} {blob}"]).exit_code == 0
    with pytest.raises(SlxcError, match="is cut short or damaged"):
        layers_of(pushed.recipe, Progress())
    assert cached_files() == {}


def test_foreign_image_under_our_tag_is_refused(pushed, registry):
    repository = Repository(registry)
    lower = repository.manifest(store.key_of(pushed.recipe.root))
    somebodys = json.loads(repository.manifest(pushed.tag)) | {"annotations": {}}
    longer = json.loads(repository.manifest(pushed.tag))
    longer["layers"] *= 2
    for manifest, cause in [
        (json.dumps(longer).encode(), "has 6 layers in place of 3"),
        (lower, "is another layer, debian-trixie"),
        (json.dumps(somebodys).encode(), "is not an image that this release of slxc pushed"),
    ]:
        repository.put_manifest(pushed.tag, manifest)
        with pytest.raises(SlxcError, match=cause):
            layers_of(pushed.recipe, Progress())
        assert cached_files() == {}


def test_mistakes_name_their_cure_before_anything_is_built(slxc, registry, server, tmp_path):
    slxc.env |= NO_MIRROR | {"SLXC_CACHE_DIR": str(tmp_path / "empty")}
    assert "in lower case and with no tag" in slxc.error("image", "push", f"{registry}:latest")
    assert "has no TLS" in slxc.error("image", "push", "http://registry.test")
    untrusted = {"REQUESTS_CA_BUNDLE": requests.certs.where()}
    assert "REQUESTS_CA_BUNDLE" in slxc.error("image", "push", registry, env=untrusted)
    write_login(tmp_path, server.host, "wrong")
    assert f"docker login {server.host}" in slxc.error("image", "push", registry)

    said = slxc("image", "build", env={"SLXC_IMAGE_REGISTRY": registry}, status=1).stderr
    assert said.count("401 Unauthorized") == said.count("The image is built here instead") == 1


def test_saved_file_has_the_layers_and_the_guest_code(slxc, name, tmp_path):
    slxc("image", "save", "images.tar")
    elsewhere = NO_MIRROR | {"SLXC_CACHE_DIR": str(tmp_path / "elsewhere")}
    assert "warning" not in slxc("image", "load", "images.tar", env=elsewhere).stderr
    listed = json.loads(slxc("image", "list", "--json", env=elsewhere).stdout)
    assert [each["name"] for each in listed if each["size"]] == ["node-24.11"]
    assert "Building" not in slxc("up", env=elsewhere).stderr
    for each in (tmp_path / "images.tar", *tmp_path.glob("elsewhere/*/built/*")):
        each.unlink()  # pytest keeps its folders


@pytest.mark.slow
def test_load_makes_up_work_on_an_empty_engine_with_no_mirror(slxc, own_engine, main_job, tmp_path):
    slxc("image", "save", "images.tar", env=dict.fromkeys(own_engine.env, ""))
    slxc.env |= NO_MIRROR | {"SLXC_CACHE_DIR": str(tmp_path / "elsewhere")}
    slxc("image", "load", "images.tar")
    assert "Building" not in slxc("up", "--backend", own_engine.kind).stderr
    assert main_job() == "/marker\n/marker\n"
    if own_engine.kind == "docker":
        with (tmp_path / "images.tar").open("rb") as file:
            assert "Loaded image: slxc-saved:" in str(list(own_engine.client().load_image(file)))


@pytest.mark.slow
@pytest.mark.parametrize("own_engine", ["docker"], indirect=True)
def test_up_pulls_what_the_registry_has_and_builds_the_rest(
    slxc, registry, own_engine, main_job, tmp_path
):
    assert own_engine.client().images() == []
    slxc("image", "push", registry)
    slxc.env |= {"SLXC_CACHE_DIR": str(tmp_path / "elsewhere"), "SLXC_IMAGE_REGISTRY": registry}
    (tmp_path / "cluster.toml").write_text("packages = ['tree']")
    said = slxc("up").stderr
    assert "Pulling the layer compiler" in said
    assert (said.count("image: layer"), said.count("layer 4 of 4, packages")) == (1, 1)
    assert said.count("only once") == 1
    assert main_job() == "/marker\n/marker\n"
    assert slxc("exec", "--", "srun", "tree", "--version").stdout.startswith("tree v")


@pytest.mark.slow
def test_misspelt_package_costs_no_other_layer(slxc, tmp_path):
    slxc.env["SLXC_CACHE_DIR"] = str(tmp_path / "cache")
    (tmp_path / "cluster.toml").write_text("packages = ['no-such']")
    assert "Unable to locate package no-such" in slxc.error("image", "build")
    (tmp_path / "cluster.toml").write_text("packages = ['tree']")
    done = slxc("image", "build")
    assert (done.stderr.count("image: layer"), done.stderr.count("layer 4 of 4")) == (1, 1)
    subprocess.run(["tar", "-tf", Path(done.stdout.strip()), "usr/bin/tree"], check=True)
