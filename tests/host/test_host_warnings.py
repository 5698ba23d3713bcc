"""What `up` says of `host = true`."""

import sys
import venv
from types import SimpleNamespace

import pytest

from slxc import Result, SlxcError
from slxc.backends import HostFacts
from slxc.cluster.host_warnings import host_warnings
from slxc.host import shared_folders
from slxc.spec import parse_spec

OLD_GLIBC = """\
python: /lib/x86_64-linux-gnu/libc.so.6: version `GLIBC_2.38' not found (required by libpython3.so)
python: /lib/x86_64-linux-gnu/libm.so.6: version `GLIBC_2.9' not found (required by libpython3.so)
"""
NO_LIBRARY = "python: error while loading shared libraries: libcrypt.so.2: cannot open shared file"


class OneNode:
    """A cluster that is its own node and its own command."""

    def __init__(self, failure=None, is_docker_desktop=False):
        facts = HostFacts("Docker 28", "x86_64", 2, {}, is_docker_desktop=is_docker_desktop)
        self.backend = SimpleNamespace(host_facts=lambda: facts)
        self.record = SimpleNamespace(host_user="me")
        self.failure, self.programs = failure, []

    def node(self, name):
        return self

    def start(self, command, **options):
        self.programs.append(command[0])
        return self

    def finish(self, *arguments, **options):
        if isinstance(self.failure, SlxcError):
            raise self.failure
        status = int(self.failure is not None)
        return Result((), "cn1", "me", status, b"", (self.failure or "").encode())

    def ask(self, command):
        return Result(command, "cn1", "root", 0, b"glibc 2.36\n", b"")


@pytest.fixture
def spec(tmp_path, monkeypatch):
    """Its one environment is the project's, the active one and slxc's own."""
    (project := tmp_path / "project").mkdir()
    venv.create(project / ".venv", symlinks=True)
    monkeypatch.setenv("VIRTUAL_ENV", str(project / ".venv"))
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    monkeypatch.setattr(sys, "executable", str(project / ".venv/bin/python3"))
    monkeypatch.setattr(sys, "platform", "linux")
    return parse_spec({"host": True}, project, origin="the test")


def install_python(folder, content):
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/python3.13").write_bytes(content)
    (folder / "bin/python").symlink_to("python3.13")
    return folder / "bin/python3.13"


def test_without_host_the_cluster_is_not_touched(tmp_path):
    assert list(host_warnings(None, parse_spec({}, tmp_path, origin="the test"))) == []


def test_each_python_is_run_once(spec, tmp_path, monkeypatch):
    of_conda = install_python(tmp_path / "conda", b"\x7fELF")
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "conda"))
    assert list(host_warnings(cluster := OneNode(), spec)) == []
    assert cluster.programs == [str(spec.host.project / ".venv/bin/python"), str(of_conda)]


@pytest.mark.parametrize(
    ("failure", "cause", "cure"),
    [
        (OLD_GLIBC, "needs glibc 2.38, and they have glibc 2.36", "a later [slurm] version"),
        (NO_LIBRARY, "needs libcrypt.so.2, which they lack", "`packages`"),
        ("", "exit status 1", "[host] python"),
        (SlxcError("timed out after 120 s"), "timed out", "[host] python"),
    ],
    ids=["glibc", "library", "silent", "hung"],
)
def test_python_that_cannot_run_has_a_cause_and_a_cure(spec, failure, cause, cure):
    (warning,) = host_warnings(OneNode(failure), spec)
    assert warning.startswith(f"Nodes cannot run {spec.host.project}/.venv/bin/python,")
    assert cause in warning
    assert cure in warning.splitlines()[-1]


@pytest.mark.parametrize("magic", ["cffaedfe", "cafebabe"], ids=["thin", "universal"])
def test_python_of_macos_is_neither_mounted_nor_run(spec, tmp_path, magic):
    link = spec.host.project / ".venv/bin/python"
    for each in link.parent.glob("python*"):
        each.unlink()
    link.symlink_to(install_python(tmp_path / "homebrew", bytes.fromhex(magic)))
    assert [each.source for each in shared_folders(spec, "cn1").values()] == [spec.host.project]
    (warning,) = host_warnings(cluster := OneNode(), spec)
    assert warning.startswith(f"{link} is a macOS program")
    assert cluster.programs == []


@pytest.mark.parametrize(("platform", "is_docker_desktop"), [("darwin", False), ("linux", True)])
def test_engine_in_a_virtual_machine_is_not_the_host(
    spec, monkeypatch, platform, is_docker_desktop
):
    monkeypatch.setattr(sys, "platform", platform)
    (warning,) = host_warnings(OneNode(is_docker_desktop=is_docker_desktop), spec)
    assert "host.test and $SLXC_HOST_ADDRESS lead there" in warning
    assert "host.docker.internal" in warning
