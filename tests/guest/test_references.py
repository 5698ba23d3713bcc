from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slxc.guest.enroot import EnrootError
from slxc.guest.enroot.importing import credentials
from slxc.guest.enroot.importing.reference import DOCKER_HUB, parse_uri


def matching(pattern):
    return st.from_regex(pattern, fullmatch=True)


@pytest.mark.parametrize(
    ("text", "registry", "repository", "name"),
    [
        ("ubuntu", DOCKER_HUB, "library/ubuntu", "ubuntu+latest"),
        ("docker.io/ubuntu:24.04", DOCKER_HUB, "library/ubuntu", "ubuntu+24.04"),
        ("localhost/x", DOCKER_HUB, "localhost/x", "localhost+x+latest"),
        ("localhost#x", "localhost", "x", "x+latest"),
        ("reg.test#team/app:12.9", "reg.test", "team/app", "team+app+12.9"),
        ("reg:5000#/name:tag", "reg:5000", "name", "name+tag"),
        ("me@reg:5000/app:1@sha256:ab12", "reg:5000", "app", "app+sha256:ab12"),
    ],
)
def test_examples(text, registry, repository, name):
    found = parse_uri(f"docker://{text}")
    assert (found.registry, found.repository, found.default_name) == (registry, repository, name)


def test_engine_images():
    assert vars(parse_uri("dockerd://team/app:1")) == {
        "program": "docker",
        "name": "team/app:1",
        "default_name": "team+app+1",
    }
    assert parse_uri("podman://app").program == "podman"


@pytest.mark.parametrize(
    "uri",
    ["docker://", "docker://A", "docker://a:", "docker://r#../a", "docker://a b", "dockerd://-v"],
)
def test_malformed(uri):
    with pytest.raises(EnrootError, match="Invalid image reference"):
        parse_uri(uri)


@given(
    user=matching(r"([a-z$][a-z@.+-]{0,5})?"),
    registry=matching(r"[a-z]{1,4}(\.test|:[0-9]{2,4})"),
    separator=st.sampled_from(["#", "/", "#/"]),
    repository=matching(r"[a-z0-9][a-z0-9._-]{0,4}(/[a-z0-9]{1,4}){0,2}"),
    tag=matching(r"[A-Za-z0-9._-]{0,5}"),
    digest=matching(r"(sha256:[0-9a-f]{4,64})?"),
)
def test_every_part_is_found_again(user, registry, separator, repository, tag, digest):
    uri = f"docker://{user and user + '@'}{registry}{separator}{repository}"
    found = parse_uri(f"{uri}{tag and ':' + tag}{digest and '@' + digest}")
    assert (found.user, found.registry, found.repository) == (user, registry, repository)
    assert found.version == (digest or tag or "latest")


@given(st.text("aB1./:#@ -$\n", max_size=12))
def test_what_is_accepted_has_one_meaning_and_a_safe_name(text):
    with suppress(EnrootError):
        found = parse_uri(f"docker://{text}")
        assert str(parse_uri(str(found))) == str(found)
        assert not set(found.default_name) & set("/ $\n")


def test_credentials_as_people_save_them():
    text = "\ufeffmachine a login $oauthtoken password x # note\r\n\r\n# old\n"
    text += "  machine b\tlogin u password $(cat f)"
    assert credentials.parse(text) == [("a", "$oauthtoken", "x"), ("b", "u", "$(cat f)")]
