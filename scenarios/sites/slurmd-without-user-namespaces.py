#!/usr/bin/python3
"""Starts slurmd under a seccomp filter that refuses user namespaces, as a hardened site might."""

import ctypes
import errno
import os
import sys

ALLOW, FAIL_WITH, MASKED_EQUAL, CLONE_NEWUSER = 0x7FFF0000, 0x50000, 7, 0x10000000
NO_NEW_PRIVILEGES = 3

seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))
seccomp.seccomp_attr_set(rules, NO_NEW_PRIVILEGES, 0)
# Argument 0 and the operator share the first word.
has_flag = (ctypes.c_uint64 * 3)(MASKED_EQUAL << 32, CLONE_NEWUSER, CLONE_NEWUSER)
unshare = seccomp.seccomp_syscall_resolve_name(b"unshare")
seccomp.seccomp_rule_add_array(rules, FAIL_WITH | errno.EPERM, unshare, 1, has_flag)
assert seccomp.seccomp_load(rules) == 0
os.execv("/usr/sbin/slurmd", ["slurmd", *sys.argv[1:]])
