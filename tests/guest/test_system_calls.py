"""The numbers that guest code spells out, against libseccomp's copy of the kernel's tables.

apt needs that library, and it knows every architecture, whichever it was built for.
"""

import ctypes
import sys

import pytest

from slxc.guest.enroot import linux, seccomp

pytestmark = pytest.mark.parametrize("machine", ["x86_64", "aarch64", "ppc64le"])

OWNERS = ("chown", "fchown", "lchown", "fchownat")
IDS = ("setuid", "setgid", "setreuid", "setregid", "setresuid", "setresgid", "setgroups")


@pytest.fixture
def library():
    if sys.platform != "linux":
        pytest.skip("libseccomp is Linux's")
    return ctypes.CDLL("libseccomp.so.2")


@pytest.fixture
def architecture(library, machine):
    return ctypes.c_uint32(library.seccomp_arch_resolve_name(machine.encode()))


@pytest.fixture
def numbers(library, architecture):
    """Less those of calls that the architecture lacks, as aarch64 does chown."""

    def of(*names):
        resolve = library.seccomp_syscall_resolve_name_arch
        found = [resolve(architecture, name.encode()) for name in names]
        assert -1 not in found, f"libseccomp does not know all of {names}"
        return [each for each in found if each >= 0]

    return of


def test_filter_pretends_the_calls_that_change_an_owner_or_a_user(machine, architecture, numbers):
    audited_as, installer, queries, pretended = seccomp._MACHINES[machine]
    assert audited_as == architecture.value
    assert [installer, *queries] == numbers("seccomp", "setfsuid", "setfsgid")
    assert sorted(pretended) == sorted(numbers(*OWNERS, *IDS))


def test_filter_waits_at_every_call_that_renames(machine, numbers):
    assert [*filter(None, seccomp._RENAMES[machine])] == numbers("rename", "renameat", "renameat2")


def test_calls_for_mounts_have_one_number_everywhere(numbers):
    assert numbers("open_tree", "move_mount") == [linux._SYS_OPEN_TREE, linux._SYS_MOVE_MOUNT]
