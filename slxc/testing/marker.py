"""Which cluster a test asks for."""

from collections.abc import Mapping
from typing import Any

import pytest

from slxc.errors import SlxcError
from slxc.spec import ClusterSpec, load_spec, parse_spec
from slxc.testing.repeats import repeat_of


def spec_for(test: pytest.Item) -> ClusterSpec:
    return parse_spec(keys_for(test), test.path.parent, origin=f"the cluster marker of {test.name}")


def keys_for(test: pytest.Item) -> dict[str, Any]:
    """--slxc-file, the repeat's keys, then the markers from module to test, each over the last."""
    table: dict[str, Any] = {}
    if file := test.config.getoption("--slxc-file"):
        spec = load_spec(test.config.invocation_params.dir / file)
        table = spec.model_dump(exclude_defaults=True)
        if spec.base_image:  # with one, even the default release is a choice
            table = _merged(table, {"slurm": {"version": spec.slurm.version}})
    table = _merged(table, repeat_of(test))
    for marker in reversed(list(test.iter_markers("cluster"))):
        if marker.args:
            raise SlxcError(
                "the cluster marker takes only keywords",
                cure='Write the keys of cluster.toml: cluster(nodes=[{"names": "cn[1-4]"}])',
            )
        table = _merged(table, marker.kwargs)
    table.pop("name", None)
    if "slxc_env" in getattr(test, "fixturenames", ()):
        table["host"] = table.get("host") or True
    if table.get("host"):
        _share_the_suite(table, test.config)
    return table


def _share_the_suite(table: dict[str, Any], config: pytest.Config) -> None:
    """The project is pytest's root folder, and jobs also see each test's tmp_path."""
    host = table["host"] if isinstance(table["host"], Mapping) else {}
    table["host"] = {"project": config.rootpath, **host}
    temporary = config._tmp_path_factory.getbasetemp()  # type: ignore[attr-defined]
    table["mounts"] = [*table.get("mounts", ()), {"source": temporary}]


def _merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in over.items():
        both_are_tables = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _merged(base[key], value) if both_are_tables else value
    return merged
