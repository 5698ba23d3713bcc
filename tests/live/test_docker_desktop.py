"""Docker Desktop's file sharing, played before the real engine."""

import pytest
from docker import APIClient
from docker.errors import APIError

from slxc import SlxcError, paths, up
from slxc.spec import parse_spec

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("moment", ["create", "start"])]


@pytest.fixture
def unshared(monkeypatch, moment):
    """The folders that Desktop denies, at that moment."""
    folders, info, start = set(), APIClient.info, APIClient.start
    create = APIClient.create_container

    def check(now, host_config):
        for mount in host_config.get("Mounts") or []:
            if now == moment and mount["Source"] in map(str, folders):
                denial = f"Mounts denied: \nThe path {mount['Source']} is not shared from the host"
                raise APIError("500 Server Error", explanation=denial)

    def desktop_create(api, *arguments, **options):
        check("create", options["host_config"])
        return create(api, *arguments, **options)

    def desktop_start(api, container):
        check("start", api.inspect_container(container)["HostConfig"])
        start(api, container)

    desktop = {"OperatingSystem": "Docker Desktop"}
    monkeypatch.setattr(APIClient, "info", lambda api: info(api) | desktop)
    monkeypatch.setattr(APIClient, "create_container", desktop_create)
    monkeypatch.setattr(APIClient, "start", desktop_start)
    return folders


@pytest.fixture
def spec(name, tmp_path):
    keys = {"name": name, "backend": "docker", "host": True, "nodes": [{"names": "cn1"}]}
    return parse_spec(keys, tmp_path, origin="the test")


def test_code_is_live_only_if_it_is_shared(unshared, spec, engine, objects_of, caplog):
    guest = paths.PACKAGE / "guest"

    def sources_on(node):
        mounts = engine.containers.get(f"slxc.{spec.name}.{node}").attrs["Mounts"]
        return {each["Source"] for each in mounts}

    up(spec)
    assert "host.test and $SLXC_HOST_ADDRESS lead there" in caplog.text
    assert str(guest) in sources_on("cn1")

    unshared.add(guest)
    engine.containers.get(f"slxc.{spec.name}.cn1").remove(force=True)
    assert up(spec, yes=True).srun(["hostname"]).stdout == "cn1\n"
    assert str(guest) not in sources_on("cn1")
    assert not [each for each in objects_of(spec.name) if "trial" in each]


def test_project_that_is_not_shared_has_a_cure(unshared, spec, objects_of, moment):
    unshared.add(spec.host.project)
    expected = f"(?s)could not {moment} .*{spec.host.project} is not shared.*File sharing"
    with pytest.raises(SlxcError, match=expected):
        up(spec)
    assert objects_of(spec.name) == []
