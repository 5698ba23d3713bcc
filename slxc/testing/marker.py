"""Which cluster a test asks for."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast

import pytest

from slxc.cluster import Cluster
from slxc.errors import SlxcError
from slxc.spec import ClusterSpec, load_spec, parse_spec
from slxc.testing.repeats import Keys, repeat_of

Asker = pytest.Item | pytest.Collector
"""A test, or the module or session whose tests share a cluster."""
Setup = Callable[[Cluster], object]


def spec_for(test: Asker, keys: dict[str, Any] | None = None) -> ClusterSpec:
    keys = dict(keys_for(test) if keys is None else keys)
    if keys.get("host"):
        # Jobs also see each test's tmp_path.
        temporary = temporary_folders(test).getbasetemp()
        keys["mounts"] = [*keys.get("mounts", ()), {"source": temporary}]
    return spec_of(keys, test)


def spec_of(keys: dict[str, Any], test: Asker) -> ClusterSpec:
    if host := keys.get("host"):
        table = host if isinstance(host, Mapping) else {}
        keys = keys | {"host": {"project": test.config.rootpath, **table}}
    return parse_spec(keys, _folder_of(test), origin=f"the cluster marker of {test.name}")


def folders_for(test: Asker) -> dict[Path, str]:
    """What the jobs of a test with `host` must see, each with a way to a cluster that has it."""
    folders = {_folder_of(test): "Name it, or a folder above, as [host] project."}
    if "tmp_path_factory" in getattr(test, "fixturenames", ()):
        temporary = temporary_folders(test).getbasetemp()
        folders[temporary] = "Give pytest a --basetemp inside the cluster's project."
    return folders


def keys_for(test: Asker, repeat: Keys | None = None, *, has_env: bool = False) -> dict[str, Any]:
    """--slxc-file, the repeat's keys, then the markers from module to test, each over the last."""
    table: dict[str, Any] = {}
    if file := test.config.getoption("--slxc-file"):
        spec = load_spec(test.config.invocation_params.dir / file)
        table = spec.model_dump(exclude_defaults=True)
        if spec.base_image:  # with one, even the default release is a choice
            table = _merged(table, {"slurm": {"version": spec.slurm.version}})
    table = _merged(table, repeat_of(test) if repeat is None else repeat)
    for marker in reversed(list(test.iter_markers("cluster"))):
        if marker.args:
            raise SlxcError(
                "the cluster marker takes only keywords",
                cure='Write the keys of cluster.toml: cluster(nodes=[{"names": "cn[1-4]"}])',
            )
        table = _merged(table, marker.kwargs)
    table.pop("name", None)
    if has_env or "slxc_env" in getattr(test, "fixturenames", ()):
        table["host"] = table.get("host") or True
    return table


def setup_for(test: Asker) -> Setup | None:
    """The function from whose snapshot the test starts."""
    if not (marker := test.get_closest_marker("cluster_snapshot")):
        return None
    if marker.args or list(marker.kwargs) != ["setup"] or not callable(marker.kwargs["setup"]):
        raise SlxcError(
            "the cluster_snapshot marker takes one keyword",
            cure="Name a function that takes the cluster: cluster_snapshot(setup=add_users)",
        )
    return cast(Setup, marker.kwargs["setup"])


def temporary_folders(test: Asker) -> pytest.TempPathFactory:
    """Not the fixture: to ask for that would make every test seem to use `tmp_path`."""
    return cast(pytest.TempPathFactory, test.config._tmp_path_factory)  # type: ignore[attr-defined]


def _folder_of(test: Asker) -> Path:
    return test.path if isinstance(test, pytest.Session) else test.path.parent


def _merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in over.items():
        both_are_tables = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _merged(base[key], value) if both_are_tables else value
    return merged
