"""--slxc-backend and --slxc-slurm, which run each test once for each value."""

from collections.abc import Callable, Mapping
from itertools import product
from pathlib import Path
from typing import Any

import pytest

from slxc.errors import SlxcError
from slxc.spec import ANY_RELEASE, parse_spec

FIXTURE, SHARED_FIXTURE = "_slxc_repeat", "_slxc_shared_repeat"
Keys = dict[str, Any]

_KEYS_OF: dict[str, Callable[[str], Keys]] = {
    "--slxc-backend": lambda value: {"backend": value},
    "--slxc-slurm": lambda value: {"slurm": {"version": value}},
}
_SET_BY = {
    "--slxc-backend": {"backend": ""},
    "--slxc-slurm": {"slurm": {"version": "", "source": ""}},
}


def check_options(config: pytest.Config) -> None:
    for option, keys_of in _KEYS_OF.items():
        for value in _values(config, option):
            # With a file, its base_image may bring any release.
            base = {"base_image": ANY_RELEASE} if config.getoption("--slxc-file") else {}
            try:
                parse_spec(base | keys_of(value), Path.cwd(), origin=f"{option}={value}")
            except SlxcError as error:
                raise pytest.UsageError(str(error)) from None


def repeat(metafunc: pytest.Metafunc) -> None:
    """A test whose marker sets a key is not repeated over that key."""
    is_shared = SHARED_FIXTURE in metafunc.fixturenames
    markers = [marker.kwargs for marker in metafunc.definition.iter_markers("cluster")]
    axes = [
        [(value, keys_of(value)) for value in values]
        for option, keys_of in _KEYS_OF.items()
        if (values := _values(metafunc.config, option))
        and not any(_sets(marker, _SET_BY[option]) for marker in markers)
    ]
    repeats = [
        pytest.param(
            {key: value for _, keys in choice for key, value in keys.items()},
            id="-".join(name for name, _ in choice),
        )
        for choice in product(*axes)
    ]
    if axes and is_shared:
        metafunc.parametrize(SHARED_FIXTURE, repeats, indirect=True, scope="session")
    elif axes:
        metafunc.parametrize(FIXTURE, repeats, indirect=True)


def repeat_of(test: pytest.Item | pytest.Collector) -> Keys:
    """The keys of cluster.toml that this run of the test has from the options."""
    callspec = getattr(test, "callspec", None)
    return dict(callspec.params.get(FIXTURE, {})) if callspec else {}


def only_choice(config: pytest.Config, option: str) -> str | None:
    if len(values := _values(config, option)) > 1:
        raise pytest.UsageError(f"With the ini option slxc_env, {option} takes only one value.")
    return values[0] if values else None


def _values(config: pytest.Config, option: str) -> list[str]:
    words = ",".join(config.getoption(option)).replace(",", " ").split()
    return list(dict.fromkeys(words))


def _sets(table: object, keys: object) -> bool:
    if not isinstance(keys, Mapping):
        return True
    return isinstance(table, Mapping) and any(
        key in table and _sets(table[key], keys[key]) for key in keys
    )
