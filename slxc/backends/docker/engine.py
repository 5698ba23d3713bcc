"""Reaching the engine, and saying what to do when that fails."""

import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import docker
from docker.context import ContextAPI
from docker.context.config import get_current_context_name
from docker.errors import APIError, DockerException, create_api_error_from_http_exception
from docker.utils import kwargs_from_env
from requests import HTTPError, RequestException, Response

from slxc.backends.docker import ssh
from slxc.backends.protocol import HostSilent, NotPermitted
from slxc.errors import SlxcError

_TIMEOUT = 300
_GREETING_TIMEOUT = 10
_POOL_SIZE = 16


def connect() -> docker.APIClient:
    """The engine that the `docker` command would use."""
    address = os.environ.get("DOCKER_HOST") or _context_address()
    try:
        if ssh.is_ssh(address):
            return ssh.SshClient(address, timeout=_TIMEOUT, max_pool_size=_POOL_SIZE)
        return docker.from_env(timeout=_TIMEOUT, max_pool_size=_POOL_SIZE).api
    except DockerException as error:
        brief, details = f"no Docker engine answers at {address}", str(_root_cause(error))
        if ssh.is_ssh(address):
            raise SlxcError(brief, details=details, cure=ssh.cure_for(address)) from None
        if "Permission denied" in str(error):
            raise NotPermitted(f"the Docker engine at {address}", "docker") from None
        raise SlxcError(
            brief,
            details=details,
            cure="Start it (`sudo systemctl start docker`) or install it (`make setup` in slxc's "
            "checkout does both). DOCKER_HOST and `docker context use` choose another.",
        ) from None


def connect_to(host: str) -> docker.APIClient:
    """An address, with the certificates that DOCKER_HOST would get, or a context."""
    try:
        where = _endpoint_of(host)
        api = (
            ssh.SshClient(where["base_url"], timeout=_GREETING_TIMEOUT, max_pool_size=_POOL_SIZE)
            if ssh.is_ssh(where["base_url"])
            else docker.APIClient(timeout=_GREETING_TIMEOUT, max_pool_size=_POOL_SIZE, **where)
        )
    except DockerException as error:
        raise _silence(host, error) from None
    api.timeout = _TIMEOUT
    return api


def _endpoint_of(host: str) -> Mapping[str, Any]:
    if ssh.is_ssh(host):
        return {"base_url": host}
    if "://" in host:
        return kwargs_from_env({**os.environ, "DOCKER_HOST": host})
    if where := ContextAPI.kwargs_from_context(host):
        return where
    raise HostSilent(
        host, "There is no Docker context of that name.", "Make one with `docker context create`."
    )


def greet(api: docker.APIClient, host: str) -> None:
    """Unlike other requests, this does not wait long for a host that has gone."""
    try:
        api.get(f"{api.base_url}/_ping", timeout=_GREETING_TIMEOUT).raise_for_status()
    except RequestException as error:
        raise _silence(host, error) from None


def url(api: docker.APIClient, path: str) -> str:
    """For a request that the SDK has no method for."""
    return f"{api.base_url}/v{api.api_version}/{path}"


def check(answer: Response) -> None:
    """Raise what the SDK would."""
    try:
        answer.raise_for_status()
    except HTTPError as error:
        create_api_error_from_http_exception(error)  # which raises it


def _silence(host: str, error: Exception) -> HostSilent:
    check = shlex.join(["docker", "--host" if "://" in host else "--context", host, "info"])
    return HostSilent(host, str(_root_cause(error)), f"Start its engine, and check with `{check}`.")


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
            cure="Check it with `docker network ls`, restart it if that hangs, and try again.",
        ) from None


def refusal(action: str, reason: str) -> SlxcError:
    cure = ""
    if "no space left" in reason.lower():
        cure = "The engine's disk is full. Free some space; `slxc prune` may help."
    elif "bind source path does not exist" in reason:
        cure = (
            "The engine must see that local path, which one on another machine cannot. "
            "If it has been removed, bring it back; for a folder, an empty one will do."
        )
    elif is_mount_denied(reason):
        cure = (
            "Share that folder in Docker Desktop, under Settings, Resources, File sharing, "
            "or move it to one that is shared, such as your home. Then run `slxc up`."
        )
    elif "apparmor" in reason.lower():
        cure = "Load the profile with `sudo apparmor_parser -r /etc/apparmor.d/slxc-node`."
    return SlxcError(f"Docker could not {action}", details=reason, cure=cure)


def is_mount_denied(reason: str) -> bool:
    """By Docker Desktop, when a container is made or when it starts."""
    return "mounts denied" in reason.lower()


def _root_cause(error: BaseException) -> BaseException:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error
