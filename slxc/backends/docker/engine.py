"""Reaching the engine, and saying what to do when that fails."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import docker
from docker.context import ContextAPI
from docker.context.config import get_current_context_name
from docker.errors import APIError, DockerException
from requests import RequestException

from slxc.backends.protocol import NotPermitted
from slxc.errors import SlxcError

_TIMEOUT = 300


def connect() -> docker.APIClient:
    """The engine that the `docker` command would use."""
    address = os.environ.get("DOCKER_HOST") or _context_address()
    try:
        return docker.from_env(timeout=_TIMEOUT, max_pool_size=16).api
    except DockerException as error:
        if "Permission denied" in str(error):
            raise NotPermitted(f"the Docker engine at {address}", "docker") from None
        raise SlxcError(
            f"no Docker engine answers at {address}",
            details=str(_root_cause(error)),
            cure="Start it (`sudo systemctl start docker`) or install it (`make setup` in slxc's "
            "checkout does both). DOCKER_HOST and `docker context use` choose another.",
        ) from None


def _context_address() -> str:
    name = os.environ.get("DOCKER_CONTEXT") or get_current_context_name()
    # The SDK would take a mistyped context for the default one, and act on the wrong engine.
    if (context := ContextAPI.get_context(name)) is None:
        raise SlxcError(
            f"there is no Docker context {name!r}",
            cure="Name one of `docker context ls` in DOCKER_CONTEXT or to `docker context use`.",
        )
    return str(context.Host).replace("http+unix:", "unix:")


@contextmanager
def explained(action: str) -> Iterator[None]:
    """Turn the SDK's errors into ours. `action` completes "Docker could not ..."."""
    try:
        yield
    except APIError as error:
        raise refusal(action, str(error.explanation)) from None
    except (DockerException, RequestException) as error:
        raise SlxcError(
            f"Docker could not {action}: the engine stopped answering",
            details=str(_root_cause(error)),
            cure="Check it with `docker info`, then try again.",
        ) from None


def refusal(action: str, reason: str) -> SlxcError:
    cure = ""
    if "no space left" in reason.lower():
        cure = "The engine's disk is full. Free some space; `slxc prune` may help."
    elif "bind source path does not exist" in reason:
        cure = (
            "The engine must see that path of this host's, which one on another machine cannot. "
            "If it has been removed, bring it back; for a folder, an empty one will do."
        )
    elif "apparmor" in reason.lower():
        cure = "Load the profile with `sudo apparmor_parser -r /etc/apparmor.d/slxc-node`."
    return SlxcError(f"Docker could not {action}", details=reason, cure=cure)


def _root_cause(error: BaseException) -> BaseException:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error
