"""`conf` tables, whose keys are another program's rather than ours."""

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Annotated

from pydantic import AfterValidator, PlainSerializer, PlainValidator, WithJsonSchema

from slxc.spec.values import TEXT

Scalar = str | int | float | bool
Setting = Scalar | tuple[Scalar, ...]
_SCALARS = ["string", "number", "boolean"]
_ONE = WithJsonSchema({"type": _SCALARS})
_ONE_OR_LIST = WithJsonSchema({"type": [*_SCALARS, "array"], "items": {"type": _SCALARS}})

# slxc finds the controller, the nodes and the logs by these.
_FIXED_SLURM_KEYS = {
    "nodename": "Describe nodes with [[nodes]]",
    "slurmctldhost": "The controller is always ctl; remove it",
    "slurmctldlogfile": "Remove it, and read the log with `slxc logs`",
    "slurmdlogfile": "Remove it, and read the log with `slxc logs`",
}
_ENROOT_KEY = (
    r"ENROOT_[A-Z_]+|(NVIDIA|MELLANOX)_[A-Za-z0-9_]+|SSL_CERT_(DIR|FILE)|(all|no|https?)_proxy"
)


def _scalar(value: object) -> Scalar:
    if not isinstance(value, Scalar):
        raise ValueError("must be text, a number, true or false")
    if isinstance(value, str) and not value.replace("\t", " ").isprintable():
        raise ValueError("holds a line break or a control character. Write it on one line")
    return value


def _slurm_value(value: object) -> Setting:
    values = tuple(map(_scalar, value if isinstance(value, list | tuple) else [value]))
    return values if isinstance(value, list | tuple) else values[0]


def _slurm_key(key: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*", key):
        raise ValueError("is not a slurm.conf key. Write one such as KillWait")
    if cure := _FIXED_SLURM_KEYS.get(key.lower()):
        raise ValueError(f"is set by slxc. {cure}")
    return key


def _option_key(key: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*", key):
        raise ValueError("is not a key of Slurm's. Write one such as MaxTime")
    return key


def _option_value(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_option_value, value))
    if isinstance(value, bool):
        return "YES" if value else "NO"
    if '"' in (text := str(_scalar(value))):
        raise ValueError("cannot hold a double quote. Remove it")
    return text


def without_keys(ours: Mapping[str, str]) -> AfterValidator:
    """`ours` has Slurm's keys in lower case, each with the key of cluster.toml that sets it."""

    def check(conf: Mapping[str, object]) -> Mapping[str, object]:
        for key in conf:
            if key.lower() in ours:
                raise ValueError(f"cannot hold {key}. Write `{ours[key.lower()]}` beside conf")
        return conf

    return AfterValidator(check)


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("cannot name a variable. Write letters, digits and _")
    return name


def _variable_value(value: object) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(_scalar(value))
    if re.search(r"(^|:)\$\{?PATH\}?(:|$)", text):
        raise ValueError("is not expanded, so $PATH would stay as it is. Write the whole path")
    return text


def _enroot_key(key: str) -> str:
    if not re.fullmatch(_ENROOT_KEY, key):
        raise ValueError("is not an enroot.conf key. Write one such as ENROOT_MOUNT_HOME")
    return key


def _condor_key(key: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_.]*", key):
        raise ValueError("is not a setting of HTCondor's. Write one such as STARTER_DEBUG")
    return key


def _condor_value(value: object) -> Scalar:
    if str(value).rstrip().endswith("\\"):
        raise ValueError("ends in a backslash, which would join it to the next line. Remove that")
    return _scalar(value)


def _login(name: str) -> str:
    if not re.fullmatch(r"[^\s:-][^\s:]*", name) or not name.isprintable():
        raise ValueError("is not a login. Write one with no blank or colon")
    return name


def _password(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"[!-~]{1,72}", value):
        raise ValueError("must be a password in quotes: up to 72 ASCII characters, with no blank")
    return value


Logins = Annotated[
    Mapping[
        Annotated[str, AfterValidator(_login)], Annotated[str, PlainValidator(_password), TEXT]
    ],
    AfterValidator(MappingProxyType),
    PlainSerializer(dict),
]
SlurmConf = Annotated[
    Mapping[
        Annotated[str, AfterValidator(_slurm_key)],
        Annotated[Setting, PlainValidator(_slurm_value), _ONE_OR_LIST],
    ],
    AfterValidator(MappingProxyType),
    PlainSerializer(dict),
]
Options = Annotated[
    Mapping[
        Annotated[str, AfterValidator(_option_key)],
        Annotated[str, PlainValidator(_option_value), _ONE_OR_LIST],
    ],
    AfterValidator(MappingProxyType),
    PlainSerializer(dict),
]
Variables = Annotated[
    Mapping[
        Annotated[str, AfterValidator(_variable)],
        Annotated[str, PlainValidator(_variable_value), _ONE],
    ],
    AfterValidator(MappingProxyType),
    PlainSerializer(dict),
]
CondorConf = Annotated[
    Mapping[
        Annotated[str, AfterValidator(_condor_key)],
        Annotated[Scalar, PlainValidator(_condor_value), _ONE],
    ],
    AfterValidator(MappingProxyType),
    PlainSerializer(dict),
]
EnrootConf = Annotated[
    Mapping[
        Annotated[str, AfterValidator(_enroot_key)],
        Annotated[Scalar, PlainValidator(_scalar), _ONE],
    ],
    AfterValidator(MappingProxyType),
    PlainSerializer(dict),
]
