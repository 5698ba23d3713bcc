"""Which cluster a test asks for."""

from collections.abc import Mapping
from typing import Any

import pytest

from slxc.errors import SlxcError
from slxc.spec import ClusterSpec, load_spec, parse_spec


def spec_for(test: pytest.Item) -> ClusterSpec:
    """--slxc-file, then the markers of the module, the class and the test, each over the last."""
    table: dict[str, Any] = {}
    if file := test.config.getoption("--slxc-file"):
        table = load_spec(test.config.invocation_params.dir / file).model_dump(
            exclude_defaults=True
        )
    for marker in reversed(list(test.iter_markers("cluster"))):
        if marker.args:
            raise SlxcError(
                "the cluster marker takes only keywords",
                cure='Write the keys of cluster.toml: cluster(nodes=[{"names": "cn[1-4]"}])',
            )
        table = _merged(table, marker.kwargs)
    table.pop("name", None)
    return parse_spec(table, test.path.parent, origin=f"the cluster marker of {test.name}")


def _merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in over.items():
        both_are_tables = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _merged(base[key], value) if both_are_tables else value
    return merged
