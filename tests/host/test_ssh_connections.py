"""Connections to an engine at an ssh:// address, with a script in the place of ssh."""

import os
import sys

import pytest
from requests import Timeout

from slxc import SlxcError
from slxc.backends.docker import ssh
from slxc.backends.docker.engine import connect

ENGINE = """
import json, os, sys, time

for line in sys.stdin:
    if "/stall " in line:
        time.sleep(120)
    if not line.strip():
        body = json.dumps({"ApiVersion": "1.41", "pid": os.getpid(), "words": sys.argv[1:]})
        print(f"HTTP/1.1 200 OK\\nContent-Length: {len(body)}\\n\\n{body}", end="", flush=True)
"""


@pytest.fixture
def ssh_does(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", "ssh://me@Rack2:2222/run/my engine.sock")

    def write(code):
        (tmp_path / "ssh").write_text(f"#!{sys.executable} -IS\n{code}")
        (tmp_path / "ssh").chmod(0o755)

    return write


def test_one_login_serves_many_requests(ssh_does):
    ssh_does(ENGINE)
    api = connect()
    assert api.info()["pid"] == api.version()["pid"]
    remote = ["docker", "'--host=unix:///run/my engine.sock'", "system", "dial-stdio"]
    assert api.info()["words"][-5:] == ["ssh://me@Rack2:2222", *remote]


def test_request_that_times_out_leaves_no_ssh(ssh_does):
    ssh_does(ENGINE)
    api = connect()
    pid = api.info()["pid"]
    with pytest.raises(Timeout):
        api.get(f"{api.base_url}/stall", timeout=0.1)
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
    assert api.info()["pid"] != pid


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (None, "Install OpenSSH's client"),
        ("raise SystemExit('Permission denied (publickey).')", r"Permission denied \(publickey\)"),
        (f"print('Welcome!', flush=True){ENGINE}", "The remote shell wrote .*: Welcome!"),
    ],
    ids=["no ssh", "no key", "a talkative shell"],
)
def test_failed_login_has_its_cause_and_a_cure(ssh_does, code, reason):
    if code:
        ssh_does(code)
    with pytest.raises(SlxcError, match=f"(?s)no Docker engine answers.*{reason}.*Make `ssh "):
        connect()


def test_login_has_a_deadline(ssh_does, monkeypatch):
    monkeypatch.setattr(ssh, "_LOGIN_TIMEOUT", 0.1)
    ssh_does("import time; time.sleep(120)")
    with pytest.raises(SlxcError, match="No answer came within"):
        connect()
